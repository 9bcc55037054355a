/* 3x3 float depthwise convolution, sliding along a row with one panel's weights in registers.
 *
 * Each input column is loaded once and added to every output that reads it, so at stride 1 an
 * output takes 3 loads and 9 fused multiply-adds. */
#include "floats.h"

/* A strip's rows of input should stay in the first-level cache for all its panels. */
enum { STRIP_FLOATS = 1536, LEAST_STRIP = 8 };

/* The input of one strip of an output row, at one panel. A padding row has a step of 0. */
typedef struct {
    const float *rows[3];
    size_t steps[3];
    uint32_t next, width;
} reader;

/* Adds the next column to sums[x], as its tap x, for each bit x of `columns`. */
PINF_INLINE void add_column(reader *input, const __m256 weights[9], __m256 sums[3], int columns) {
    if (__builtin_expect(input->next++ >= input->width, 0)) {
        return;
    }
#pragma GCC unroll 3
    for (int row = 0; row < 3; row++) {
        __m256 values = _mm256_loadu_ps(input->rows[row]);
        input->rows[row] += input->steps[row];
#pragma GCC unroll 3
        for (int x = 2; x >= 0; x--) {
            if (columns >> x & 1) {
                sums[x] = _mm256_fmadd_ps(values, weights[3 * row + x], sums[x]);
            }
        }
    }
}

/* sums[x] is the output that has had x of its columns. */
PINF_INLINE void slide(reader input, const float *panel, const pinf_float_filter *filter,
                       float *output, size_t step, uint32_t pixels, uint32_t count, int stride) {
    const __m256 low = _mm256_set1_ps(filter->low), high = _mm256_set1_ps(filter->high);
    __m256 weights[9], bias = _mm256_loadu_ps(panel), sums[3] = {bias, bias, bias};
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; tap++) {
        weights[tap] = _mm256_loadu_ps(panel + 8 + 8 * tap);
    }
    add_column(&input, weights, sums, 1);
    if (stride == 1) {
        sums[1] = sums[0];
        sums[0] = bias;
        add_column(&input, weights, sums, 1 | 2);
    }
    for (; pixels > 0; pixels--, output += step) {
        if (stride == 2) {
            sums[1] = sums[0];
            add_column(&input, weights, sums, 2);
        }
        sums[2] = sums[1];
        sums[1] = sums[0];
        sums[0] = _mm256_loadu_ps(panel);
        add_column(&input, weights, sums, stride == 1 ? 1 | 2 | 4 : 1 | 4);
        store_clamped(output, sums[2], low, high, count);
    }
}

PINF_INLINE void run_strip(const pinf_call *call, const pinf_window *window, uint32_t y, uint32_t x,
                           uint32_t pixels, int stride) {
    static const float zeros[8] = {0};
    const pinf_float_filter *filter = call->params;
    const size_t step = call->op->channels, apart = call->op->panel_bytes / sizeof(float);
    reader input = {.next = pinf_tap_position(&filter->geometry.columns, x, 0),
                    .width = filter->geometry.input_columns};
    const size_t offset =
        (input.next < input.width ? input.next : 0) * step + window->channel_begin;
    for (uint32_t tap = 0; tap < 3; tap++) {
        const float *row =
            (const void *)pinf_tap_row(&call->operands[0], &filter->geometry, y, tap);
        input.rows[tap] = row ? row + offset : zeros;
        input.steps[tap] = row ? step : 0;
    }
    float *output = (float *)pinf_row(&call->operands[1], y) + x * step;
    const float *panel = (const void *)window->weights;
    uint32_t channel = window->channel_begin;
    for (const uint32_t end = window->channel_end; end - channel >= 8;
         channel += 8, panel += apart) {
        slide(input, panel, filter, output + channel, step, pixels, 8, stride);
        for (uint32_t tap = 0; tap < 3; tap++) {
            input.rows[tap] += input.steps[tap] ? 8 : 0;
        }
    }
    if (channel < window->channel_end) {
        slide(input, panel, filter, output + channel, step, pixels, window->channel_end - channel,
              stride);
    }
}

PINF_NOINLINE void slide_3x3(const pinf_call *call, const pinf_window *window, int stride) {
    const uint32_t columns = window->column_end - window->column_begin;
    const uint32_t cached = STRIP_FLOATS / call->op->channels / (uint32_t)stride;
    const uint32_t strips = (columns - 1) / (cached > LEAST_STRIP ? cached : LEAST_STRIP) + 1;
    const uint32_t strip = (columns - 1) / strips + 1;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        for (uint32_t x = window->column_begin; x < window->column_end; x += strip) {
            const uint32_t pixels = pinf_min(window->column_end - x, strip);
            if (stride == 1) {
                run_strip(call, window, y, x, pixels, 1);
            } else {
                run_strip(call, window, y, x, pixels, 2);
            }
        }
    }
}
