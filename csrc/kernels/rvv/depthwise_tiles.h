/* The depthwise tiles, for one element type; depthwise.h describes them. The including file defines
 *   the types weight_type, value_vector and sum_vector;
 *   load_bias, load_weights, load, MULTIPLY_ADD and finish;
 *   TILE_3X3, the pixels whose sums fit in registers beside a row of three weights;
 *   UNROLLED_ROWS, 1 where unrolling would let the compiler load so far ahead that it spills. */

#define BEGIN(i) sum_vector sum##i = load_bias(work, vl);
#define ADD(i)                                                                                     \
    if (i < pixels) {                                                                              \
        sum##i = MULTIPLY_ADD(sum##i, weight, load(work, from + i * step, access, vl), vl);        \
    }

PINF_INLINE void tile(const stripe *work, size_t x, int pixels, tap_access access) {
    const pinf_slide across = work->geometry.columns;
    const size_t vl = work->lanes;
    const weight_type *weights = (const void *)&work->weights;
    const uint32_t first = pinf_tap_position(&across, (uint32_t)x, 0);
    EACH_PIXEL(BEGIN)
    for (const tap_row *row = work->rows; row < work->rows + work->geometry.rows.size; row++) {
        const size_t step = across.stride * row->column_bytes;
        const uint8_t *from = tap_input(work, row, first, access);
        for (uint32_t left = across.size, column = first; left; left--, weights += work->pitch) {
            value_vector weight = load_weights(weights, vl);
            EACH_PIXEL(ADD)
            from = next_input(work, row, from, &column, access);
        }
    }
    finish(work, x, pixels, sum0, sum1, sum2, sum3);
}

#define ADD_IF_TAP(i)                                                                              \
    if (i < pixels && column == i * stride) {                                                      \
        sum##i = MULTIPLY_ADD(sum##i, left, value, vl);                                            \
    } else if (i < pixels && column == i * stride + 1) {                                           \
        sum##i = MULTIPLY_ADD(sum##i, middle, value, vl);                                          \
    } else if (i < pixels && column == i * stride + 2) {                                           \
        sum##i = MULTIPLY_ADD(sum##i, right, value, vl);                                           \
    }

/* Each input is widened once, for all the pixels that it reaches. Only the tile's first and last
 * columns can be padding. */
PINF_INLINE void tile_3x3(const stripe *work, size_t x, int pixels, int stride) {
    const size_t vl = work->lanes, pitch = work->pitch;
    const int last = (pixels - 1) * stride + 2;
    const size_t first = x * (size_t)stride - work->geometry.columns.before;
    const bool pads_first = first >= work->geometry.input_columns;
    const bool pads_last = first + (size_t)last >= work->geometry.input_columns;
    const weight_type *weights = (const void *)&work->weights;
    EACH_PIXEL(BEGIN)
#pragma GCC unroll UNROLLED_ROWS
    for (int tap = 0; tap < 3; tap++, weights += 3 * pitch) {
        const tap_row row = work->rows[tap];
        const value_vector left = load_weights(weights, vl);
        const value_vector middle = load_weights(weights + pitch, vl);
        const value_vector right = load_weights(weights + 2 * pitch, vl);
        uintptr_t from = (uintptr_t)row.data + first * row.column_bytes;
#pragma GCC unroll 9
        for (int column = 0; column <= last; column++, from += row.column_bytes) {
            bool is_padding = column == 0 ? pads_first : column == last && pads_last;
            const void *input = is_padding ? work->padding : (const void *)from;
            const value_vector value = load(work, input, INSIDE, vl);
            EACH_PIXEL(ADD_IF_TAP)
        }
    }
    finish(work, x, pixels, sum0, sum1, sum2, sum3);
}

PINF_INLINE void row_3x3_at(const stripe *work, const pinf_window *window, int stride) {
    size_t x = window->column_begin;
    const size_t end = window->column_end;
    for (; x + TILE_3X3 <= end; x += TILE_3X3) {
        tile_3x3(work, x, TILE_3X3, stride);
    }
    if (TILE_3X3 > 3 && end - x == 3) {
        tile_3x3(work, x, 3, stride);
    } else if (end - x == 2) {
        tile_3x3(work, x, 2, stride);
    } else if (end - x == 1) {
        tile_3x3(work, x, 1, stride);
    }
}

PINF_INLINE void row_3x3(const stripe *work, const pinf_window *window) {
    if (work->geometry.columns.stride == 1) {
        row_3x3_at(work, window, 1);
    } else {
        row_3x3_at(work, window, 2);
    }
}

PINF_INLINE void any_row(const stripe *work, const pinf_window *window) {
    compute_row(work, window, tile);
}
