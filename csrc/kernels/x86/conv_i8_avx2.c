/* int8 convolution with vpmaddwd, which never saturates. A tile is 6 pixels by 16 channels:
 * 12 accumulators, 2 weight vectors, a broadcast and a product fill the 16 registers.
 *
 * A weight vector is 8 channels by 4 depths. Shifting its words gives depths 1 and 3 as 16-bit
 * pairs, and shifting a load from one byte earlier gives 0 and 2; patches are packed to match.
 * That is 26 vector operations for 192 products, on four pipes. */
#include "requantize.h"

enum { BLOCK_BYTES = 64, WEIGHT_BIAS = 0 };

PINF_INLINE void pack_block(__m256i values, uint8_t *packed) {
    _mm256_storeu_si256((void *)packed, _mm256_srai_epi16(_mm256_slli_epi16(values, 8), 8));
    _mm256_storeu_si256((void *)(packed + 32), _mm256_srai_epi16(values, 8));
}

/* In assembly, and in order: compilers otherwise start many products and spill the sums. */
PINF_INLINE __m256i multiply_add(__m256i sum, __m256i values, __m256i weights) {
    __m256i product;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(product)
                     : "x"(values), "x"(weights));
    return sum;
}

PINF_INLINE void accumulate_group(__m256i sums[][2], const uint8_t *packed, const uint8_t *weights,
                                  size_t apart, int rows, int panels) {
#pragma GCC unroll 2
    for (int odd = 0; odd < 2; odd++) {
        __m256i first = _mm256_srai_epi16(load(weights + odd - 1), 8);
        __m256i second =
            panels == 2 ? _mm256_srai_epi16(load(weights + apart + odd - 1), 8) : first;
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
            int32_t pair;
            memcpy(&pair, packed + row * BLOCK_BYTES + 32 * odd, sizeof pair);
            __m256i values = _mm256_set1_epi32(pair);
            sums[row][0] = multiply_add(sums[row][0], values, first);
            if (panels == 2) {
                sums[row][1] = multiply_add(sums[row][1], values, second);
            }
        }
    }
}

#include "conv_i8.h"

int pinf_conv_i8_6x16_avx2(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window);
}
