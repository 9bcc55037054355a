/* int8 convolution with vpdpbusd, which the including file spells as PINF_DOT: 32 products in one
 * operation. A tile is 6 pixels by 16 channels, in 12 accumulators, 2 weight vectors, a broadcast
 * and a constant. The instruction wants one side unsigned, so weights rise by 128 as they load. */
#include "conv_i8_loop.h"

enum { BLOCK_BYTES = 32, WEIGHT_BIAS = 128, NARROW = 0 };

PINF_INLINE void pack_block(__m256i values, uint8_t *packed) {
    _mm256_storeu_si256((void *)packed, values);
}

// clang-format off
#define PREPARE                                                                                    \
    "vpcmpeqb %%ymm3, %%ymm3, %%ymm3\n"                                                            \
    "vpsllw $15, %%ymm3, %%ymm3\n"                                                                 \
    "vpacksswb %%ymm3, %%ymm3, %%ymm3\n"

#define MULTIPLY_ROW(row, unused) FOR_ROW(row,                                                     \
    "vpbroadcastd 32*" #row "(%[packed]), %%ymm2\n"                                                \
    PINF_DOT " %%ymm2, %%ymm0, %[a" #row "]\n",                                                    \
    PINF_DOT " %%ymm2, %%ymm1, %[b" #row "]\n")

#define MULTIPLY_GROUP FOR_ROW(0,                                                                  \
    "vpxor 96(%[weights]), %%ymm3, %%ymm0\n",                                                      \
    "vpxor 96(%[weights],%[apart]), %%ymm3, %%ymm1\n")                                             \
    EACH_ROW(MULTIPLY_ROW, 0) "add $32, %[weights]\n"
// clang-format on

#include "conv_i8.h"
