/* Walking a convolution's output pixels and gathering their patches, for application processors.
 * Copies are whole vectors: they may write PINF_PATCH_SLACK bytes past a patch. */
#ifndef PINF_PATCHES_H
#define PINF_PATCHES_H

#include "filter.h"
#include "overread.h"

enum { PINF_PATCH_SLACK = 32, PINF_CURSOR_ROWS = 8 };

/* The next output pixel of a window, with the rows that it reads and writes. */
typedef struct {
    const pinf_call *call;
    const pinf_window *window;
    pinf_geometry geometry;
    size_t pixel_bytes, input_step, output_pixel_bytes;
    uint32_t span_begin, span_end; /* the window's columns that need no padding at their sides */
    uint32_t element_bytes, x, y;
    uint8_t *output;
    const uint8_t *rows[PINF_CURSOR_ROWS]; /* the first rows of taps; NULL in the padding */
} pinf_cursor;

PINF_INLINE void pinf_cursor_enter_row(pinf_cursor *cursor, uint32_t y) {
    const pinf_window *window = cursor->window;
    cursor->x = window->column_begin;
    cursor->y = y;
    cursor->output = (uint8_t *)pinf_row(&cursor->call->operands[1], y) +
                     cursor->x * cursor->output_pixel_bytes +
                     (size_t)window->channel_begin * cursor->element_bytes;
    for (uint32_t tap = 0; tap < pinf_min(cursor->geometry.rows.size, PINF_CURSOR_ROWS); tap++) {
        cursor->rows[tap] = pinf_tap_row(&cursor->call->operands[0], &cursor->geometry, y, tap);
    }
}

PINF_INLINE void pinf_cursor_find_span(pinf_cursor *cursor) {
    const pinf_geometry *geometry = &cursor->geometry;
    const pinf_slide *across = &geometry->columns;
    uint32_t padded = geometry->input_columns + across->before;
    bool has_runs = (across->dilation == 1 || across->size == 1) && padded >= across->size &&
                    geometry->rows.size <= PINF_CURSOR_ROWS;
    cursor->span_begin = (across->before + across->stride - 1u) / across->stride;
    cursor->span_end = has_runs ? pinf_min((padded - across->size) / across->stride + 1,
                                           cursor->window->column_end)
                                : 0;
    cursor->input_step = across->stride * cursor->pixel_bytes;
}

/* Gives the number of pixels in the window. */
PINF_INLINE size_t pinf_cursor_start(pinf_cursor *cursor, const pinf_call *call,
                                     const pinf_window *window, uint32_t element_bytes) {
    cursor->call = call;
    cursor->window = window;
    cursor->geometry = *(const pinf_geometry *)call->params;
    cursor->element_bytes = element_bytes;
    cursor->pixel_bytes = (size_t)cursor->geometry.input_channels * element_bytes;
    cursor->output_pixel_bytes = (size_t)call->op->channels * element_bytes;
    cursor->rows[0] = NULL;
    pinf_cursor_find_span(cursor);
    pinf_cursor_enter_row(cursor, window->row_begin);
    return (size_t)(window->row_end - window->row_begin) *
           (window->column_end - window->column_begin);
}

/* Moves on by `pixels`, which do not go past the end of the row. */
PINF_INLINE void pinf_cursor_skip(pinf_cursor *cursor, uint32_t pixels) {
    cursor->output += pixels * cursor->output_pixel_bytes;
    cursor->x += pixels;
    if (cursor->x == cursor->window->column_end) {
        pinf_cursor_enter_row(cursor, cursor->y + 1);
    }
}

PINF_INLINE void pinf_cursor_advance(pinf_cursor *cursor) {
    pinf_cursor_skip(cursor, 1);
}

/* The input column of the first tap; negative in the padding. */
PINF_INLINE int32_t pinf_cursor_column(const pinf_cursor *cursor) {
    return (int32_t)pinf_tap_position(&cursor->geometry.columns, cursor->x, 0);
}

/* How many pixels from here on, `limit` at most, have each row of taps as one run of the input,
 * with no padding to its left or right. Their runs are input_step bytes apart. */
PINF_INLINE uint32_t pinf_cursor_span(const pinf_cursor *cursor, uint32_t limit) {
    bool inside = cursor->x >= cursor->span_begin && cursor->x < cursor->span_end;
    return inside ? pinf_min(cursor->span_end - cursor->x, limit) : 0;
}

PINF_INLINE bool pinf_cursor_has_runs(const pinf_cursor *cursor) {
    return pinf_cursor_span(cursor, 1);
}

PINF_INLINE void pinf_copy_vector(uint8_t *to, const uint8_t *from, ptrdiff_t used) {
    uint8_t spare[16];
    memcpy(to, pinf_overread(from, used, spare), 16);
}

PINF_INLINE uint8_t *pinf_copy_vectors(uint8_t *to, const uint8_t *from, size_t bytes) {
    size_t done = 0;
    do {
        pinf_copy_vector(to + done, from + done, (ptrdiff_t)(bytes - done));
        pinf_copy_vector(to + done + 16, from + done + 16, (ptrdiff_t)(bytes - done) - 16);
        done += PINF_PATCH_SLACK;
    } while (done < bytes);
    return to + bytes;
}

