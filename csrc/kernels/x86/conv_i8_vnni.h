/* int8 convolution with vpdpbusd: 32 products in one operation. A tile is 6 pixels by 16
 * channels, in 12 accumulators, 2 weight vectors and a broadcast. The instruction wants one side
 * unsigned, so the weights are raised by 128 as they load.
 *
 * Without the compiler's support, the instruction is spelled out in AVX2. That is also how the
 * tests run this file on a CPU without VNNI. */
#include "requantize.h"

enum { BLOCK_BYTES = 32, WEIGHT_BIAS = 128 };

PINF_INLINE void pack_block(__m256i values, uint8_t *packed) {
    _mm256_storeu_si256((void *)packed, values);
}

PINF_INLINE __m256i dot_add(__m256i sum, __m256i raised, __m256i values) {
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
    return _mm256_dpbusd_epi32(sum, raised, values);
#elif defined(__AVXVNNI__)
    return _mm256_dpbusd_avx_epi32(sum, raised, values);
#else
    __m256i even = _mm256_madd_epi16(_mm256_and_si256(raised, _mm256_set1_epi16(0xFF)),
                                     _mm256_srai_epi16(_mm256_slli_epi16(values, 8), 8));
    __m256i odd = _mm256_madd_epi16(_mm256_srli_epi16(raised, 8), _mm256_srai_epi16(values, 8));
    return _mm256_add_epi32(sum, _mm256_add_epi32(even, odd));
#endif
}

PINF_INLINE void accumulate_group(__m256i sums[][2], const uint8_t *packed, const uint8_t *weights,
                                  size_t apart, int rows, int panels) {
    __m256i first = _mm256_xor_si256(load(weights), _mm256_set1_epi8(-128));
    __m256i second =
        panels == 2 ? _mm256_xor_si256(load(weights + apart), _mm256_set1_epi8(-128)) : first;
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
        int32_t group;
        memcpy(&group, packed + row * BLOCK_BYTES, sizeof group);
        __m256i values = _mm256_set1_epi32(group);
#pragma GCC unroll 2
        for (int p = 0; p < panels; p++) {
            sums[row][p] = dot_add(sums[row][p], p ? second : first, values);
            __asm__ volatile("" : "+x"(sums[row][p])); /* keeps each sum in its register */
        }
    }
}

#include "conv_i8.h"
