/* Depthwise convolution; depthwise_loops.h has the packing and the register plan.
 *
 * Scratch holds one panel's table, then the packed columns of a strip of one output row. A strip is
 * as wide as scratch allows. With a dilation of d, it takes every d-th output and input column. */
#include "../scalar/depthwise_pixels.h"
#include "depthwise_strip.h"

/* Rows whose addresses are worked out once for all channels. */
enum { BAND_ROWS = 9 };

typedef struct {
    const uint8_t *inputs[3]; /* NULL in the padding */
    int8_t *output;
} band_row;

/* Fills the rest of the table, and tells whether the unrolled loops give exact results.
 *
 * They have no instruction to spare for rounding negative halves away from zero. Adding 1 to the
 * second factor does that, and moves no other unsaturated result while the shift is -12 or more. */
PINF_INLINE bool prepare_scales(const strip *state, const int32_t *panel) {
    const pinf_integer_filter *filter = state->call->params;
    const uint32_t has_negatives = filter->low < filter->output_zero_point;
    const uint32_t shifts_allowed = has_negatives ? 10 : 29;
    pinf_word *table = state->table, *factors = table + LANES + state->window_words;
    bool exact = true;
#pragma GCC unroll 4
    for (uint32_t lane = 0; lane < LANES; lane++) {
        int32_t multiplier = panel[LANES + lane], shift = panel[2 * LANES + lane];
        table[lane] = (uint32_t)panel[lane];
        factors[lane] = 2 * (uint32_t)multiplier;
        factors[LANES + lane] = pinf_shift_factor(multiplier, shift) + has_negatives;
        exact &= (uint32_t)-2 - (uint32_t)shift <= shifts_allowed;
    }
    return exact;
}

/* As the summing loops, for any window. */
PINF_NOINLINE void sum_any_window(const strip *state, const sweep *job, int32_t *sums) {
    const uint32_t pairs = state->column_words / 4, odd = state->column_words % 4;
    const pinf_word *values = job->columns;
    do {
        const pinf_word *weights = job->table + LANES, *end = values + state->window_words;
        int32_t first = (int32_t)job->table[0], second = (int32_t)job->table[1];
        int32_t third = (int32_t)job->table[2], fourth = (int32_t)job->table[3];
        do {
            for (uint32_t left = pairs; left; left--, values += 4, weights += 4) {
                first = pinf_smlad(values[0], weights[0], first);
                second = pinf_smlad(values[1], weights[1], second);
                third = pinf_smlad(values[2], weights[2], third);
                fourth = pinf_smlad(values[3], weights[3], fourth);
            }
            if (odd) {
                first = pinf_smlabb(values[0], weights[0], first);
                second = pinf_smlabb(values[1], weights[1], second);
                third = pinf_smlatt(values[0], weights[0], third);
                fourth = pinf_smlatt(values[1], weights[1], fourth);
                values += 2, weights += 2;
            }
        } while (values != end);
        sums[0] = first, sums[1] = second, sums[2] = third, sums[3] = fourth;
        sums += LANES;
        values += job->window_step / (int32_t)sizeof(pinf_word);
    } while (values != job->columns_end);
}

/* One lane's sums. Each kind of scale gets a loop of its own, with no test inside. */
PINF_INLINE void finish_lane(const int32_t *sums, uint32_t count, int32_t multiplier, int32_t shift,
                             int32_t zero, int8_t *output, size_t step) {
    const int32_t *end = sums + LANES * count;
    if (shift > -2) {
        do {
            *output = pinf_finish_large(*sums, multiplier, shift, zero);
            output += step;
        } while ((sums += LANES) != end);
        return;
    }
    do {
        *output = pinf_finish_small(*sums, multiplier, shift, zero);
        output += step;
    } while ((sums += LANES) != end);
}

/* A sweep for any scale and number of lanes. `summing` is NULL for a window with no loop. */
PINF_NOINLINE void sweep_in_general(const strip *state, sweep_loop *summing, const int32_t *panel,
                                    uint32_t lanes, int8_t *output) {
    enum { BLOCK = 6 };
    const pinf_integer_filter *filter = state->call->params;
    const uint32_t words_apart = filter->geometry.columns.stride * state->column_words;
    sweep block = state->sweep;
    for (uint32_t left = state->outputs, count; left; left -= count) {
        int32_t sums[BLOCK * LANES];
        count = pinf_min(left, BLOCK);
        block.columns_end = block.columns + count * words_apart;
        if (summing) {
            summing(&block, sums);
        } else {
            sum_any_window(state, &block, sums);
        }
        for (uint32_t lane = 0; lane < lanes; lane++) {
            finish_lane(sums + lane, count, panel[LANES + lane], panel[2 * LANES + lane],
                        filter->output_zero_point, output + lane, block.output_step);
        }
        output += count * block.output_step;
        block.columns = block.columns_end;
    }
}

