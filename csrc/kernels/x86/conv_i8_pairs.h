/* What the vpmaddwd convolutions share: patches as 16-bit pairs, depths 0 and 2 of each four in
 * one half of a block and 1 and 3 in the other, and a row's products with the weights in ymm0
 * and ymm1. */
#include "conv_i8_loop.h"

enum { BLOCK_BYTES = 64, WEIGHT_BIAS = 0 };

PINF_INLINE void pack_block(__m256i values, uint8_t *packed) {
    _mm256_storeu_si256((void *)packed, _mm256_srai_epi16(_mm256_slli_epi16(values, 8), 8));
    _mm256_storeu_si256((void *)(packed + 32), _mm256_srai_epi16(values, 8));
}

// clang-format off
#define MULTIPLY_ROW(row, odd) FOR_ROW(row,                                                        \
    "vpbroadcastd 64*" #row "+32*" #odd "(%[packed]), %%ymm2\n"                                    \
    "vpmaddwd %%ymm0, %%ymm2, %%ymm3\n"                                                            \
    "vpaddd %%ymm3, %[a" #row "], %[a" #row "]\n",                                                 \
    "vpmaddwd %%ymm1, %%ymm2, %%ymm2\n"                                                            \
    "vpaddd %%ymm2, %[b" #row "], %[b" #row "]\n")
// clang-format on
