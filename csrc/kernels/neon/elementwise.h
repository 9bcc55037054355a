/* Elementwise int8 operations, 16 values at a time. Outputs may be inputs, so the end of a row is
 * a partial store, not an overlapping one. */

#include "../span.h"
#include "../walk.h"
#include "requantize.h"

typedef struct {
    int32x4_t multiplier, shift;
} vector_scale;

PINF_INLINE vector_scale spread_scale(pinf_scale scale) {
    return (vector_scale){vdupq_n_s32(scale.multiplier), vdupq_n_s32(scale.shift)};
}

/* An addend, centred, raised by 20 bits and scaled. */
PINF_INLINE void scale_addend(int32x4_t scaled[4], const uint8_t *from, int8x8_t zero_point,
                              vector_scale scale) {
    const int8x16_t values = load_bytes(from);
    UNROLLED
    for (int half = 0; half < 2; half++) {
        const int8x8_t part = half ? vget_high_s8(values) : vget_low_s8(values);
        const int16x8_t raised = vshlq_n_s16(vsubl_s8(part, zero_point), 5);
        scaled[2 * half] =
            scale_down(vshll_n_s16(vget_low_s16(raised), 15), scale.multiplier, scale.shift);
        scaled[2 * half + 1] =
            scale_down(vshll_n_s16(vget_high_s16(raised), 15), scale.multiplier, scale.shift);
    }
}

int pinf_add_i8_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params *add = call->params;
    const vector_scale left_scale = spread_scale(add->input_scales[0]);
    const vector_scale right_scale = spread_scale(add->input_scales[1]);
    const vector_scale scale = spread_scale(add->output_scale);
    const int8x8_t left_zero = vdup_n_s8(add->input_zero_points[0]);
    const int8x8_t right_zero = vdup_n_s8(add->input_zero_points[1]);
    const output_grid grid = make_grid(add->output_zero_point, add->low, add->high);
    const size_t end = window->column_end;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const uint8_t *left = pinf_row(&call->operands[0], y);
        const uint8_t *right = pinf_row(&call->operands[1], y);
        uint8_t *output = pinf_row(&call->operands[2], y);
        for (size_t x = window->column_begin; x < end; x += 16) {
            int32x4_t sums[4], addends[4];
            scale_addend(sums, left + x, left_zero, left_scale);
            scale_addend(addends, right + x, right_zero, right_scale);
            UNROLLED
            for (int i = 0; i < 4; i++) {
                sums[i] = scale_down(vaddq_s32(sums[i], addends[i]), scale.multiplier, scale.shift);
            }
            store_bytes(output + x, to_bytes(sums, sums + 2, &grid),
                        pinf_min((uint32_t)(end - x), 16));
        }
    }
    return PINF_OK;
}

static void multiply_tile(const pinf_tile *tile) {
    const pinf_multiply_i8_params *params = tile->params;
    const vector_scale scale = spread_scale(params->output_scale);
    const int8x8_t left_zero = vdup_n_s8((int8_t)params->input_zero_points[0]);
    const int8x8_t right_zero = vdup_n_s8((int8_t)params->input_zero_points[1]);
    const output_grid grid = grid_of_range(params->output);
    const bool right_moves = pinf_tile_step(tile, 1);
    const size_t count = tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const int8_t *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        uint8_t *output = pinf_tile_line(tile, 2, line);
        int8x16_t b = vld1q_dup_s8(right);
        for (size_t x = 0; x < count; x += 16) {
            const int8x16_t a = load_bytes(left + x);
            b = right_moves ? load_bytes(right + x) : b;
            int32x4_t products[4];
            UNROLLED
            for (int i = 0; i < 4; i++) {
                const int16x8_t p = vsubl_s8(i / 2 ? vget_high_s8(a) : vget_low_s8(a), left_zero);
                const int16x8_t q = vsubl_s8(i / 2 ? vget_high_s8(b) : vget_low_s8(b), right_zero);
                const int32x4_t product = i % 2 ? vmull_s16(vget_high_s16(p), vget_high_s16(q))
                                                : vmull_s16(vget_low_s16(p), vget_low_s16(q));
                products[i] = scale_down(product, scale.multiplier, scale.shift);
            }
            store_bytes(output + x, to_bytes(products, products + 2, &grid),
                        pinf_min((uint32_t)(count - x), 16));
        }
    }
}

