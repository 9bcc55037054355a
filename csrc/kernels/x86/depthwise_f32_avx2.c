/* Float depthwise convolution in tiles of 4 pixels by 8 channels, with channels as the inner loop
 * so that every cache line is used whole.
 *
 * For the usual widths and strides, a row of taps loads each of the tile's input columns once and
 * uses it for every output that reads it. Padding is skipped, never read. A 3x3 window slides
 * instead. */
#include "depthwise_f32_3x3.h"

enum { TILE = 4, MOST_ROWS = 16 };

/* The rows of taps of one output row that lie inside the input. */
typedef struct {
    const float *rows[MOST_ROWS];
    uint32_t first_tap[MOST_ROWS];
    uint32_t count;
} tap_rows;

/* `size` and `stride` are constants here; bit j of `inside` says that the tile's column j exists.
 */
PINF_INLINE void add_row(__m256 sums[TILE], const float *input, ptrdiff_t first, ptrdiff_t step,
                         const float *weights, int size, int stride, uint32_t inside) {
#pragma GCC unroll 16
    for (int column = 0; column < (TILE - 1) * stride + size; column++) {
        if (inside >> column & 1) {
            __m256 values = _mm256_loadu_ps(input + (first + column * step));
#pragma GCC unroll 4
            for (int i = 0; i < TILE; i++) {
                int tap = column - i * stride;
                if (tap >= 0 && tap < size) {
                    sums[i] = _mm256_fmadd_ps(values, _mm256_loadu_ps(weights + 8 * tap), sums[i]);
                }
            }
        }
    }
}

PINF_INLINE void add_any_row(__m256 sums[TILE], const pinf_geometry *geometry, const float *input,
                             uint32_t x, const float *weights) {
    for (uint32_t tap = 0; tap < geometry->columns.size; tap++) {
#pragma GCC unroll 4
        for (uint32_t i = 0; i < TILE; i++) {
            size_t column = pinf_tap_position(&geometry->columns, x + i, tap);
            if (column < geometry->input_columns) {
                __m256 values = _mm256_loadu_ps(input + column * geometry->input_channels);
                sums[i] = _mm256_fmadd_ps(values, _mm256_loadu_ps(weights + 8 * tap), sums[i]);
            }
        }
    }
}

/* A `size` of 0 takes any window. */
PINF_INLINE void run_tile(const pinf_call *call, const pinf_window *window, const tap_rows *taps,
                          uint32_t x, float *output, int size, int stride, uint32_t inside) {
    const pinf_float_filter *filter = call->params;
    const __m256 low = _mm256_set1_ps(filter->low), high = _mm256_set1_ps(filter->high);
    const ptrdiff_t step = call->op->channels, apart = call->op->panel_bytes / sizeof(float);
    const ptrdiff_t first = (int32_t)pinf_tap_position(&filter->geometry.columns, x, 0) * step;
    const uint32_t pixels = window->column_end - x, end = window->channel_end, rows = taps->count;
    const float *panel = (const void *)window->weights;
    for (uint32_t channel = window->channel_begin; channel < end; channel += 8, panel += apart) {
        __m256 bias = _mm256_loadu_ps(panel), sums[TILE] = {bias, bias, bias, bias};
        for (uint32_t row = 0; row < rows; row++) {
            const float *weights = panel + 8 + 8 * (size_t)taps->first_tap[row];
            if (size) {
                add_row(sums, taps->rows[row] + channel, first, step, weights, size, stride,
                        inside);
            } else {
                add_any_row(sums, &filter->geometry, taps->rows[row] + channel, x, weights);
            }
        }
#pragma GCC unroll 4
        for (uint32_t i = 0; i < TILE; i++) {
            if (i < pixels) {
                store_clamped(output + (x + i) * step + channel, sums[i], low, high, end - channel);
            }
        }
    }
}

PINF_INLINE uint32_t inside_columns(const pinf_geometry *geometry, uint32_t x, uint32_t span) {
    int64_t first = (int32_t)pinf_tap_position(&geometry->columns, x, 0);
    int64_t begin = first < 0 ? -first : 0, end = geometry->input_columns - first;
    end = end < span ? end : span;
    return begin < end ? (1u << end) - (1u << begin) : 0;
}

PINF_INLINE void run(const pinf_call *call, const pinf_window *window, int size, int stride) {
    const pinf_geometry *geometry = call->params;
    const uint32_t span = (uint32_t)((TILE - 1) * stride + size), all = (1u << span) - 1;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        tap_rows taps;
        taps.count = 0;
        for (uint32_t tap = 0; tap < geometry->rows.size; tap++) {
            taps.rows[taps.count] =
                (const void *)pinf_tap_row(&call->operands[0], geometry, y, tap);
            taps.first_tap[taps.count] = tap * geometry->columns.size;
            taps.count += taps.rows[taps.count] != NULL;
        }
        float *output = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x += TILE) {
            uint32_t inside = size ? inside_columns(geometry, x, span) : all;
            if (inside == all) {
                run_tile(call, window, &taps, x, output, size, stride, all);
            } else {
                run_tile(call, window, &taps, x, output, size, stride, inside);
            }
        }
    }
}

#define DEFINE_SIZE(size)                                                                          \
    PINF_NOINLINE void run_##size(const pinf_call *call, const pinf_window *window, int stride) {  \
        if (stride == 1) {                                                                         \
            run(call, window, size, 1);                                                            \
        } else {                                                                                   \
            run(call, window, size, 2);                                                            \
        }                                                                                          \
    }
DEFINE_SIZE(3)
DEFINE_SIZE(5)
DEFINE_SIZE(7)

int pinf_depthwise_f32_4x8_avx2(const pinf_call *call, const pinf_window *window) {
    const pinf_geometry *geometry = call->params;
    const pinf_slide *across = &geometry->columns;
    if (geometry->rows.size > MOST_ROWS) {
        return pinf_depthwise_f32_portable(call, window);
    }
    switch (across->dilation == 1 && across->stride <= 2 ? across->size : 0) {
    case 3:
        (geometry->rows.size == 3 ? slide_3x3 : run_3)(call, window, across->stride);
        break;
    case 5:
        run_5(call, window, across->stride);
        break;
    case 7:
        run_7(call, window, across->stride);
        break;
    default:
        run(call, window, 0, 0);
    }
    return PINF_OK;
}
