/* Double rounding in AVX2, from 32-bit sums to int8.
 *
 * With a shift of -2 or less both roundings fit one product: the high half of sum * multiplier
 * + 2^30 is shifted so that one spare bit is left, and that bit rounds after packing to 16 bits.
 * A negative sum adds -2^30 instead, which a ReLU makes needless. Taking the high halves leaves
 * each four channels in the order 0, 2, 1, 3, and the last byte shuffle puts them right. */
#ifndef PINF_X86_REQUANTIZE_H
#define PINF_X86_REQUANTIZE_H

#include <immintrin.h>

#include "../filter.h"

typedef enum { ROUND_RECTIFIED, ROUND_SIGNED, ROUND_ANY_SCALE } rounding_kind;

typedef struct {
    __m256i zero_point, low, high;
    rounding_kind kind;
} output_grid;

/* Eight channels' scales. */
typedef struct {
    __m256i even, odd, shift;
} channel_scales;

PINF_INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

PINF_INLINE output_grid make_grid(int32_t zero_point, int32_t low, int32_t high,
                                  int32_t greatest_shift) {
    rounding_kind kind = greatest_shift > -2 ? ROUND_ANY_SCALE
                         : low >= zero_point ? ROUND_RECTIFIED
                                             : ROUND_SIGNED;
    return (output_grid){_mm256_set1_epi16((int16_t)(2 * zero_point + 1)),
                         _mm256_set1_epi8((char)low), _mm256_set1_epi8((char)high), kind};
}

PINF_INLINE output_grid grid_of(const pinf_integer_filter *filter) {
    return make_grid(filter->output_zero_point, filter->low, filter->high, filter->greatest_shift);
}

PINF_INLINE channel_scales make_scales(__m256i multipliers, __m256i shifts, rounding_kind kind) {
    if (kind != ROUND_ANY_SCALE) {
        __m256i ones = _mm256_set1_epi32(-1); /* -2 - shift, with no constant to load */
        shifts = _mm256_shuffle_epi32(_mm256_add_epi32(_mm256_xor_si256(shifts, ones), ones), 0xD8);
    }
    return (channel_scales){multipliers, _mm256_shuffle_epi32(multipliers, 0xF5), shifts};
}

PINF_INLINE __m256i nudged_product(__m256i sums, __m256i multipliers, bool by_sign) {
    __m256i product = _mm256_mul_epi32(sums, multipliers), nudge = _mm256_set1_epi64x(1 << 30);
    if (by_sign) {
        __m256d down = _mm256_castsi256_pd(_mm256_set1_epi64x(-(1 << 30)));
        nudge = _mm256_castpd_si256(
            _mm256_blendv_pd(_mm256_castsi256_pd(nudge), down, _mm256_castsi256_pd(product)));
    }
    return _mm256_add_epi64(product, nudge);
}

PINF_INLINE __m256i high_halves(__m256i even, __m256i odd) {
    return _mm256_castps_si256(
        _mm256_shuffle_ps(_mm256_castsi256_ps(even), _mm256_castsi256_ps(odd), 0xDD));
}

/* values / 2^bits, with halves away from zero. */
PINF_INLINE __m256i rounding_shift(__m256i values, __m256i bits) {
    __m256i half = _mm256_srli_epi32(_mm256_sllv_epi32(_mm256_set1_epi32(1), bits), 1);
    return _mm256_sign_epi32(
        _mm256_srlv_epi32(_mm256_add_epi32(_mm256_abs_epi32(values), half), bits), values);
}

/* Gives the results with one spare bit, in the order 0, 2, 1, 3. */
PINF_INLINE __m256i rescale(__m256i sums, const channel_scales *scales, rounding_kind kind) {
    __m256i zero = _mm256_setzero_si256();
    if (kind == ROUND_ANY_SCALE) {
        sums = _mm256_sllv_epi32(sums, _mm256_max_epi32(scales->shift, zero));
    }
    __m256i even = nudged_product(sums, scales->even, kind == ROUND_SIGNED);
    __m256i odd =
        nudged_product(_mm256_shuffle_epi32(sums, 0xF5), scales->odd, kind == ROUND_SIGNED);
    if (kind != ROUND_ANY_SCALE) {
        return _mm256_srav_epi32(high_halves(even, odd), scales->shift);
    }
    __m256i product = high_halves(_mm256_add_epi64(even, even), _mm256_add_epi64(odd, odd));
    __m256i right = _mm256_max_epi32(_mm256_sub_epi32(zero, scales->shift), zero);
    __m256i result = rounding_shift(product, _mm256_shuffle_epi32(right, 0xD8));
    result = _mm256_min_epi32(_mm256_max_epi32(result, _mm256_set1_epi32(-1024)),
                              _mm256_set1_epi32(1024));
    return _mm256_add_epi32(result, result);
}

/* Sixteen results as 16-bit values on the output's grid. */
PINF_INLINE __m256i narrow(__m256i first, __m256i second, const output_grid *grid) {
    return _mm256_srai_epi16(_mm256_adds_epi16(_mm256_packs_epi32(first, second), grid->zero_point),
                             1);
}

#define PANEL_ORDER 0, 2, 1, 3, 8, 10, 9, 11, 4, 6, 5, 7, 12, 14, 13, 15
#define UNPACKED_ORDER 0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15

/* Two groups of sixteen results as bytes, a group in each half. The vectors that `narrow` took
 * held channels 0-7 and 8-15, or if `unpacked`, 0-3 with 8-11 and 4-7 with 12-15. */
PINF_INLINE __m256i to_bytes(__m256i first, __m256i second, const output_grid *grid,
                             bool unpacked) {
    __m256i bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(first, second), 0xD8);
    bytes = _mm256_shuffle_epi8(bytes, unpacked ? _mm256_setr_epi8(UNPACKED_ORDER, UNPACKED_ORDER)
                                                : _mm256_setr_epi8(PANEL_ORDER, PANEL_ORDER));
    return _mm256_min_epi8(_mm256_max_epi8(bytes, grid->low), grid->high);
}

/* Stores the first `count` bytes, of at most 16. */
PINF_INLINE void store_bytes(uint8_t *to, __m128i bytes, uint32_t count) {
    if (__builtin_expect(count >= 16, 1)) {
        _mm_storeu_si128((void *)to, bytes);
        return;
    }
    if (count == 8) {
        _mm_storel_epi64((void *)to, bytes);
        return;
    }
    if (count & 8) {
        _mm_storel_epi64((void *)to, bytes);
        bytes = _mm_unpackhi_epi64(bytes, bytes);
        to += 8;
    }
    uint64_t rest = (uint64_t)_mm_cvtsi128_si64(bytes);
    for (count &= 7; count > 0; count--, rest >>= 8) {
        *to++ = (uint8_t)rest;
    }
}

#endif
