/* 3x3 depthwise convolution, sliding along a row of one panel.
 *
 * Each input column is widened once. Its upper two rows are paired with each other and its third
 * row with the column before, and the pairs are added to every output that reads them. At stride 1
 * an output of 16 channels takes 3 loads, 4 unpacks and 10 vpmaddwd; weights are memory operands.
 *
 * A layer of 8 channels would leave half of each vector idle. At stride 1 it is taken as twins:
 * a vector is two neighbouring pixels, and the window moves on by two. */
#include "depthwise_i8.h"

typedef enum { STRIDE_1, STRIDE_2, TWINS } motion;
enum { TWIN_PANEL_BYTES = (PINF_CHANNEL_HEADER_BYTES + 9) * LANES };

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
    uint32_t next, width, channels; /* channels: from the panel's first on */
} reader;

typedef struct {
    lanes upper;
    __m256i lower;
} column;

/* The outputs that have had some of their columns: `begun` one, and at stride 1 `ahead` two. */
typedef struct {
    lanes begun, ahead;
    __m256i lower; /* of the last column */
} history;

/* Twins of which one at least is padding. */
PINF_INLINE column read_edge(reader *input, const panel *weights, uint32_t x) {
    const bool has_left = x < input->width, has_right = x + 1 < input->width;
    __m256i rows[3];
    for (int row = 0; row < 3; row++) {
        const void *left = has_left ? input->rows[row] : weights->padding;
        input->rows[row] += has_left ? input->steps[row] : 0;
        const void *right = has_right ? input->rows[row] : weights->padding;
        rows[row] =
            _mm256_cvtepi8_epi16(_mm_unpacklo_epi64(_mm_loadl_epi64(left), _mm_loadl_epi64(right)));
    }
    return (column){interleave(rows[0], rows[1]), rows[2]};
}

PINF_INLINE __m256i read_row(const reader *input, int row, motion how) {
    return _mm256_cvtepi8_epi16(
        load_channels(input->rows[row], how == TWINS ? LANES : input->channels));
}

PINF_INLINE column read_column(reader *input, const panel *weights, motion how) {
    const uint32_t x = input->next++;
    if (__builtin_expect(x >= input->width - (how == TWINS), 0)) {
        if (how == TWINS) {
            return read_edge(input, weights, x);
        }
        __m256i padding = widen(weights->padding);
        return (column){{padding, padding}, padding};
    }
    column read = {interleave(read_row(input, 0, how), read_row(input, 1, how)),
                   read_row(input, 2, how)};
    for (int row = 0; row < 3; row++) {
        input->rows[row] += input->steps[row];
    }
    return read;
}

PINF_INLINE void take_first(history *seen, column next, const panel *weights) {
    seen->begun = multiply_add(weights->header.bias, next.upper, &weights->upper[0]);
    seen->lower = next.lower;
}

PINF_INLINE void take_second(history *seen, column next, lanes lower, const panel *weights) {
    seen->ahead = multiply_add(multiply_add(seen->begun, next.upper, &weights->upper[1]), lower,
                               &weights->lower[0]);
}

PINF_INLINE lanes next_sums(reader *input, history *seen, const panel *weights, motion how) {
    __asm__ volatile("" : : "r"(weights) : "memory"); /* read them again, rather than spill them */
    if (how != STRIDE_1) {
        column middle = read_column(input, weights, how);
        take_second(seen, middle, interleave(seen->lower, middle.lower), weights);
    }
    column next = read_column(input, weights, how);
    lanes lower = interleave(seen->lower, next.lower);
    lanes sums = multiply_add(multiply_add(seen->ahead, next.upper, &weights->upper[2]), lower,
                              &weights->lower[1]);
    if (how == STRIDE_1) {
        take_second(seen, next, lower, weights);
    }
    take_first(seen, next, weights);
    return sums;
}

PINF_INLINE reader start_row(const pinf_call *call, const panel *weights, uint32_t y, uint32_t x,
                             uint32_t channel) {
    const pinf_geometry *geometry = call->params;
    const size_t channels = geometry->input_channels;
    reader input = {.next = pinf_tap_position(&geometry->columns, x, 0),
                    .width = geometry->input_columns,
                    .channels = geometry->input_channels - channel};
    size_t offset = (input.next < input.width ? input.next : 0) * channels + channel;
    for (uint32_t tap = 0; tap < 3; tap++) {
        const uint8_t *row = pinf_tap_row(&call->operands[0], geometry, y, tap);
        input.rows[tap] = row ? row + offset : weights->padding;
        input.steps[tap] = row ? channels : 0;
    }
    return input;
}