int pinf_multiply_i8_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, multiply_tile);
}

PINF_INLINE void scale_operand(int32x4_t scaled[4], int8x16_t values, int8x8_t zero_point,
                               int32x4_t headroom, vector_scale scale) {
    UNROLLED
    for (int i = 0; i < 4; i++) {
        const int16x8_t half =
            vsubl_s8(i / 2 ? vget_high_s8(values) : vget_low_s8(values), zero_point);
        const int32x4_t centred = vmovl_s16(i % 2 ? vget_high_s16(half) : vget_low_s16(half));
        scaled[i] = scale_down(vshlq_s32(centred, headroom), scale.multiplier, scale.shift);
    }
}

/* Sums and differences of int8, where either side may stand still. */
static void add_tile(const pinf_tile *tile) {
    const pinf_binary_quantized_params *params = tile->params;
    const vector_scale left_scale = spread_scale(params->input_scales[0]);
    const vector_scale right_scale = spread_scale(params->input_scales[1]);
    const vector_scale scale = spread_scale(params->output_scale);
    const int8x8_t left_zero = vdup_n_s8((int8_t)params->input_zero_points[0]);
    const int8x8_t right_zero = vdup_n_s8((int8_t)params->input_zero_points[1]);
    const int32x4_t headroom = vdupq_n_s32((int32_t)params->headroom);
    const int32_t sign = params->walk.function == PINF_ARITHMETIC_SUB ? -1 : 1;
    const output_grid grid = grid_of_range(params->output);
    const bool left_moves = pinf_tile_step(tile, 0), right_moves = pinf_tile_step(tile, 1);
    const size_t count = tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const int8_t *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        uint8_t *output = pinf_tile_line(tile, 2, line);
        int32x4_t a[4] = {{0}, {0}, {0}, {0}}, b[4] = {{0}, {0}, {0}, {0}}, sums[4];
        for (size_t x = 0; x < count; x += 16) {
            if (left_moves || x == 0) {
                scale_operand(a, left_moves ? load_bytes(left + x) : vld1q_dup_s8(left), left_zero,
                              headroom, left_scale);
            }
            if (right_moves || x == 0) {
                scale_operand(b, right_moves ? load_bytes(right + x) : vld1q_dup_s8(right),
                              right_zero, headroom, right_scale);
            }
            UNROLLED
            for (int i = 0; i < 4; i++) {
                sums[i] = scale_down(vmlaq_n_s32(a[i], b[i], sign), scale.multiplier, scale.shift);
            }
            store_bytes(output + x, to_bytes(sums, sums + 2, &grid),
                        pinf_min((uint32_t)(count - x), 16));
        }
    }
}

int pinf_binary_quantized_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_quantized_params *params = call->params;
    const pinf_binary_walk *walk = &params->walk;
    const bool adds =
        walk->function == PINF_ARITHMETIC_ADD || walk->function == PINF_ARITHMETIC_SUB;
    const bool shrinks = params->input_scales[0].shift <= 0 && params->input_scales[1].shift <= 0 &&
                         params->output_scale.shift <= 0;
    if (!adds || !shrinks || walk->type != PINF_ELEMENT_TYPE_INT8) {
        return pinf_binary_quantized_portable(call, window);
    }
    return pinf_each_tile(call, window, &walk->loops, walk->strides, add_tile);
}

static void flip_span(const pinf_span *span) {
    const uint8_t *input = span->input;
    uint8_t *output = span->output;
    const int8x16_t sign = vdupq_n_s8(INT8_MIN);
    size_t left = span->count;
    for (; left > 16; left -= 16, input += 16, output += 16) {
        store_bytes(output, veorq_s8(load_bytes(input), sign), 16);
    }
    store_bytes(output, veorq_s8(load_bytes(input), sign), (uint32_t)left);
}

int pinf_flip_sign_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, flip_span);
}
