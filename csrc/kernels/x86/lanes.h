/* Sixteen floats in two AVX2 registers; portable/lanes.h says what each function does. Six sums,
 * the widened operand and a broadcast take 15 of the 16 registers. */
#ifndef PINF_X86_LANES_H
#define PINF_X86_LANES_H

#include <immintrin.h>

#include "../elements.h"

#define LANES_TILE_ROWS 6

typedef struct {
    __m256 low, high;
} lanes;

PINF_INLINE lanes lanes_of(float value) {
    return (lanes){_mm256_set1_ps(value), _mm256_set1_ps(value)};
}

PINF_INLINE lanes lanes_load(const float *from) {
    return (lanes){_mm256_loadu_ps(from), _mm256_loadu_ps(from + 8)};
}

PINF_INLINE lanes lanes_load_i16(const int16_t *from) {
    const __m256i low = _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)from));
    const __m256i high = _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)(from + 8)));
    return (lanes){_mm256_cvtepi32_ps(low), _mm256_cvtepi32_ps(high)};
}

PINF_INLINE lanes lanes_load_i8(const int8_t *from) {
    const __m256i low = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from));
    const __m256i high = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)(from + 8)));
    return (lanes){_mm256_cvtepi32_ps(low), _mm256_cvtepi32_ps(high)};
}

PINF_INLINE void lanes_store(float *to, lanes values) {
    _mm256_storeu_ps(to, values.low);
    _mm256_storeu_ps(to + 8, values.high);
}

PINF_INLINE lanes lanes_add(lanes a, lanes b) {
    return (lanes){_mm256_add_ps(a.low, b.low), _mm256_add_ps(a.high, b.high)};
}

PINF_INLINE lanes lanes_multiply(lanes a, lanes b) {
    return (lanes){_mm256_mul_ps(a.low, b.low), _mm256_mul_ps(a.high, b.high)};
}

PINF_INLINE lanes lanes_multiply_add(lanes sums, lanes a, lanes b) {
    return (lanes){_mm256_fmadd_ps(a.low, b.low, sums.low),
                   _mm256_fmadd_ps(a.high, b.high, sums.high)};
}

PINF_INLINE lanes lanes_add_scaled(lanes sums, lanes a, float factor) {
    return lanes_multiply_add(sums, a, lanes_of(factor));
}

PINF_INLINE lanes lanes_max(lanes a, lanes b) {
    return (lanes){_mm256_max_ps(a.low, b.low), _mm256_max_ps(a.high, b.high)};
}

PINF_INLINE lanes lanes_min(lanes a, lanes b) {
    return (lanes){_mm256_min_ps(a.low, b.low), _mm256_min_ps(a.high, b.high)};
}

PINF_INLINE lanes lanes_divide(lanes a, lanes b) {
    return (lanes){_mm256_div_ps(a.low, b.low), _mm256_div_ps(a.high, b.high)};
}

PINF_INLINE lanes lanes_to_exponent(lanes a) {
    return (lanes){_mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a.low), 23)),
                   _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a.high), 23))};
}

PINF_INLINE float lanes_total(lanes a) {
    const __m256 eight = _mm256_add_ps(a.low, a.high);
    const __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

PINF_INLINE float lanes_highest(lanes a) {
    const __m256 eight = _mm256_max_ps(a.low, a.high);
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    const __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

#endif
