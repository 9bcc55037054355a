/* The sum of two int8 tensors of one shape: the residual connection. */
#include "../rescale.h"

static bool shrinks(const pinf_scale *scale) {
    return scale->multiplier >= 0 && scale->shift <= 0 && scale->shift >= -31;
}

int pinf_check_add_i8(const pinf_call *call) {
    const pinf_add_i8_params *add = call->params;
    bool sound = pinf_has_operands(call, 2, 1) && shrinks(&add->input_scales[0]) &&
                 shrinks(&add->input_scales[1]) && shrinks(&add->output_scale);
    for (uint32_t i = 0; sound && i < 3; i++) {
        sound = pinf_has_rows(&call->operands[i], call->op->rows, call->op->columns);
    }
    if (!sound) {
        return PINF_ERROR_MALFORMED;
    }
    return add->output_scale.shift > -2 ? PINF_LARGE_SCALE : 0;
}

PINF_INLINE int32_t scaled(int32_t value, const pinf_scale *scale) {
    return pinf_rounding_shift(pinf_high_product(value, scale->multiplier),
                               (uint32_t)-scale->shift);
}

int pinf_add_i8_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params add = *(const pinf_add_i8_params *)call->params;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const int8_t *left = pinf_row(&call->operands[0], y);
        const int8_t *right = pinf_row(&call->operands[1], y);
        int8_t *output = pinf_row(&call->operands[2], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            int32_t sum =
                scaled((left[x] - add.input_zero_points[0]) * (1 << 20), &add.input_scales[0]) +
                scaled((right[x] - add.input_zero_points[1]) * (1 << 20), &add.input_scales[1]);
            int32_t value = scaled(sum, &add.output_scale) + add.output_zero_point;
            output[x] = (int8_t)pinf_clamp(value, add.low, add.high);
        }
    }
    return PINF_OK;
}
