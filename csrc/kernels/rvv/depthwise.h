/* The loops around the int8 and float depthwise tiles.
 *
 * A tile is up to 4 pixels by 4 registers of channels, so that a load of weights serves four
 * multiplies. A row of padding is one vector, read with a step of 0. Pixels with padding at their
 * sides, and all pixels under a channel multiplier, are computed singly with each tap checked. */
#ifndef PINF_RVV_DEPTHWISE_H
#define PINF_RVV_DEPTHWISE_H

#include "lanes.h"

/* A band of rows stays in the cache while its channels are taken in turn. */
enum { TILE = 4, BAND_ROWS = 8, MAX_TAP_ROWS = 32 };

#define EACH_PIXEL(step) step(0) step(1) step(2) step(3)

typedef struct {
    const uint8_t *data;
    size_t column_bytes; /* 0 in the padding */
} tap_row;

/* One output row of some channels. */
typedef struct {
    uint8_t sources[MAX_LANES]; /* under a multiplier, the offset of each lane's input */
    tap_row rows[MAX_TAP_ROWS];
    pinf_geometry geometry;
    const void *params;
    uint8_t *output;
    size_t output_step;
    uint32_t lanes, pitch;
    pinf_range inside; /* the output columns with no padding at their sides */
    bool multiplied;
    output_grid grid; /* of int8 layers */
    float padding[MAX_LANES];
    joined_header header;
    joined_weights weights;
} stripe;

typedef enum { INSIDE, CHECKED, MULTIPLIED } tap_access;

typedef void join_function(stripe *work, const pinf_operator *op, const uint8_t *panel);
typedef void tile_function(const stripe *work, size_t x, int pixels, tap_access access);
typedef void row_function(const stripe *work, const pinf_window *window);

/* The input of a tap, for the first pixel of a tile. */
PINF_INLINE const uint8_t *tap_input(const stripe *work, const tap_row *row, uint32_t column,
                                     tap_access access) {
    if (access != INSIDE && column >= work->geometry.input_columns) {
        return (const uint8_t *)work->padding;
    }
    return row->data + column * row->column_bytes;
}

PINF_INLINE const uint8_t *next_input(const stripe *work, const tap_row *row, const uint8_t *input,
                                      uint32_t *column, tap_access access) {
    const uint32_t dilation = work->geometry.columns.dilation;
    *column += dilation;
    return access == INSIDE ? input + dilation * row->column_bytes
                            : tap_input(work, row, *column, access);
}

PINF_INLINE pinf_range inside_columns(const pinf_geometry *geometry, const pinf_window *window) {
    const pinf_slide *across = &geometry->columns;
    uint32_t padded = geometry->input_columns + across->before;
    uint32_t reach = (across->size - 1u) * across->dilation + 1;
    uint32_t end = padded < reach ? 0 : (padded - reach) / across->stride + 1;
    return (pinf_range){(across->before + across->stride - 1u) / across->stride,
                        pinf_min(end, window->column_end)};
}

PINF_INLINE void compute_row(const stripe *work, const pinf_window *window, tile_function *tile) {
    const pinf_range inside = work->inside;
    for (size_t x = window->column_begin; x < window->column_end;) {
        size_t span = x >= inside.begin && x < inside.end ? inside.end - x : 0;
        if (work->multiplied) {
            tile(work, x++, 1, MULTIPLIED);
        } else if (span >= TILE) {
            for (; x + TILE <= inside.end; x += TILE) {
                tile(work, x, TILE, INSIDE);
            }
        } else if (span >= 2) {
            tile(work, x, 2, INSIDE);
            x += 2;
        } else {
            tile(work, x++, 1, CHECKED);
        }
    }
}

PINF_INLINE void enter_row(stripe *work, const pinf_call *call, uint32_t y, size_t input_offset,
                           size_t pixel_bytes) {
    for (uint32_t tap = 0; tap < work->geometry.rows.size; tap++) {
        const uint8_t *row = pinf_tap_row(&call->operands[0], &work->geometry, y, tap);
        work->rows[tap] = row ? (tap_row){row + input_offset, pixel_bytes}
                              : (tap_row){(const uint8_t *)work->padding, 0};
    }
}

PINF_INLINE bool fits_stripe(const pinf_geometry *geometry) {
    return geometry->rows.size <= MAX_TAP_ROWS &&
           pinf_taps(geometry) <= JOINED_WEIGHTS / most_lanes();
}

PINF_INLINE int filter_channels(const pinf_call *call, const pinf_window *window, size_t bytes,
                                int fill, join_function *join, row_function *row) {
    const pinf_operator *op = call->op;
    stripe work;
    work.params = call->params;
    work.geometry = *(const pinf_geometry *)call->params;
    work.output_step = op->channels * bytes;
    memset(work.padding, fill, sizeof work.padding);
    work.inside = inside_columns(&work.geometry, window);
    const uint32_t multiplier = op->channels / work.geometry.input_channels;
    work.multiplied = multiplier > 1;
    for (uint32_t band = window->row_begin; band < window->row_end; band += BAND_ROWS) {
        const uint8_t *panel = window->weights;
        for (uint32_t c = window->channel_begin; c < window->channel_end; c += work.lanes) {
            work.lanes = pinf_min(window->channel_end - c, most_lanes());
            work.pitch = pinf_round_up(work.lanes, op->panel_channels);
            join(&work, op, panel);
            panel += (size_t)work.pitch / op->panel_channels * op->panel_bytes;
            for (uint32_t lane = 0; multiplier > 1 && lane < work.lanes; lane++) {
                work.sources[lane] = (uint8_t)((c % multiplier + lane) / multiplier * bytes);
            }
            for (uint32_t y = band; y < pinf_min(band + BAND_ROWS, window->row_end); y++) {
                enter_row(&work, call, y, c / multiplier * bytes,
                          work.geometry.input_channels * bytes);
                work.output = (uint8_t *)pinf_row(&call->operands[1], y) + c * bytes;
                row(&work, window);
            }
        }
    }
    return PINF_OK;
}

#endif
