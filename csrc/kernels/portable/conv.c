/* Portable convolutions. They read every weight layout, one output value at a time. */
#include "../filter.h"

/* One output channel's part of a panel. */
typedef struct {
    const uint8_t *panel;
    uint32_t lane, lanes, group;
} channel_weights;

PINF_INLINE channel_weights weights_of(const pinf_call *call, const pinf_window *window,
                                       uint32_t channel) {
    const pinf_operator *op = call->op;
    size_t panel = (channel - window->channel_begin) / op->panel_channels;
    return (channel_weights){window->weights + panel * op->panel_bytes,
                             channel % op->panel_channels, op->panel_channels, op->depth_group};
}

PINF_INLINE size_t weight_index(const channel_weights *weights, uint32_t depth) {
    size_t groups_before = (size_t)(depth / weights->group) * weights->lanes + weights->lane;
    return groups_before * weights->group + depth % weights->group;
}

PINF_INLINE int32_t activation(const void *values, size_t index, uint32_t bytes) {
    return bytes == 1 ? ((const int8_t *)values)[index] : ((const int16_t *)values)[index];
}

PINF_INLINE const int8_t *integer_weights(const channel_weights *weights, uint32_t bytes) {
    uint32_t header = bytes == 1 ? PINF_CHANNEL_HEADER_BYTES : PINF_WIDE_CHANNEL_HEADER_BYTES;
    return (const int8_t *)weights->panel + weights->lanes * header;
}

/* Adds the bias, rescales and stores. */
PINF_INLINE void finish_integer(const pinf_integer_filter *filter, const channel_weights *weights,
                                int64_t sum, uint32_t bytes, void *row, size_t index) {
    const int32_t *words = (const void *)weights->panel;
    const int32_t *multiplier = words + bytes * weights->lanes + weights->lane;
    int32_t shift = multiplier[weights->lanes];
    int32_t value;
    if (bytes == 1) {
        int32_t biased = pinf_wrapping_add((int32_t)sum, words[weights->lane]);
        value = pinf_rescale(biased, *multiplier, shift);
    } else {
        uint64_t bias = ((const uint64_t *)(const void *)weights->panel)[weights->lane];
        value = pinf_rescale_wide((int64_t)((uint64_t)sum + bias), *multiplier, shift);
    }
    int32_t zero = filter->output_zero_point;
    value = pinf_clamp(value, filter->low - zero, filter->high - zero) + zero;
    if (bytes == 1) {
        ((int8_t *)row)[index] = (int8_t)value;
    } else {
        ((int16_t *)row)[index] = (int16_t)value;
    }
}

PINF_INLINE void finish_float(const pinf_float_filter *filter, float sum, void *row, size_t index) {
    sum = sum < filter->low ? filter->low : sum;
    ((float *)row)[index] = sum > filter->high ? filter->high : sum;
}

PINF_INLINE int64_t integer_dot(const pinf_integer_filter *filter, const channel_weights *weights,
                                const void *patch, uint32_t bytes) {
    const int8_t *next = integer_weights(weights, bytes) + weight_index(weights, 0);
    uint32_t depth = pinf_depth(&filter->geometry);
    uint64_t wide = 0;
    uint32_t narrow = 0;
    for (uint32_t k = 0; k < depth; next += weights->lanes * weights->group) {
        for (uint32_t i = 0; i < weights->group && k < depth; i++, k++) {
            int32_t product = activation(patch, k, bytes) * (next[i] - filter->weight_zero_point);
            wide += (uint64_t)(int64_t)product;
            narrow += (uint32_t)product;
        }
    }
    return bytes == 1 ? (int32_t)narrow : (int64_t)wide;
}

PINF_INLINE int32_t narrow_dot(const pinf_call *call, const channel_weights *weights,
                               const int8_t *patch) {
    const uint8_t *fields = (const uint8_t *)integer_weights(weights, 1);
    const uint8_t *next = fields + weight_index(weights, 0);
    uint32_t depth = pinf_depth(call->params), bits = call->op->weight_bits;
    int32_t sign = 1 << (bits - 1);
    uint32_t sum = 0;
    for (uint32_t k = 0; k < depth; next += weights->lanes * weights->group) {
        for (uint32_t shift = 0; shift < 8; shift += bits) {
            for (uint32_t i = 0; i < weights->group && k < depth; i++, k++) {
                int32_t field = (next[i] >> shift) & (2 * sign - 1);
                sum += (uint32_t)(patch[k] * ((field ^ sign) - sign));
            }
        }
    }
    const uint8_t *steps = fields + (size_t)weights->lanes * pinf_channel_bytes(call->op, depth);
    return (int32_t)(sum * steps[weights->lane]);
}

