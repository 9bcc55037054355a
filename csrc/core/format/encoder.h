/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_ENCODER_H
#define PINF_FORMAT_ENCODER_H

#include "spatial.h"
#include <stdint.h>

/* Inputs: queries, a token to a row; all keys; all values; perhaps a whole int16 mask. The
 * operator's columns are the queries' heads. With K keys and heads of size S, each rounded up to a
 * multiple of 16, scratch holds 12 K + 4 S bytes. */
typedef struct {
    pinf_scale logit_scale;   /* from a score to 1/4096 octaves; its shift is 0 or more */
    pinf_scale output_scale;  /* from the values' steps to the output's */
    uint32_t queries;         /* rows in each batch */
    uint32_t keys;            /* in each batch */
    uint32_t mask_steps[3];   /* elements between batches, heads, queries */
    uint16_t size;            /* of a head */
    uint16_t key_heads;       /* each serves a run of the queries' heads */
    int8_t value_zero_point;  /* queries have none, and the keys' plays no part */
    int8_t output_zero_point; /* added last */
    uint8_t spare_bits;       /* the largest weight is 2 ^ (15 - spare_bits) */
} pinf_attention_i8_params;
typedef char pinf_attention_i8_params_size[sizeof(pinf_attention_i8_params) == 44 ? 1 : -1];

/* (left * a + right * b + offset) >> shift, as int16. Each column has `channels` elements. The
 * weights hold int32 a[channels], b[channels], offset[channels]. */
typedef struct {
    uint8_t element_bytes[2]; /* 1 or 2, for each input */
    uint8_t shift;            /* up to 30 */
} pinf_channel_sum_params;
typedef char pinf_channel_sum_params_size[sizeof(pinf_channel_sum_params) == 3 ? 1 : -1];

/* Each column's channels are brought to a length of 2 ^ 15, then (x * gain + offset) >> shift. An
 * 8-bit input is first multiplied by 256. The weights hold int32 gain[channels] and
 * offset[channels]. */
typedef struct {
    uint32_t epsilon[2];      /* added to the squares' sum; low word first */
    int16_t zero_point;       /* the input's centre, unless that is its mean */
    uint8_t centres;          /* 1 subtracts the mean */
    uint8_t element_bytes[2]; /* 1 or 2, for the input and the output */
    uint8_t shift;            /* up to 30 */
} pinf_channel_norm_params;
typedef char pinf_channel_norm_params_size[sizeof(pinf_channel_norm_params) == 16 ? 1 : -1];

/* From a byte to a byte. The weights hold the tables, then each channel's choice of one. */
typedef struct {
    uint16_t tables; /* of 256 bytes each */
} pinf_channel_lookup_params;
typedef char pinf_channel_lookup_params_size[sizeof(pinf_channel_lookup_params) == 2 ? 1 : -1];

#endif
