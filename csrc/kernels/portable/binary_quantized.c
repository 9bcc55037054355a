/* Quantized arithmetic with broadcasting, in TFLite Micro's fixed point. */
#include "../walk.h"
#include "fixed_functions.h"

int pinf_check_binary_quantized(const pinf_call *call) {
    const pinf_binary_quantized_params *params = call->params;
    const pinf_binary_walk *walk = &params->walk;
    bool known = walk->function <= PINF_ARITHMETIC_PRELU || pinf_is_comparison(walk->function);
    return pinf_verdict(known && params->headroom <= 30 && pinf_is_integer(walk->type, 2) &&
                        pinf_binary_walk_fits(call, walk));
}

/* By a reciprocal, with the dividend raised as far as it goes. Division by zero saturates. */
static int32_t quotient(int32_t a, int32_t b, pinf_scale scale) {
    if (b == 0) {
        return 255 * pinf_clamp(a, -1, 1);
    }
    const int32_t dividend = b < 0 ? -a : a;
    const uint32_t divisor = (uint32_t)(b < 0 ? -b : b);
    const uint32_t headroom = 31 - pinf_bit_length((uint32_t)(dividend < 0 ? ~dividend : dividend));
    const int32_t raised = (int32_t)((uint32_t)dividend << headroom);
    const int32_t ratio = pinf_high_product(raised, pinf_fixed_reciprocal(divisor));
    const int32_t shift =
        (int32_t)(pinf_bit_length(divisor) - 1 + headroom - (uint32_t)scale.shift);
    return pinf_shift_out(pinf_high_product(ratio, scale.multiplier),
                          shift < 0 ? 0 : (uint32_t)shift);
}

/* The stored result for two centred inputs. */
PINF_INLINE int32_t combine(const pinf_binary_quantized_params *params, int32_t a, int32_t b) {
    const uint32_t function = params->walk.function;
    int32_t result;
    if (function == PINF_ARITHMETIC_DIV) {
        return pinf_on_grid(quotient(a, b, params->output_scale), params->output);
    }
    if (function == PINF_ARITHMETIC_PRELU && a >= 0) {
        return pinf_on_grid(pinf_scaled(a, params->input_scales[0]), params->output);
    }
    if (function == PINF_ARITHMETIC_PRELU || function == PINF_ARITHMETIC_MUL) {
        result = pinf_wrapping_multiply(a, b);
    } else {
        a = pinf_scaled((int32_t)((uint32_t)a << params->headroom), params->input_scales[0]);
        b = pinf_scaled((int32_t)((uint32_t)b << params->headroom), params->input_scales[1]);
        result = pinf_wrapping_subtract(a, b);
        if (function == PINF_ARITHMETIC_ADD) {
            result = pinf_wrapping_add(a, b);
        } else if (function == PINF_ARITHMETIC_SQUARED_DIFFERENCE) {
            result = pinf_wrapping_multiply(result, result);
        } else if (function == PINF_ARITHMETIC_MIN || function == PINF_ARITHMETIC_MAX) {
            result = (a < b) == (function == PINF_ARITHMETIC_MIN) ? a : b;
        } else if (function != PINF_ARITHMETIC_SUB) {
            return pinf_compare(function, (a < b), a == b, (a > b));
        }
    }
    return pinf_on_grid(pinf_scaled(result, params->output_scale), params->output);
}

static void quantized_tile(const pinf_tile *tile) {
    const pinf_binary_quantized_params *params = tile->params;
    const size_t left_mask = pinf_tile_mask(tile, 0), right_mask = pinf_tile_mask(tile, 1);
    const uint32_t type = params->walk.type, output_bytes = (uint32_t)pinf_tile_step(tile, 2);
    for (uint32_t line = 0; line < tile->lines; line++) {
        const void *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        void *output = pinf_tile_line(tile, 2, line);
        for (size_t x = 0; x < tile->count; x++) {
            const int32_t a = pinf_load(type, left, x & left_mask) - params->input_zero_points[0];
            const int32_t b = pinf_load(type, right, x & right_mask) - params->input_zero_points[1];
            pinf_store(output_bytes, output, x, combine(params, a, b));
        }
    }
}

int pinf_binary_quantized_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, quantized_tile);
}

int pinf_check_multiply_i8(const pinf_call *call) {
    const pinf_multiply_i8_params *params = call->params;
    const pinf_binary_walk *walk = &params->walk;
    return pinf_verdict(walk->function == PINF_ARITHMETIC_MUL &&
                        walk->type == PINF_ELEMENT_TYPE_INT8 && params->output_scale.shift <= 0 &&
                        pinf_binary_walk_fits(call, walk));
}

static void multiply_tile(const pinf_tile *tile) {
    const pinf_multiply_i8_params *params = tile->params;
    const size_t left_mask = pinf_tile_mask(tile, 0), right_mask = pinf_tile_mask(tile, 1);
    const int32_t left_zero = params->input_zero_points[0],
                  right_zero = params->input_zero_points[1];
    const int32_t multiplier = params->output_scale.multiplier;
    const uint32_t shift = 0 - (uint32_t)params->output_scale.shift;
    const pinf_output_range range = params->output;
    const size_t count = tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const int8_t *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        int8_t *output = pinf_tile_line(tile, 2, line);
        for (size_t x = 0; x < count; x++) {
            int32_t product =
                (left[x & left_mask] - left_zero) * (right[x & right_mask] - right_zero);
            int32_t steps = pinf_rounding_shift(pinf_high_product(product, multiplier), shift);
            output[x] = (int8_t)pinf_on_grid(steps, range);
        }
    }
}

int pinf_multiply_i8_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, multiply_tile);
}