PINF_INLINE float float_dot(const pinf_geometry *geometry, const channel_weights *weights,
                            const float *patch) {
    const float *panel = (const void *)weights->panel;
    const float *next = panel + weights->lanes + weight_index(weights, 0);
    uint32_t depth = pinf_depth(geometry);
    float sum = panel[weights->lane];
    for (uint32_t k = 0; k < depth; next += weights->lanes * weights->group) {
        for (uint32_t i = 0; i < weights->group && k < depth; i++, k++) {
            sum += patch[k] * next[i];
        }
    }
    return sum;
}

/* A 1x1 window inside the input is its own patch. */
PINF_INLINE const void *patch_of(const pinf_call *call, const pinf_window *window, uint32_t bytes,
                                 uint32_t y, uint32_t x) {
    const pinf_geometry *geometry = call->params;
    const uint8_t *row = pinf_tap_row(&call->operands[0], geometry, y, 0);
    uint32_t column = pinf_tap_position(&geometry->columns, x, 0);
    if (pinf_taps(geometry) == 1 && row && column < geometry->input_columns) {
        return row + (size_t)column * geometry->input_channels * bytes;
    }
    int fill = bytes == 1 ? ((const pinf_integer_filter *)call->params)->input_zero_point : 0;
    pinf_gather_patch(&call->operands[0], geometry, bytes, y, x, fill, window->scratch);
    return window->scratch;
}

PINF_INLINE int convolve(const pinf_call *call, const pinf_window *window, uint32_t bytes) {
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        void *row = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            const void *patch = patch_of(call, window, bytes, y, x);
            for (uint32_t c = window->channel_begin; c < window->channel_end; c++) {
                channel_weights weights = weights_of(call, window, c);
                size_t index = (size_t)x * call->op->channels + c;
                if (bytes == sizeof(float)) {
                    finish_float(call->params, float_dot(call->params, &weights, patch), row,
                                 index);
                } else {
                    int64_t sum = bytes == 1 && call->op->weight_bits < 8
                                      ? narrow_dot(call, &weights, patch)
                                      : integer_dot(call->params, &weights, patch, bytes);
                    finish_integer(call->params, &weights, sum, bytes, row, index);
                }
            }
        }
    }
    return PINF_OK;
}

PINF_INLINE void depthwise_value(const pinf_call *call, const channel_weights *weights,
                                 uint32_t bytes, uint32_t y, uint32_t x, uint32_t channel) {
    const pinf_geometry *geometry = call->params;
    const pinf_integer_filter *filter = call->params;
    const float *floats = (const void *)weights->panel;
    uint32_t source = channel / (call->op->channels / geometry->input_channels);
    int64_t sum = 0;
    float real = bytes == sizeof(float) ? floats[weights->lane] : 0;
    for (uint32_t tap_y = 0, tap = 0; tap_y < geometry->rows.size; tap_y++) {
        const void *row = pinf_tap_row(&call->operands[0], geometry, y, tap_y);
        for (uint32_t tap_x = 0; tap_x < geometry->columns.size; tap_x++, tap++) {
            uint32_t column = pinf_tap_position(&geometry->columns, x, tap_x);
            bool inside = row && column < geometry->input_columns;
            size_t at = (size_t)column * geometry->input_channels + source;
            size_t index = weight_index(weights, tap);
            if (bytes == sizeof(float)) {
                real += inside ? ((const float *)row)[at] * floats[weights->lanes + index] : 0;
            } else {
                int32_t value = inside ? activation(row, at, bytes) : filter->input_zero_point;
                sum += value * (integer_weights(weights, bytes)[index] - filter->weight_zero_point);
            }
        }
    }
    void *output = pinf_row(&call->operands[1], y);
    size_t index = (size_t)x * call->op->channels + channel;
    if (bytes == sizeof(float)) {
        finish_float(call->params, real, output, index);
    } else {
        finish_integer(filter, weights, sum, bytes, output, index);
    }
}

PINF_INLINE int depthwise(const pinf_call *call, const pinf_window *window, uint32_t bytes) {
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        for (uint32_t c = window->channel_begin; c < window->channel_end; c++) {
            channel_weights weights = weights_of(call, window, c);
            for (uint32_t x = window->column_begin; x < window->column_end; x++) {
                depthwise_value(call, &weights, bytes, y, x, c);
            }
        }
    }
    return PINF_OK;
}

int pinf_conv_i8_portable(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, 1);
}

int pinf_conv_i16_portable(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, 2);
}

int pinf_conv_f32_portable(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, sizeof(float));
}

int pinf_depthwise_i8_portable(const pinf_call *call, const pinf_window *window) {
    return depthwise(call, window, 1);
}

int pinf_depthwise_i16_portable(const pinf_call *call, const pinf_window *window) {
    return depthwise(call, window, 2);
}

int pinf_depthwise_f32_portable(const pinf_call *call, const pinf_window *window) {
    return depthwise(call, window, sizeof(float));
}
