/* Quantized arithmetic with broadcasting, inline so that an ISA can build it wider.
 *
 * The general kernel widens a chunk of each input to 32 bits, and takes it through one short loop
 * for each step. Choices are then made once for a chunk, and the loops vectorize. */
#ifndef PINF_BINARY_QUANTIZED_LOOPS_H
#define PINF_BINARY_QUANTIZED_LOOPS_H

#include "../walk.h"
#include "fixed_functions.h"

enum { PINF_CHUNK = 32 };

/* By a reciprocal, with the dividend raised as far as it goes. Division by zero saturates. */
static inline int32_t pinf_quotient(int32_t a, int32_t b, pinf_scale scale) {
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

static inline void pinf_load_chunk(const pinf_tile *tile, uint32_t operand, uint32_t line,
                                   size_t first, int32_t *restrict chunk, size_t count) {
    const pinf_binary_quantized_params *params = tile->params;
    const int32_t zero_point = params->input_zero_points[operand];
    const uint32_t type = params->walk.type;
    const size_t mask = pinf_tile_mask(tile, operand);
    const void *data = pinf_tile_line(tile, operand, line);
    if (type == PINF_ELEMENT_TYPE_INT8 && mask) {
        for (size_t i = 0; i < count; i++) {
            chunk[i] = ((const int8_t *)data)[first + i] - zero_point;
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            chunk[i] = pinf_load(type, data, (first + i) & mask) - zero_point;
        }
    }
}

static inline void pinf_scale_chunk(int32_t *chunk, size_t count, uint32_t headroom,
                                    pinf_scale scale) {
    const uint32_t up = (headroom + (scale.shift > 0 ? (uint32_t)scale.shift : 0)) & 31;
    const uint32_t down = scale.shift > 0 ? 0 : 0 - (uint32_t)scale.shift;
    for (size_t i = 0; i < count; i++) {
        const int32_t raised = (int32_t)((uint32_t)chunk[i] << up);
        chunk[i] = pinf_rounding_shift(pinf_high_product(raised, scale.multiplier), down);
    }
}

#define EACH_IN_CHUNK(target, formula)                                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
        target[i] = (formula);                                                                     \
    }

/* The functions of two inputs on a shared grid. The result replaces `a`. */
static inline void pinf_combine_chunks(uint32_t function, int32_t *restrict a,
                                       const int32_t *restrict b, size_t count) {
    if (function == PINF_ARITHMETIC_ADD) {
        EACH_IN_CHUNK(a, pinf_wrapping_add(a[i], b[i]))
    } else if (function == PINF_ARITHMETIC_MIN || function == PINF_ARITHMETIC_MAX) {
        EACH_IN_CHUNK(a, (a[i] < b[i]) == (function == PINF_ARITHMETIC_MIN) ? a[i] : b[i])
    } else if (pinf_is_comparison(function)) {
        EACH_IN_CHUNK(a, pinf_compare(function, (a[i] < b[i]), a[i] == b[i], (a[i] > b[i])))
    } else {
        EACH_IN_CHUNK(a, pinf_wrapping_subtract(a[i], b[i]))
    }
    if (function == PINF_ARITHMETIC_SQUARED_DIFFERENCE) {
        EACH_IN_CHUNK(a, pinf_wrapping_multiply(a[i], a[i]))
    }
}

/* From centred inputs to steps on the output's grid, which replace `a`. */
static inline void pinf_compute_chunk(const pinf_binary_quantized_params *params,
                                      int32_t *restrict a, int32_t *restrict b, size_t count) {
    const uint32_t function = params->walk.function;
    if (function == PINF_ARITHMETIC_DIV) {
        EACH_IN_CHUNK(a, pinf_quotient(a[i], b[i], params->output_scale))
    } else if (function == PINF_ARITHMETIC_MUL) {
        EACH_IN_CHUNK(a, pinf_wrapping_multiply(a[i], b[i]))
        pinf_scale_chunk(a, count, 0, params->output_scale);
    } else if (function == PINF_ARITHMETIC_PRELU) {
        /* Each side of zero is scaled apart, and the other side adds nothing. */
        EACH_IN_CHUNK(b, pinf_wrapping_multiply(a[i] < 0 ? a[i] : 0, b[i]))
        EACH_IN_CHUNK(a, a[i] < 0 ? 0 : a[i])
        pinf_scale_chunk(a, count, 0, params->input_scales[0]);
        pinf_scale_chunk(b, count, 0, params->output_scale);
        EACH_IN_CHUNK(a, pinf_wrapping_add(a[i], b[i]))
    } else {
        pinf_scale_chunk(a, count, params->headroom, params->input_scales[0]);
        pinf_scale_chunk(b, count, params->headroom, params->input_scales[1]);
        pinf_combine_chunks(function, a, b, count);
        pinf_scale_chunk(a, count, 0, params->output_scale);
    }
}

static inline void pinf_binary_quantized_tile(const pinf_tile *tile) {
    const pinf_binary_quantized_params *params = tile->params;
    const pinf_output_range range = params->output;
    int32_t a[PINF_CHUNK], b[PINF_CHUNK];
    for (uint32_t line = 0; line < tile->lines; line++) {
        void *output = pinf_tile_line(tile, 2, line);
        for (size_t first = 0; first < tile->count; first += PINF_CHUNK) {
            const size_t count = pinf_min(PINF_CHUNK, tile->count - (uint32_t)first);
            pinf_load_chunk(tile, 0, line, first, a, count);
            pinf_load_chunk(tile, 1, line, first, b, count);
            pinf_compute_chunk(params, a, b, count);
            if (pinf_tile_step(tile, 2) == 1) {
                EACH_IN_CHUNK(((int8_t *)output + first), (int8_t)pinf_on_grid(a[i], range))
            } else {
                EACH_IN_CHUNK(((int16_t *)output + first), (int16_t)pinf_on_grid(a[i], range))
            }
        }
    }
}

PINF_INLINE void pinf_multiply_lines(const pinf_tile *tile, bool right_moves) {
    const pinf_multiply_i8_params *params = tile->params;
    const int32_t left_zero = params->input_zero_points[0],
                  right_zero = params->input_zero_points[1];
    const int32_t multiplier = params->output_scale.multiplier;
    const uint32_t shift = 0 - (uint32_t)params->output_scale.shift;
    const pinf_output_range range = params->output;
    const size_t count = tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const int8_t *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        const int8_t first_right = *right;
        int8_t *output = pinf_tile_line(tile, 2, line);
        PINF_ELEMENTWISE
        for (size_t x = 0; x < count; x++) {
            int32_t product =
                (left[x] - left_zero) * ((right_moves ? right[x] : first_right) - right_zero);
            int32_t steps = pinf_rounding_shift(pinf_high_product(product, multiplier), shift);
            output[x] = (int8_t)pinf_on_grid(steps, range);
        }
    }
}

static inline void pinf_multiply_i8_tile(const pinf_tile *tile) {
    if (pinf_tile_step(tile, 1)) {
        pinf_multiply_lines(tile, true);
    } else {
        pinf_multiply_lines(tile, false);
    }
}

#endif