PINF_INLINE void find_rows(const strip *state, band_row *band, uint32_t begin, uint32_t count) {
    const pinf_operand *operands = state->call->operands;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t tap = 0; tap < 3; tap++) {
            band[i].inputs[tap] = pinf_tap_row(operands, state->call->params, begin + i, tap);
        }
        band[i].output = (int8_t *)pinf_row(&operands[1], begin + i) + state->output_start;
    }
}

/* PINF_WINDOW_3X3 keeps the middle row, and a column of every strip, inside the input. */
static void filter_strip_3x3(const strip *state) {
    const pinf_window *window = state->window;
    band_row band[BAND_ROWS];
    for (uint32_t y = window->row_begin; y < window->row_end; y += BAND_ROWS) {
        const band_row *end = band + pinf_min(window->row_end - y, BAND_ROWS);
        find_rows(state, band, y, (uint32_t)(end - band));
        const int32_t *panel = (const void *)window->weights;
        for (uint32_t c = window->channel_begin; c < window->channel_end; c += LANES) {
            uint32_t lanes = pinf_min(window->channel_end - c, LANES);
            pack_weights(state, panel, true);
            bool unrolled = prepare_scales(state, panel) && lanes == LANES;
            for (const band_row *row = band; row != end; row++) {
                pack_three(state, &state->packing, row->inputs, state->input_end + c);
                if (unrolled) {
                    rescale_3x3(&state->sweep, row->output + c);
                } else {
                    sweep_in_general(state, sum_3x3, panel, lanes, row->output + c);
                }
            }
            panel += 3 * LANES + 9;
        }
    }
}

typedef struct {
    sweep_loop *rescaling, *summing;
} window_loops;

static window_loops loops_for(const pinf_geometry *geometry) {
    switch (geometry->rows.size == geometry->columns.size ? geometry->rows.size : 0) {
    case 3:
        return (window_loops){rescale_3x3, sum_3x3};
    case 5:
        return (window_loops){rescale_5x5, sum_5x5};
    case 7:
        return (window_loops){rescale_7x7, sum_7x7};
    default:
        return (window_loops){NULL, NULL};
    }
}

static void filter_strip(const strip *state) {
    const pinf_window *window = state->window;
    const int32_t *panel = (const void *)window->weights;
    const window_loops loops = loops_for(state->call->params);
    for (uint32_t c = window->channel_begin; c < window->channel_end; c += LANES) {
        uint32_t lanes = pinf_min(window->channel_end - c, LANES);
        pack_weights(state, panel, false);
        bool unrolled = prepare_scales(state, panel) && lanes == LANES && loops.rescaling;
        for (uint32_t y = window->row_begin; y < window->row_end; y++) {
            int8_t *output = (int8_t *)pinf_row(&state->call->operands[1], y) + state->output_start;
            if (state->packing.back) {
                pack_input(state, y, c);
            }
            if (unrolled) {
                loops.rescaling(&state->sweep, output + c);
            } else {
                sweep_in_general(state, loops.summing, panel, lanes, output + c);
            }
        }
        panel += state->call->op->panel_bytes / sizeof *panel;
    }
}

PINF_INLINE void fill_padding(const strip *state, pinf_word *columns, uint32_t begin,
                              uint32_t end) {
    uint32_t fill = pinf_even_bytes(state->fill);
    for (uint32_t i = begin * state->column_words; i < end * state->column_words; i += 2) {
        columns[i] = columns[i + 1] = fill;
    }
}

