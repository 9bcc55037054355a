/* 3x3 depthwise convolution, sliding along a row of one panel.
 *
 * Each input column is widened once. Its upper two rows are paired with each other and its third
 * row with the column before, and the pairs stay in registers for the next outputs. At stride 1
 * an output of 16 channels takes 3 loads, 4 unpacks and 10 vpmaddwd; weights are memory operands.
 */
#include "depthwise_i8.h"

typedef struct {
    panel_header header;
    lanes upper[3]; /* rows 0 and 1 of each column */
    lanes lower[2]; /* row 2: columns 0 and 1, then nothing and column 2 */
    output_grid grid;
    uint8_t padding[LANES];
} panel;

/* One output row's input. A padding row has a step of 0. */
typedef struct {
    const uint8_t *rows[3];
    size_t steps[3];
    uint32_t next, width;
} reader;

typedef struct {
    lanes upper;
    __m256i lower;
} column;

/* The window's last two columns. At stride 2, only `right` is kept. */
typedef struct {
    lanes middle, lower_pair;
    column right;
} history;

PINF_INLINE column read_column(reader *input, const panel *weights) {
    if (__builtin_expect(input->next++ >= input->width, 0)) {
        __m256i padding = widen(weights->padding);
        return (column){{padding, padding}, padding};
    }
    column read = {interleave(widen(input->rows[0]), widen(input->rows[1])), widen(input->rows[2])};
    for (int row = 0; row < 3; row++) {
        input->rows[row] += input->steps[row];
    }
    return read;
}

PINF_INLINE void take_column(history *seen, column next) {
    *seen = (history){seen->right.upper, interleave(seen->right.lower, next.lower), next};
}

PINF_INLINE __m256i next_output(reader *input, history *seen, const panel *weights, int stride,
                                rounding_kind kind) {
    if (stride == 2) {
        take_column(seen, read_column(input, weights));
    }
    lanes sums = multiply_add(weights->header.bias, seen->middle, &weights->upper[0]);
    sums = multiply_add(sums, seen->right.upper, &weights->upper[1]);
    sums = multiply_add(sums, seen->lower_pair, &weights->lower[0]);
    take_column(seen, read_column(input, weights));
    sums = multiply_add(sums, seen->right.upper, &weights->upper[2]);
    sums = multiply_add(sums, seen->lower_pair, &weights->lower[1]);
    return finish(sums, &weights->header, &weights->grid, kind);
}

PINF_INLINE reader start_row(const pinf_call *call, const panel *weights, uint32_t y, uint32_t x,
                             uint32_t channel) {
    const pinf_geometry *geometry = call->params;
    const size_t channels = geometry->input_channels;
    reader input = {.next = pinf_tap_position(&geometry->columns, x, 0),
                    .width = geometry->input_columns};
    size_t offset = (input.next < input.width ? input.next : 0) * channels + channel;
    for (uint32_t tap = 0; tap < 3; tap++) {
        const uint8_t *row = pinf_tap_row(&call->operands[0], geometry, y, tap);
        input.rows[tap] = row ? row + offset : weights->padding;
        input.steps[tap] = row ? channels : 0;
    }
    return input;
}

PINF_INLINE void slide(const pinf_call *call, const pinf_window *window, const panel *weights,
                       uint32_t y, uint32_t channel, int stride, rounding_kind kind) {
    const size_t step = call->op->channels;
    const uint32_t count = pinf_min(window->channel_end - channel, LANES);
    uint8_t *output =
        (uint8_t *)pinf_row(&call->operands[1], y) + window->column_begin * step + channel;
    reader input = start_row(call, weights, y, window->column_begin, channel);
    history seen = {.right = read_column(&input, weights)};
    if (stride == 1) {
        take_column(&seen, read_column(&input, weights));
    }
    uint32_t left = window->column_end - window->column_begin;
    for (; left >= 2; left -= 2, output += 2 * step) {
        __m256i first = next_output(&input, &seen, weights, stride, kind);
        __m256i second = next_output(&input, &seen, weights, stride, kind);
        __m256i bytes = to_bytes(first, second, &weights->grid, true);
        store_bytes(output, _mm256_castsi256_si128(bytes), count);
        store_bytes(output + step, _mm256_extracti128_si256(bytes, 1), count);
    }
    if (left) {
        __m256i last = next_output(&input, &seen, weights, stride, kind);
        store_bytes(output, _mm256_castsi256_si128(to_bytes(last, last, &weights->grid, true)),
                    count);
    }
}

PINF_INLINE void unpack(const pinf_integer_filter *filter, const uint8_t *stored, panel *weights,
                        rounding_kind kind) {
    weights->header = load_header(stored, kind);
    for (uint32_t x = 0; x < 3; x++) {
        weights->upper[x] =
            interleave(load_weights(filter, stored, x), load_weights(filter, stored, 3 + x));
    }
    weights->lower[0] =
        interleave(load_weights(filter, stored, 6), load_weights(filter, stored, 7));
    weights->lower[1] = interleave(_mm256_setzero_si256(), load_weights(filter, stored, 8));
    __asm__ volatile("" : : "r"(weights) : "memory"); /* read them from memory, not spills */
}

PINF_INLINE void run(const pinf_call *call, const pinf_window *window, int stride,
                     rounding_kind kind) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t pass = rows_per_pass(&filter->geometry);
    panel weights;
    weights.grid = grid_of(filter);
    memset(weights.padding, filter->input_zero_point, LANES);
    for (uint32_t top = window->row_begin; top < window->row_end; top += pass) {
        const uint8_t *stored = window->weights;
        for (uint32_t channel = window->channel_begin; channel < window->channel_end;
             channel += LANES) {
            unpack(filter, stored, &weights, kind);
            stored += call->op->panel_bytes;
            for (uint32_t y = top; y < pinf_min(top + pass, window->row_end); y++) {
                slide(call, window, &weights, y, channel, stride, kind);
            }
        }
    }
}

PINF_INLINE void run_stride(const pinf_call *call, const pinf_window *window, int stride) {
    rounding_kind kind = grid_of(call->params).kind;
    if (kind == ROUND_RECTIFIED) {
        run(call, window, stride, ROUND_RECTIFIED);
    } else if (kind == ROUND_SIGNED) {
        run(call, window, stride, ROUND_SIGNED);
    } else {
        run(call, window, stride, ROUND_ANY_SCALE);
    }
}

int pinf_depthwise_i8_3x3_avx2(const pinf_call *call, const pinf_window *window) {
    if (((const pinf_geometry *)call->params)->columns.stride == 1) {
        run_stride(call, window, 1);
    } else {
        run_stride(call, window, 2);
    }
    return PINF_OK;
}
