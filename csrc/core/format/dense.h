/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_DENSE_H
#define PINF_FORMAT_DENSE_H

#include <stdint.h>

/* Panels of 16 channels, each opening with float bias[16] if `biased`. With 32 `weight_bits`, float
 * weights[depth][16] follow. With 16 they are bfloat16, in uint32 pairs[depth][8] that hold channel
 * c in the low half and c + 8 in the high half. With 4, 5, 6 or 8, each group is float16 scales[16]
 * and then its blocks of 32 depths. A block is eight quads, and a quad is [16 channels][4 depths].
 * Weights of 8 bits are int8 quads[8][64]. Narrower ones are raised by 2^(bits - 1). Their low four
 * bits come first, as uint8 [4][64] with quad 2j in the low half of row j and quad 2j + 1 in the
 * high half. With 5 bits, uint8 [64] follows, with quad q in bit q. With 6, uint8 [2][64] follows,
 * with quad 4j + i in bits 2i and 2i + 1 of row j. */
typedef struct {
    uint32_t depth;        /* weights for each channel */
    uint16_t group_blocks; /* blocks that share a scale; the last group may be short */
    uint8_t biased;        /* 1 if a panel opens with a bias */
} pinf_matrix_layout;
typedef char pinf_matrix_layout_size[sizeof(pinf_matrix_layout) == 8 ? 1 : -1];

/* Rows of floats to blocks of int8 stored[32], float scale, and int32 sum of `stored`. */
typedef struct {
    uint32_t depth; /* floats in a row */
} pinf_quantize_blocks_params;
typedef char pinf_quantize_blocks_params_size[sizeof(pinf_quantize_blocks_params) == 4 ? 1 : -1];

/* Rows of blocks times group-wise weights, giving floats. */
typedef struct {
    pinf_matrix_layout matrix; /* the weights */
} pinf_dense_grouped_params;
typedef char pinf_dense_grouped_params_size[sizeof(pinf_dense_grouped_params) == 8 ? 1 : -1];

/* Rows of floats times float32 or bfloat16 weights. */
typedef struct {
    pinf_matrix_layout matrix; /* the weights */
} pinf_dense_f32_params;
typedef char pinf_dense_f32_params_size[sizeof(pinf_dense_f32_params) == 8 ? 1 : -1];

/* For each int32 index, the weights of that channel as floats. */
typedef struct {
    pinf_matrix_layout matrix; /* the weights */
} pinf_embedding_params;
typedef char pinf_embedding_params_size[sizeof(pinf_embedding_params) == 8 ? 1 : -1];

#endif
