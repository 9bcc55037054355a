/* The loops of channelwise.c, for each ISA to build with its own vectors or lines.
 * graph/ops/channelwise.py is the reference. Weights may be damaged, so arithmetic wraps. */
#ifndef PINF_CHANNELWISE_LOOPS_H
#define PINF_CHANNELWISE_LOOPS_H

#include "fixed_functions.h"

PINF_INLINE int32_t pinf_load_signed(const void *data, size_t index, uint32_t bytes) {
    return bytes == 1 ? ((const int8_t *)data)[index] : ((const int16_t *)data)[index];
}

PINF_INLINE void pinf_store_saturated(void *data, size_t index, uint32_t bytes, int32_t value) {
    if (bytes == 1) {
        ((int8_t *)data)[index] = (int8_t)pinf_clamp(value, INT8_MIN, INT8_MAX);
    } else {
        ((int16_t *)data)[index] = (int16_t)pinf_clamp(value, INT16_MIN, INT16_MAX);
    }
}

PINF_INLINE int32_t pinf_multiply_add(int32_t a, int32_t b, int32_t c) {
    return pinf_wrapping_add(pinf_wrapping_multiply(a, b), c);
}

/* One column's channels. */
typedef struct {
    const void *left, *right;
    void *output;
    const int32_t *weights;
    size_t length;
} pinf_channels;

/* The two sizes are constants where it is inlined: a sum's inputs, or a norm's input and output. */
typedef void pinf_channels_function(const void *params, pinf_channels line, uint32_t first_bytes,
                                    uint32_t second_bytes);

PINF_INLINE void pinf_sum_channels(const void *params, pinf_channels line, uint32_t left_bytes,
                                   uint32_t right_bytes) {
    const uint32_t shift = ((const pinf_channel_sum_params *)params)->shift;
    const int32_t *a = line.weights, *b = a + line.length, *offsets = b + line.length;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < line.length; i++) {
        int32_t sum = offsets[i];
        sum = pinf_multiply_add(pinf_load_signed(line.left, i, left_bytes), a[i], sum);
        sum = pinf_multiply_add(pinf_load_signed(line.right, i, right_bytes), b[i], sum);
        pinf_store_saturated(line.output, i, 2, sum >> shift);
    }
}

/* A normalized value is (x * factor + offset) >> 15, for x as it is stored. */
typedef struct {
    int32_t factor, offset;
} pinf_normalizer;

/* From the sums of a line's stored values and of their squares. */
pinf_normalizer pinf_normalizer_of(const pinf_channel_norm_params *norm, uint32_t length,
                                   int32_t sum, uint64_t squares);

PINF_INLINE void pinf_normalize_channels(const void *params, pinf_channels line,
                                         uint32_t input_bytes, uint32_t output_bytes) {
    const uint32_t shift = ((const pinf_channel_norm_params *)params)->shift;
    const int32_t *gains = line.weights, *offsets = gains + line.length;
    int32_t sum = 0;
    uint32_t low = 0, high = 0; /* halves of the squares, which keep the lanes at 32 bits */
    for (size_t i = 0; i < line.length; i++) {
        const int32_t value = pinf_load_signed(line.left, i, input_bytes);
        sum += value;
        low += (uint32_t)(value * value) & 0xFFFF;
        high += (uint32_t)(value * value) >> 16;
    }
    const pinf_normalizer by =
        pinf_normalizer_of(params, (uint32_t)line.length, sum, ((uint64_t)high << 16) + low);
    PINF_ELEMENTWISE
    for (size_t i = 0; i < line.length; i++) {
        int32_t value = pinf_load_signed(line.left, i, input_bytes);
        value = pinf_multiply_add(value, by.factor, by.offset) >> 15;
        value = pinf_multiply_add(value, gains[i], offsets[i]) >> shift;
        pinf_store_saturated(line.output, i, output_bytes, value);
    }
}

PINF_INLINE void *pinf_column(const pinf_call *call, uint32_t operand, uint32_t y, uint32_t x) {
    const pinf_operand *view = &call->operands[operand];
    return (uint8_t *)pinf_row(view, y) +
           (x ? (size_t)x * (view->row_bytes / call->op->columns) : 0);
}

PINF_INLINE int pinf_each_column(const pinf_call *call, const pinf_window *window,
                                 const uint8_t bytes[2], pinf_channels_function *function) {
    const uint32_t inputs = call->op->input_count;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        for (uint32_t x = 0; x < call->op->columns; x++) {
            const pinf_channels line = {
                pinf_column(call, 0, y, x), pinf_column(call, inputs - 1, y, x),
                pinf_column(call, inputs, y, x), (const void *)window->weights, call->op->channels};
            if (bytes[0] == 1 && bytes[1] == 1) {
                function(call->params, line, 1, 1);
            } else if (bytes[0] == 1) {
                function(call->params, line, 1, 2);
            } else if (bytes[1] == 1) {
                function(call->params, line, 2, 1);
            } else {
                function(call->params, line, 2, 2);
            }
        }
    }
    return PINF_OK;
}

#endif
