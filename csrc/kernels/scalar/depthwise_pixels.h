/* Depthwise convolution of an output one or two pixels wide, as along time in an audio model.
 *
 * So short a row would not repay copying its input. Instead, each pixel lists the addresses of its
 * taps, and every panel reads the input through that list. Scratch holds the list, then a pixel of
 * zero points for the taps in the padding. Panels are 4 lanes by 1. */
#ifndef PINF_SCALAR_DEPTHWISE_PIXELS_H
#define PINF_SCALAR_DEPTHWISE_PIXELS_H

#include "../filter.h"

typedef struct {
    const int8_t **begin, **end;
} pinf_taps_table;

/* Computes a pixel's four channels from `channel` on, or `lanes` of them if that is less. */
typedef void pinf_filter_pixel(const pinf_integer_filter *filter, const pinf_taps_table *taps,
                               const int32_t *panel, uint32_t channel, uint32_t lanes,
                               int8_t *output);

PINF_INLINE bool pinf_suits_pixels(const pinf_call *call) {
    const pinf_integer_filter *filter = call->params;
    const pinf_operator *op = call->op;
    size_t list_bytes = pinf_taps(&filter->geometry) * sizeof(int8_t *);
    return op->columns <= 2 && op->channels == filter->geometry.input_channels &&
           !filter->weight_zero_point && op->scratch_bytes >= list_bytes + op->channels;
}

PINF_INLINE void pinf_list_taps(const pinf_call *call, uint32_t y, uint32_t x,
                                const int8_t *padding, const int8_t **list) {
    const pinf_geometry *geometry = call->params;
    for (uint32_t tap_y = 0; tap_y < geometry->rows.size; tap_y++) {
        const int8_t *row = (const int8_t *)pinf_tap_row(call->operands, geometry, y, tap_y);
        for (uint32_t tap_x = 0; tap_x < geometry->columns.size; tap_x++) {
            uint32_t column = pinf_tap_position(&geometry->columns, x, tap_x);
            bool inside = row && column < geometry->input_columns;
            *list++ = inside ? row + column * geometry->input_channels : padding;
        }
    }
}

PINF_INLINE void pinf_walk_pixels(const pinf_call *call, const pinf_window *window,
                                  pinf_filter_pixel *filter_pixel) {
    const pinf_integer_filter *filter = call->params;
    const int8_t **list = (void *)window->scratch;
    const pinf_taps_table taps = {list, list + pinf_taps(&filter->geometry)};
    const uint32_t end = window->channel_end, panel_words = call->op->panel_bytes / 4;
    int8_t *padding = (int8_t *)taps.end;
    memset(padding, filter->input_zero_point, call->op->channels);
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            int8_t *output = (int8_t *)pinf_row(&call->operands[1], y) + x * call->op->channels;
            const int32_t *panel = (const void *)window->weights;
            pinf_list_taps(call, y, x, padding, list);
            for (uint32_t c = window->channel_begin; c < end; c += 4, panel += panel_words) {
                filter_pixel(filter, &taps, panel, c, end - c, output + c);
            }
        }
    }
}

#endif