PINF_INLINE void slide(const pinf_call *call, const pinf_window *window, const panel *weights,
                       uint32_t y, uint32_t channel, motion how, rounding_kind kind) {
    const size_t step = call->op->channels;
    const uint32_t count = pinf_min(window->channel_end - channel, LANES);
    const uint32_t each = how == TWINS ? 2 : 1; /* pixels in a vector */
    uint8_t *output =
        (uint8_t *)pinf_row(&call->operands[1], y) + window->column_begin * step + channel;
    reader input = start_row(call, weights, y, window->column_begin, channel);
    history seen;
    take_first(&seen, read_column(&input, weights, how), weights);
    if (how == STRIDE_1) {
        column next = read_column(&input, weights, how);
        take_second(&seen, next, interleave(seen.lower, next.lower), weights);
        take_first(&seen, next, weights);
    }
    uint32_t left = window->column_end - window->column_begin;
    for (; left >= 2 * each; left -= 2 * each, output += 2 * each * step) {
        lanes first = next_sums(&input, &seen, weights, how);
        lanes second = next_sums(&input, &seen, weights, how);
        __m256i bytes =
            to_bytes(finish(first, &weights->header, &weights->grid, kind),
                     finish(second, &weights->header, &weights->grid, kind), &weights->grid, true);
        store_bytes(output, _mm256_castsi256_si128(bytes), each * count);
        store_bytes(output + each * step, _mm256_extracti128_si256(bytes, 1), each * count);
    }
    for (uint32_t done = 0; done < left; done += each) {
        __m256i last =
            finish(next_sums(&input, &seen, weights, how), &weights->header, &weights->grid, kind);
        store_bytes(output + done * step,
                    _mm256_castsi256_si128(to_bytes(last, last, &weights->grid, true)),
                    pinf_min(left - done, each) * count);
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
}

/* Gives channels 8 to 15 of a stored panel what channels 0 to 7 have. */
PINF_INLINE const uint8_t *twin_panel(const uint8_t *stored, uint8_t twins[TWIN_PANEL_BYTES]) {
    for (uint32_t at = 0; at < TWIN_PANEL_BYTES; at += 8) {
        const uint32_t half = at < PINF_CHANNEL_HEADER_BYTES * LANES ? 32 : 8;
        memcpy(twins + at, stored + (at & ~half), 8);
    }
    return twins;
}

PINF_INLINE void run(const pinf_call *call, const pinf_window *window, motion how,
                     rounding_kind kind) {
    const pinf_integer_filter *filter = call->params;
    const uint32_t pass = rows_per_pass(&filter->geometry);
    uint8_t twins[TWIN_PANEL_BYTES];
    const uint8_t *first = how == TWINS ? twin_panel(window->weights, twins) : window->weights;
    panel weights;
    weights.grid = grid_of(filter);
    memset(weights.padding, filter->input_zero_point, LANES);
    for (uint32_t top = window->row_begin; top < window->row_end; top += pass) {
        const uint8_t *stored = first;
        for (uint32_t channel = window->channel_begin; channel < window->channel_end;
             channel += LANES) {
            unpack(filter, stored, &weights, kind);
            stored += how == TWINS ? 0 : call->op->panel_bytes;
            for (uint32_t y = top; y < pinf_min(top + pass, window->row_end); y++) {
                slide(call, window, &weights, y, channel, how, kind);
            }
        }
    }
}

PINF_INLINE void run_motion(const pinf_call *call, const pinf_window *window, motion how) {
    rounding_kind kind = grid_of(call->params).kind;
    if (kind == ROUND_RECTIFIED) {
        run(call, window, how, ROUND_RECTIFIED);
    } else if (kind == ROUND_SIGNED) {
        run(call, window, how, ROUND_SIGNED);
    } else {
        run(call, window, how, ROUND_ANY_SCALE);
    }
}

int pinf_depthwise_i8_3x3_avx2(const pinf_call *call, const pinf_window *window) {
    if (((const pinf_geometry *)call->params)->columns.stride == 2) {
        run_motion(call, window, STRIDE_2);
    } else if (call->op->channels == LANES / 2 && window->channel_end == LANES / 2) {
        run_motion(call, window, TWINS);
    } else {
        run_motion(call, window, STRIDE_1);
    }
    return PINF_OK;
}
