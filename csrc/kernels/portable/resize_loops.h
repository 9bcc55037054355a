/* Bilinear resizing, inline so that an ISA can build it wider. */
#ifndef PINF_RESIZE_LOOPS_H
#define PINF_RESIZE_LOOPS_H

#include "../elements.h"

enum { PINF_BLEND_CHANNELS = 16 };

typedef struct {
    uint32_t index;
    union {
        float real;
        int32_t fixed;
    } weight;
} pinf_tap;

/* An output pixel, with the input pixels around it. */
typedef struct {
    const void *top_left, *top_right, *bottom_left, *bottom_right;
    const pinf_tap *rows, *columns;
    void *output;
} pinf_corners;

PINF_INLINE bool pinf_is_bilinear(const pinf_resampling *resampling) {
    return resampling->row_taps == 2 && resampling->column_taps == 2;
}

PINF_INLINE bool pinf_is_bilinear_i8(const pinf_resize_integer_params *resize) {
    return resize->type == PINF_ELEMENT_TYPE_INT8 && resize->weight_bits == 10 &&
           pinf_is_bilinear(&resize->resampling);
}

PINF_INLINE void pinf_blend_floats(const pinf_corners *pixel, size_t first, size_t count) {
    const float *top_left = pixel->top_left, *top_right = pixel->top_right;
    const float *bottom_left = pixel->bottom_left, *bottom_right = pixel->bottom_right;
    const float top = pixel->rows[0].weight.real, bottom = pixel->rows[1].weight.real;
    const float left = pixel->columns[0].weight.real, right = pixel->columns[1].weight.real;
    float *output = pixel->output;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < count; i++) {
        const size_t c = first + i;
        output[c] = top * (left * top_left[c] + right * top_right[c]) +
                    bottom * (left * bottom_left[c] + right * bottom_right[c]);
    }
}

/* With 10-bit weights that add up to one, sums fit 32 bits and nothing saturates. */
PINF_INLINE void pinf_blend_bytes(const pinf_corners *pixel, size_t first, size_t count) {
    const int8_t *top_left = pixel->top_left, *top_right = pixel->top_right;
    const int8_t *bottom_left = pixel->bottom_left, *bottom_right = pixel->bottom_right;
    const uint32_t bottom = (uint32_t)pixel->rows[1].weight.fixed;
    const int16_t right = (int16_t)pixel->columns[1].weight.fixed;
    int8_t *output = pixel->output;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < count; i++) {
        const size_t c = first + i;
        const int32_t upper = top_left[c] * 1024 + (int16_t)(top_right[c] - top_left[c]) * right;
        const int32_t lower =
            bottom_left[c] * 1024 + (int16_t)(bottom_right[c] - bottom_left[c]) * right;
        const uint32_t sum = (uint32_t)upper * 1024 + (uint32_t)(lower - upper) * bottom;
        output[c] = (int8_t)((sum + (1u << 19) - (sum >> 31)) >> 20);
    }
}

/* Bytes go in whole vectors, of which the last overlaps the one before. */
PINF_INLINE void pinf_blend(const pinf_corners *pixel, size_t channels, size_t element_bytes) {
    if (element_bytes == sizeof(float)) {
        pinf_blend_floats(pixel, 0, channels);
    } else if (channels < PINF_BLEND_CHANNELS) {
        pinf_blend_bytes(pixel, 0, channels);
    } else {
        const size_t last = channels - PINF_BLEND_CHANNELS;
        for (size_t first = 0; first < channels; first += PINF_BLEND_CHANNELS) {
            pinf_blend_bytes(pixel, first < last ? first : last, PINF_BLEND_CHANNELS);
        }
    }
}

PINF_INLINE int pinf_bilinear(const pinf_call *call, const pinf_window *window,
                              size_t element_bytes) {
    const uint32_t last = ((const pinf_resampling *)call->params)->input_columns - 1;
    const size_t channels = call->op->channels, bytes = channels * element_bytes;
    const pinf_tap *row_taps = (const void *)window->weights;
    const pinf_tap *column_taps = row_taps + 2 * (size_t)call->op->rows;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const pinf_tap *rows = row_taps + 2 * (size_t)y;
        const uint8_t *top = pinf_row(&call->operands[0], rows[0].index);
        const uint8_t *bottom = pinf_row(&call->operands[0], rows[1].index);
        uint8_t *output = pinf_row(&call->operands[1], y);
        for (size_t x = window->column_begin, end = window->column_end; x < end; x++) {
            const pinf_tap *columns = column_taps + 2 * x;
            const size_t left = pinf_min(columns[0].index, last) * bytes;
            const size_t right = pinf_min(columns[1].index, last) * bytes;
            const pinf_corners pixel = {top + left, top + right, bottom + left,     bottom + right,
                                        rows,       columns,     output + x * bytes};
            pinf_blend(&pixel, channels, element_bytes);
        }
    }
    return PINF_OK;
}

#endif
