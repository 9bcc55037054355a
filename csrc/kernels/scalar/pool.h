/* Pooling: a pixel's window is found once, and then swept for four channels at a time. */
#ifndef PINF_SCALAR_POOL_H
#define PINF_SCALAR_POOL_H

#include "../filter.h"

/* The taps of one output that lie inside the input. Rows are walked through the ring. */
typedef struct {
    const int8_t *first;
    const int8_t *ring_end;
    size_t ring_bytes, row_step;
    size_t column_step, run_bytes;
    uint32_t rows, taps;
} pinf_pool_window;

PINF_INLINE const int8_t *pinf_next_pool_row(const pinf_pool_window *taps, const int8_t *row) {
    row += taps->row_step;
    return row >= taps->ring_end ? row - taps->ring_bytes : row;
}

/* Pools channels [begin, end) of a window that has at least one tap. */
typedef void pinf_pool_pixel(const pinf_pool_window *taps, const pinf_integer_pool *pool,
                             uint32_t begin, uint32_t end, int8_t *output);

PINF_INLINE int32_t pinf_pool_take(int32_t total, int32_t value, bool greatest) {
    return !greatest ? pinf_wrapping_add(total, value) : value > total ? value : total;
}

PINF_INLINE void pinf_pool_channels(const pinf_pool_window *taps, const pinf_integer_pool *pool,
                                    uint32_t begin, uint32_t end, int8_t *output, bool greatest) {
    const int32_t start = greatest ? INT8_MIN : 0, low = pool->low, high = pool->high;
    for (uint32_t c = begin; c < end; c += 4) {
        int32_t totals[4] = {start, start, start, start};
        const int8_t *row = taps->first;
        for (uint32_t left = taps->rows; left; left--, row = pinf_next_pool_row(taps, row)) {
            const int8_t *pixel = row + c, *last = pixel + taps->run_bytes;
            do {
                totals[0] = pinf_pool_take(totals[0], pixel[0], greatest);
                totals[1] = pinf_pool_take(totals[1], pixel[1], greatest);
                totals[2] = pinf_pool_take(totals[2], pixel[2], greatest);
                totals[3] = pinf_pool_take(totals[3], pixel[3], greatest);
                pixel += taps->column_step;
            } while (pixel != last);
        }
#pragma GCC unroll 4
        for (uint32_t i = 0; i < 4; i++) {
            if (c + i < end) {
                int32_t value =
                    greatest ? totals[i] : pinf_rounding_divide(totals[i], (int32_t)taps->taps);
                output[c + i] = (int8_t)pinf_clamp(value, low, high);
            }
        }
    }
}

static inline void pinf_max_pixel(const pinf_pool_window *taps, const pinf_integer_pool *pool,
                                  uint32_t begin, uint32_t end, int8_t *output) {
    pinf_pool_channels(taps, pool, begin, end, output, true);
}

static inline void pinf_average_pixel(const pinf_pool_window *taps, const pinf_integer_pool *pool,
                                      uint32_t begin, uint32_t end, int8_t *output) {
    pinf_pool_channels(taps, pool, begin, end, output, false);
}

PINF_INLINE int pinf_scalar_pool(const pinf_call *call, const pinf_window *window,
                                 pinf_pool_pixel *pool_pixel) {
    const pinf_integer_pool *pool = call->params;
    const pinf_geometry *geometry = &pool->geometry;
    const pinf_operand *input = &call->operands[0];
    const size_t channels = geometry->input_channels;
    const uint32_t begin = window->channel_begin, end = window->channel_end;
    pinf_pool_window taps;
    taps.ring_bytes = (size_t)input->ring_rows * input->row_bytes;
    taps.ring_end = (const int8_t *)input->data + taps.ring_bytes;
    taps.row_step = (size_t)pinf_ring_index(input, geometry->rows.dilation) * input->row_bytes;
    taps.column_step = pinf_min(geometry->columns.dilation, geometry->input_columns) * channels;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        pinf_range rows = pinf_inside_taps(&geometry->rows, y, input->rows);
        const int8_t *row = pinf_row(input, pinf_tap_position(&geometry->rows, y, rows.begin));
        int8_t *output = pinf_row(&call->operands[1], y);
        taps.rows = rows.end - rows.begin;
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            pinf_range inside = pinf_inside_taps(&geometry->columns, x, geometry->input_columns);
            int8_t *pixel = output + x * channels;
            taps.taps = taps.rows * (inside.end - inside.begin);
            if (!taps.taps) {
                memset(pixel + begin, pinf_clamp(0, pool->low, pool->high), end - begin);
                continue;
            }
            taps.first = row + pinf_tap_position(&geometry->columns, x, inside.begin) * channels;
            taps.run_bytes = (inside.end - inside.begin) * taps.column_step;
            pool_pixel(&taps, pool, begin, end, pixel);
        }
    }
    return PINF_OK;
}

#endif
