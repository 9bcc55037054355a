/* Clamping and storing floats. */
#ifndef PINF_X86_FLOATS_H
#define PINF_X86_FLOATS_H

#include <immintrin.h>

#include "../filter.h"

/* Stores the first `count` of eight sums, clamped. NaN stays NaN. */
PINF_INLINE void store_clamped(float *to, __m256 sums, __m256 low, __m256 high, uint32_t count) {
    sums = _mm256_min_ps(high, _mm256_max_ps(low, sums));
    if (__builtin_expect(count >= 8, 1)) {
        _mm256_storeu_ps(to, sums);
        return;
    }
    __m128 part = _mm256_castps256_ps128(sums);
    if (count & 4) {
        _mm_storeu_ps(to, part);
        part = _mm256_extractf128_ps(sums, 1);
        to += 4;
    }
    for (count &= 3; count > 0; count--) {
        _mm_store_ss(to++, part);
        part = _mm_shuffle_ps(part, part, 0x39);
    }
}

#endif