PINF_INLINE uint8_t *pinf_fill_vectors(uint8_t *to, const uint8_t filler[16], size_t bytes) {
    for (size_t done = 0; done < bytes; done += 16) {
        memcpy(to + done, filler, 16);
    }
    return to + bytes;
}

PINF_INLINE const uint8_t *pinf_cursor_row(const pinf_cursor *cursor, uint32_t tap) {
    return tap < PINF_CURSOR_ROWS
               ? cursor->rows[tap]
               : pinf_tap_row(&cursor->call->operands[0], &cursor->geometry, cursor->y, tap);
}

PINF_INLINE void pinf_cursor_gather_dilated(const pinf_cursor *cursor, const uint8_t filler[16],
                                            uint8_t *patch) {
    const pinf_geometry *geometry = &cursor->geometry;
    const size_t pixel_bytes = cursor->pixel_bytes;
    for (uint32_t tap_y = 0; tap_y < geometry->rows.size; tap_y++) {
        const uint8_t *row = pinf_cursor_row(cursor, tap_y);
        for (uint32_t tap_x = 0; tap_x < geometry->columns.size; tap_x++) {
            uint32_t column = pinf_tap_position(&geometry->columns, cursor->x, tap_x);
            patch = row && column < geometry->input_columns
                        ? pinf_copy_vectors(patch, row + column * pixel_bytes, pixel_bytes)
                        : pinf_fill_vectors(patch, filler, pixel_bytes);
        }
    }
}

/* `filler` is 16 bytes of padding. A row of taps is padding, one run of the input, and padding. */
PINF_INLINE void pinf_cursor_gather(const pinf_cursor *cursor, const uint8_t filler[16],
                                    uint8_t *patch) {
    const pinf_slide *across = &cursor->geometry.columns;
    if (across->dilation > 1) {
        pinf_cursor_gather_dilated(cursor, filler, patch);
        return;
    }
    const pinf_range taps = pinf_inside_taps(across, cursor->x, cursor->geometry.input_columns);
    const size_t pixel_bytes = cursor->pixel_bytes, before = taps.begin * pixel_bytes,
                 run = (taps.end - taps.begin) * pixel_bytes,
                 after = (across->size - taps.end) * pixel_bytes,
                 offset = pinf_tap_position(across, cursor->x, taps.begin) * pixel_bytes;
    const uint32_t rows = cursor->geometry.rows.size;
    for (uint32_t tap = 0; tap < rows; tap++) {
        const uint8_t *row = pinf_cursor_row(cursor, tap);
        if (row && run) {
            patch = pinf_fill_vectors(patch, filler, before);
            patch = pinf_copy_vectors(patch, row + offset, run);
            patch = pinf_fill_vectors(patch, filler, after);
        } else {
            patch = pinf_fill_vectors(patch, filler, before + run + after);
        }
    }
}

/* Gathers the patches of a span, `apart` bytes from one another. They need PINF_PATCH_SLACK
 * between them, since rows of taps are the outer loop. */
PINF_INLINE void pinf_cursor_gather_span(const pinf_cursor *cursor, uint32_t pixels,
                                         const uint8_t filler[16], uint8_t *patches, size_t apart) {
    const size_t run = cursor->geometry.columns.size * cursor->pixel_bytes,
                 step = cursor->input_step;
    const size_t offset = (size_t)pinf_cursor_column(cursor) * cursor->pixel_bytes;
    const uint32_t rows = cursor->geometry.rows.size;
    for (uint32_t tap = 0; tap < rows; tap++, patches += run) {
        const uint8_t *row = cursor->rows[tap];
        if (!row) {
            for (uint32_t i = 0; i < pixels; i++) {
                pinf_fill_vectors(patches + i * apart, filler, run);
            }
            continue;
        }
        for (size_t done = 0; done < run; done += 16) {
            for (uint32_t i = 0; i < pixels; i++) {
                pinf_copy_vector(patches + done + i * apart, row + offset + done + i * step,
                                 (ptrdiff_t)(run - done));
            }
        }
    }
}

/* As PINF_POINTWISE: every pixel has a single tap, inside the input. */
PINF_INLINE bool pinf_is_pointwise(const pinf_call *call) {
    const pinf_geometry *geometry = call->params;
    return pinf_taps(geometry) == 1 && geometry->rows.before == 0 &&
           geometry->columns.before == 0 &&
           (call->op->rows - 1) * geometry->rows.stride < call->operands[0].rows &&
           (call->op->columns - 1) * geometry->columns.stride < geometry->input_columns;
}

/* The pixel of a 1x1 window, or NULL if the window is larger or lies in the padding. */
PINF_INLINE const uint8_t *pinf_cursor_single_tap(const pinf_cursor *cursor) {
    uint32_t column = (uint32_t)pinf_cursor_column(cursor);
    bool inside = cursor->rows[0] && column < cursor->geometry.input_columns;
    return inside && pinf_taps(&cursor->geometry) == 1
               ? cursor->rows[0] + column * cursor->pixel_bytes
               : NULL;
}

#endif
