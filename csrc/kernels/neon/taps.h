/* Where the taps of a depthwise convolution lie, for a tile of neighbouring output pixels. Taps in
 * the padding point to a filler, so kernels treat them like any other. */
#ifndef PINF_NEON_TAPS_H
#define PINF_NEON_TAPS_H

#include "../filter.h"
#include "vectors.h"

/* Taller windows are left to the portable kernels. */
enum { MOST_TAP_ROWS = 128, FILLER_BYTES = 32 };

typedef struct {
    const pinf_operand *input;
    pinf_geometry geometry;
    size_t pixel_bytes, output_pixel_bytes;
    uint32_t inner_begin, inner_end; /* the outputs with no tap in the padding at either side */
    uint32_t y;
    const uint8_t *rows[MOST_TAP_ROWS]; /* NULL in the padding */
    uint8_t filler[FILLER_BYTES] __attribute__((aligned(8)));
} tap_map;

/* One row of taps of a tile. */
typedef struct {
    const uint8_t *base;
    uint32_t column, columns; /* the first pixel's next tap; the input's width, or 0 in padding */
    size_t tap_step, pixel_step;
} tap_row;

PINF_INLINE void open_map(tap_map *map, const pinf_call *call, uint32_t element_bytes, int fill) {
    map->input = &call->operands[0];
    map->geometry = *(const pinf_geometry *)call->params;
    map->pixel_bytes = (size_t)map->geometry.input_channels * element_bytes;
    map->output_pixel_bytes = (size_t)call->op->channels * element_bytes;
    const pinf_slide *across = &map->geometry.columns;
    const uint32_t reach = (across->size - 1u) * across->dilation + 1;
    const uint32_t padded = map->geometry.input_columns + across->before;
    map->inner_begin = (across->before + across->stride - 1u) / across->stride;
    map->inner_end = padded >= reach ? (padded - reach) / across->stride + 1 : 0;
    memset(map->filler, fill, FILLER_BYTES);
}

PINF_INLINE void enter_row(tap_map *map, uint32_t y) {
    map->y = y;
    for (uint32_t tap = 0; tap < map->geometry.rows.size; tap++) {
        map->rows[tap] = pinf_tap_row(map->input, &map->geometry, y, tap);
    }
}

PINF_INLINE bool is_inner(const tap_map *map, uint32_t x, uint32_t pixels) {
    return x >= map->inner_begin && x + pixels <= map->inner_end;
}

/* `offset` is that of the channels within a pixel. Only `inner` tiles may skip the bounds. */
PINF_INLINE tap_row taps_of(const tap_map *map, uint32_t tap_y, uint32_t x, size_t offset,
                            bool inner) {
    const pinf_slide *across = &map->geometry.columns;
    const uint8_t *row = map->rows[tap_y];
    const uint32_t column = pinf_tap_position(across, x, 0);
    if (!row) {
        return (tap_row){map->filler, 0, 0, 0, 0};
    }
    return (tap_row){row + offset + (inner ? column * map->pixel_bytes : 0), column,
                     map->geometry.input_columns, across->dilation * map->pixel_bytes,
                     across->stride * map->pixel_bytes};
}

PINF_INLINE const uint8_t *tap_of(const tap_map *map, const tap_row *taps, uint32_t pixel,
                                  bool inner) {
    if (inner) {
        return taps->base + pixel * taps->pixel_step;
    }
    const uint32_t column = taps->column + pixel * map->geometry.columns.stride;
    return column < taps->columns ? taps->base + column * map->pixel_bytes : map->filler;
}

PINF_INLINE void next_tap(const tap_map *map, tap_row *taps, bool inner) {
    if (inner) {
        taps->base += taps->tap_step;
    } else {
        taps->column += map->geometry.columns.dilation;
    }
}

#endif
