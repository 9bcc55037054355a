/* The residual addition. The input with the larger scale is always multiplied by exactly a half,
 * which needs no rounding, so an element takes two rescalings instead of three. */
#ifndef PINF_SCALAR_ADD_H
#define PINF_SCALAR_ADD_H

#include "requantize.h"

PINF_INLINE bool pinf_is_half(const pinf_scale *scale) {
    return scale->multiplier == 1 << 30 && scale->shift == 0;
}

/* Which input is halved: 0, 1, or -1 in a file that the converter did not write. */
PINF_INLINE int pinf_halved_input(const pinf_add_i8_params *add) {
    return pinf_is_half(&add->input_scales[0]) ? 0 : pinf_is_half(&add->input_scales[1]) ? 1 : -1;
}

PINF_INLINE void pinf_add_run(const int8_t *halved, const int8_t *other, int8_t *output,
                              uint32_t count, const pinf_add_i8_params *add, int halved_input) {
    const pinf_scale *scale = &add->input_scales[!halved_input];
    const int32_t upper = scale->multiplier >> 11, lower = scale->multiplier & 2047;
    const int32_t right = -scale->shift, half = (int32_t)(1u << right >> 1), away = right ? -1 : 0;
    const int32_t other_zero = add->input_zero_points[!halved_input];
    const int32_t halved_zero = add->input_zero_points[halved_input];
    const pinf_scaler scaler =
        pinf_shrinking_scaler(add->output_scale.multiplier, add->output_scale.shift);
    const pinf_bounds bounds = pinf_bounds_of(add->output_zero_point, add->low, add->high);
    const int8_t *end = output + count;
    do {
        /* The high product of centred << 20: nine bits by 31, in two 32-bit multiplications. */
        int32_t centred = *other++ - other_zero;
        int32_t high = centred * upper + ((centred * lower + 1024) >> 11);
        int32_t scaled = (high + half + (high >> 31 & away)) >> right;
        int32_t sum = scaled + (*halved++ - halved_zero) * (1 << 19);
        *output++ = pinf_requantize(sum, &scaler, &bounds);
    } while (output != end);
}

PINF_INLINE int pinf_scalar_add(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params *add = call->params;
    const int halved = pinf_halved_input(add);
    if (halved < 0 || add->low > add->output_zero_point || add->high < add->output_zero_point) {
        return pinf_add_i8_portable(call, window);
    }
    const uint32_t x = window->column_begin;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        pinf_add_run((int8_t *)pinf_row(&call->operands[halved], y) + x,
                     (int8_t *)pinf_row(&call->operands[!halved], y) + x,
                     (int8_t *)pinf_row(&call->operands[2], y) + x, window->column_end - x, add,
                     halved);
    }
    return PINF_OK;
}

#endif
