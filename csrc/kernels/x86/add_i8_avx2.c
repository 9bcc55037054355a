/* The residual addition, 16 values at a time.
 *
 * An input has only 9 bits before its shift by 20, so its rounded high product needs no 64-bit
 * arithmetic: the multiplier splits at bit 11 into two 32-bit products. */
#include "requantize.h"

typedef struct {
    __m256i zero_point, upper, lower, shift;
} input_scale;

PINF_INLINE input_scale make_input(const pinf_add_i8_params *add, int index) {
    const pinf_scale *scale = &add->input_scales[index];
    return (input_scale){_mm256_set1_epi32(add->input_zero_points[index]),
                         _mm256_set1_epi32(scale->multiplier >> 11),
                         _mm256_set1_epi32(scale->multiplier & 2047),
                         _mm256_set1_epi32(-scale->shift)};
}

PINF_INLINE __m256i scaled(const uint8_t *bytes, const input_scale *scale, bool halved) {
    __m256i centred = _mm256_sub_epi32(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)bytes)),
                                       scale->zero_point);
    if (halved) {
        return _mm256_slli_epi32(centred, 19);
    }
    __m256i low =
        _mm256_add_epi32(_mm256_madd_epi16(centred, scale->lower), _mm256_set1_epi32(1024));
    __m256i product =
        _mm256_add_epi32(_mm256_mullo_epi32(centred, scale->upper), _mm256_srai_epi32(low, 11));
    return rounding_shift(product, scale->shift);
}

/* The input with the larger scale is just halved; `first` names it, if there is one. */
PINF_INLINE void add_rows(const pinf_call *call, const pinf_window *window, int first,
                          bool halved) {
    const pinf_add_i8_params *add = call->params;
    const input_scale left_scale = make_input(add, first), right_scale = make_input(add, 1 - first);
    const output_grid grid = make_grid(add->output_zero_point, add->low, add->high, -2);
    const channel_scales scales =
        make_scales(_mm256_set1_epi32(add->output_scale.multiplier),
                    _mm256_set1_epi32(add->output_scale.shift), ROUND_SIGNED);
    const uint32_t end = window->column_end;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *left = pinf_row(&call->operands[first], y);
        const uint8_t *right = pinf_row(&call->operands[1 - first], y);
        uint8_t *output = pinf_row(&call->operands[2], y);
        for (uint32_t x = window->column_begin; x < end; x += 16) {
            __m256i halves[2];
            for (int i = 0; i < 2; i++) {
                __m256i sum = _mm256_add_epi32(scaled(left + x + 8 * i, &left_scale, halved),
                                               scaled(right + x + 8 * i, &right_scale, false));
                halves[i] = rescale(sum, &scales, ROUND_SIGNED);
            }
            __m256i words = narrow(halves[0], halves[1], &grid);
            store_bytes(output + x, _mm256_castsi256_si128(to_bytes(words, words, &grid, false)),
                        end - x);
        }
    }
}

int pinf_add_i8_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params *add = call->params;
    for (int i = 0; i < 2; i++) {
        if (add->input_scales[i].multiplier == 1 << 30 && add->input_scales[i].shift == 0) {
            add_rows(call, window, i, true);
            return PINF_OK;
        }
    }
    add_rows(call, window, 0, false);
    return PINF_OK;
}