/* Lays out `outputs` outputs from column x on. Padding columns are written here, once. */
PINF_INLINE void place_strip(strip *state, pinf_word *columns, uint32_t x, uint32_t outputs) {
    const pinf_geometry *geometry = state->call->params;
    const pinf_slide *across = &geometry->columns;
    const uint32_t apart = across->dilation, count = (outputs - 1) * across->stride + across->size;
    uint32_t first = pinf_tap_position(across, x, 0), begin = 0, end = 0;
    if ((int32_t)first < 0) {
        begin = pinf_min((apart - 1 - first) / apart, count);
    }
    if ((int32_t)first < (int32_t)geometry->input_columns) {
        end = pinf_min((geometry->input_columns - first + apart - 1) / apart, count);
    }
    fill_padding(state, columns, 0, begin);
    fill_padding(state, columns, end, count);
    /* With a single column, the step could be too large to count with. */
    uint32_t step = (end - begin > 1 ? apart : 1) * geometry->input_channels;
    state->packing =
        (packing){columns + begin * state->column_words, (int32_t)((begin - end) * step), step};
    state->input_end = (first + begin * apart) * geometry->input_channels + (end - begin) * step;
    state->outputs = outputs;
    state->output_start = x * state->call->op->channels;
    state->sweep.columns_end = columns + outputs * across->stride * state->column_words;
}

static int filter_strips(const pinf_call *call, const pinf_window *window,
                         void (*filter_one)(const strip *)) {
    const pinf_integer_filter *filter = call->params;
    const pinf_slide *across = &filter->geometry.columns;
    strip state;
    state.column_words = 2u * filter->geometry.rows.size;
    state.window_words = state.column_words * across->size;
    uint32_t words = call->op->scratch_bytes / sizeof(pinf_word);
    uint32_t least_words = TABLE_WORDS + 2 * state.window_words;
    if (words < least_words) {
        return PINF_ERROR_MALFORMED;
    }
    uint32_t widest = (words - least_words) / state.column_words / across->stride + 1;
    state.call = call;
    state.window = window;
    state.fill = pinf_repeat_byte(filter->input_zero_point);
    state.sweep.table = state.table = (void *)window->scratch;
    pinf_word *columns = state.table + TABLE_WORDS + state.window_words;
    columns[-1] = (uint32_t)filter->output_zero_point;
    state.sweep.columns = columns;
    state.sweep.output_step = across->dilation * call->op->channels;
    state.sweep.window_step =
        (int32_t)((uint32_t)(across->stride - across->size) * state.column_words * 4);

    uint32_t phases_end = pinf_min(window->column_begin + across->dilation, window->column_end);
    for (uint32_t phase = window->column_begin; phase < phases_end; phase++) {
        uint32_t x = phase, left = (window->column_end - x - 1) / across->dilation + 1;
        while (left) {
            uint32_t outputs = pinf_min(left, widest);
            place_strip(&state, columns, x, outputs);
            filter_one(&state);
            x += outputs * across->dilation;
            left -= outputs;
        }
    }
    return pinf_finish_window(call, window, filter->low, filter->high);
}

/* Four lanes of one output, straight from the input. */
static inline void filter_pixel(const pinf_integer_filter *filter, const pinf_taps_table *taps,
                                const int32_t *panel, uint32_t channel, uint32_t lanes,
                                int8_t *output) {
    int32_t sums[LANES] = {panel[0], panel[1], panel[2], panel[3]};
    const pinf_word *weights = (const pinf_word *)panel + 3 * LANES;
    const int8_t *const *tap = taps->begin;
    do {
        const uint32_t values = pinf_load_word(*tap + channel), stored = *weights++;
        sums[0] = pinf_smlabb(pinf_even_bytes(values), pinf_even_bytes(stored), sums[0]);
        sums[2] = pinf_smlatt(pinf_even_bytes(values), pinf_even_bytes(stored), sums[2]);
        sums[1] = pinf_smlabb(pinf_odd_bytes(values), pinf_odd_bytes(stored), sums[1]);
        sums[3] = pinf_smlatt(pinf_odd_bytes(values), pinf_odd_bytes(stored), sums[3]);
    } while (++tap != taps->end);
    const int32_t zero = filter->output_zero_point;
#pragma GCC unroll 4
    for (uint32_t lane = 0; lane < LANES; lane++) {
        if (lane < lanes) {
            output[lane] =
                pinf_finish_sum(sums[lane], panel[LANES + lane], panel[2 * LANES + lane], zero);
        }
    }
}

PINF_NOINLINE int filter_pixels(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    pinf_walk_pixels(call, window, filter_pixel);
    return pinf_finish_window(call, window, filter->low, filter->high);
}

int pinf_depthwise_i8_3x3_dsp(const pinf_call *call, const pinf_window *window) {
    return filter_strips(call, window, filter_strip_3x3);
}

int pinf_depthwise_i8_dsp(const pinf_call *call, const pinf_window *window) {
    if (pinf_suits_pixels(call)) {
        return filter_pixels(call, window);
    }
    return filter_strips(call, window, filter_strip);
}
