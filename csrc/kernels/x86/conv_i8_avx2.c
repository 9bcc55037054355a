/* int8 convolution with vpmaddwd, which never saturates. A tile is 6 pixels by 16 channels:
 * 12 accumulators, 2 weight vectors, a broadcast and a product fill the 16 registers.
 *
 * A weight vector is 8 channels by 4 depths. Shifting its words gives depths 1 and 3 as 16-bit
 * pairs, and shifting a load from one byte earlier gives 0 and 2; patches are packed to match.
 * That is 26 vector operations for 192 products, on four pipes. */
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

#define MULTIPLY_PAIR(odd) FOR_ROW(0,                                                              \
    "vmovdqu 95+" #odd "(%[weights]), %%ymm0\n"                                                    \
    "vpsraw $8, %%ymm0, %%ymm0\n",                                                                 \
    "vmovdqu 95+" #odd "(%[weights],%[apart]), %%ymm1\n"                                           \
    "vpsraw $8, %%ymm1, %%ymm1\n")                                                                 \
    EACH_ROW(MULTIPLY_ROW, odd)

#define PREPARE ""
#define MULTIPLY_GROUP MULTIPLY_PAIR(0) MULTIPLY_PAIR(1)
// clang-format on

#include "conv_i8.h"

int pinf_conv_i8_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window);
}
