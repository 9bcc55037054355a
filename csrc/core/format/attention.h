/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_ATTENTION_H
#define PINF_FORMAT_ATTENTION_H

#include <stdint.h>

/* Keys and values, as [sequences][heads][blocks] blocks of 16 tokens. A block is: float
 * key_scale[16], value_scale[16]; key[head_size][16]; value[16][head_size, rounded up to 16]. A
 * causal operator's last inputs are int32 {position, length} and, for each rotary pair, a uint32
 * angle for one position, in 2^-32 turns. */
typedef struct {
    uint32_t heads;         /* heads of keys and values */
    uint32_t head_size;     /* values in a head */
    uint32_t capacity;      /* keys of a sequence; if causal, the most */
    uint32_t sequence_rows; /* the operator's rows for each sequence */
    uint32_t pairs;         /* a head's values i and i + pairs turn with the position */
    float magnitude;        /* a factor for the values that turn */
    uint8_t key_type;       /* the `ElementType` float32, int16 or int8 */
    uint8_t value_type;     /* likewise */
    uint8_t causal;         /* 1 if row r is at position + r, and sees no later key */
} pinf_key_cache;
typedef char pinf_key_cache_size[sizeof(pinf_key_cache) == 28 ? 1 : -1];

/* Writes each row's keys and values into a cache. Inputs: keys, values. */
typedef struct {
    pinf_key_cache cache;  /* the output */
    uint32_t key_offset;   /* floats before the keys in their row */
    uint32_t value_offset; /* floats before the values in their row */
} pinf_store_keys_f32_params;
typedef char pinf_store_keys_f32_params_size[sizeof(pinf_store_keys_f32_params) == 36 ? 1 : -1];

/* Attention of each row's queries. Inputs: queries, cache, and if not causal perhaps a mask. The
 * query heads that share a head of keys are cut into parts, each counted as 16 channels. */
typedef struct {
    pinf_key_cache cache;     /* the second input */
    uint32_t group;           /* query heads for each head of keys */
    uint32_t parts;           /* parts of a group */
    float scale;              /* a factor for the scores */
    uint32_t mask_strides[4]; /* by sequence, head, query and key */
} pinf_attend_f32_params;
typedef char pinf_attend_f32_params_size[sizeof(pinf_attend_f32_params) == 56 ? 1 : -1];

/* function(gates) * values, for `columns` floats of each row. Inputs: gates, values. */
typedef struct {
    uint32_t function;     /* the `Activation` SWISH, GELU or GELU_TANH */
    uint32_t value_offset; /* floats before the values in their row */
} pinf_gate_f32_params;
typedef char pinf_gate_f32_params_size[sizeof(pinf_gate_f32_params) == 8 ? 1 : -1];

#endif
