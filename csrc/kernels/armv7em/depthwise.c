/* Depthwise convolution; depthwise_loops.h has the packing and the register plan.
 *
 * Scratch holds one panel's table, then the packed columns of a strip of one output row. A strip is
 * as wide as scratch allows. With a dilation of d, it takes every d-th output and input column. */
#include "../filter.h"
#include "depthwise_loops.h"

/* Rows whose addresses are worked out once for all channels. */
enum { BAND_ROWS = 13 };

typedef struct {
    const uint8_t *inputs[3]; /* NULL in the padding */
    int8_t *output;
} band_row;

typedef struct {
    sweep sweep;
    packing packing;  /* of the strip's columns that lie inside the input */
    size_t input_end; /* the offset in a row of the column after those */
    size_t output_start;
    const pinf_call *call;
    const pinf_window *window;
    pinf_word *table;
    uint32_t column_words, window_words;
    uint32_t fill; /* four input zero points */
} strip;

PINF_INLINE void pack_pair(pinf_word *to, uint32_t upper, uint32_t lower) {
    uint32_t first = pinf_low_halves(upper, lower), second = pinf_high_halves(upper, lower);
    to[0] = pinf_even_bytes(first);
    to[1] = pinf_odd_bytes(first);
    to[2] = pinf_even_bytes(second);
    to[3] = pinf_odd_bytes(second);
}

PINF_INLINE void pack_single(pinf_word *to, uint32_t word) {
    to[0] = pinf_even_bytes(word);
    to[1] = pinf_odd_bytes(word);
}

/* One row's words, column after column. Padding is one word, read again and again. */
typedef struct {
    const uint8_t *next;
    size_t step;
} reader;

PINF_INLINE reader reader_of(const strip *state, const packing *job, const uint8_t *row,
                             size_t offset) {
    return row ? (reader){row + (offset + (size_t)job->back), job->step}
               : (reader){(const uint8_t *)&state->fill, 0};
}

PINF_INLINE uint32_t read_word(reader *row) {
    uint32_t word = pinf_load_word(row->next);
    row->next += row->step;
    return word;
}

/* Packs rows `tap` and, unless that is the last, `tap` + 1. */
PINF_NOINLINE void pack_rows(const strip *state, const packing *job, const uint8_t *const *rows,
                             size_t offset, uint32_t tap) {
    const uint32_t words = state->column_words;
    pinf_word *to = job->to + 2 * tap;
    uint32_t left = (0 - (uint32_t)job->back) / job->step;
    reader upper = reader_of(state, job, rows[0], offset);
    if (2 * tap + 2 == words) {
        do {
            pack_single(to, read_word(&upper));
            to += words;
        } while (--left);
        return;
    }
    reader lower = reader_of(state, job, rows[1], offset);
    do {
        pack_pair(to, read_word(&upper), read_word(&lower));
        to += words;
    } while (--left);
}

PINF_INLINE void pack_three(const strip *state, const packing *job, const uint8_t *const *rows,
                            size_t offset) {
    if (PINF_ANY_ALIGNMENT && rows[0] && rows[2]) {
        pack_three_rows(job, rows, offset);
    } else {
        pack_rows(state, job, rows, offset, 0);
        pack_rows(state, job, rows + 2, offset, 2);
    }
}

/* With a channel multiplier, lanes share input channels and are fetched one by one. */
PINF_NOINLINE void pack_shared_channels(const strip *state, uint32_t y, uint32_t channel) {
    const pinf_geometry *geometry = state->call->params;
    const packing *job = &state->packing;
    uint32_t multiplier = state->call->op->channels / geometry->input_channels;
    for (uint32_t tap = 0; tap < geometry->rows.size; tap++) {
        const int8_t *row = (const int8_t *)pinf_tap_row(state->call->operands, geometry, y, tap);
        bool single = tap % 2 == 0 && tap + 1 == geometry->rows.size;
        for (uint32_t lane = 0; lane < LANES; lane++) {
            uint32_t half =
                single ? 4 * tap + lane % 2 * 2 + lane / 2 : 4 * (tap & ~1u) + 2 * lane + tap % 2;
            int16_t __attribute__((may_alias)) *to = (int16_t *)job->to + half;
            size_t end = state->input_end + (channel + lane) / multiplier;
            for (size_t at = end + (size_t)job->back; at != end; at += job->step) {
                *to = row ? row[at] : (int8_t)state->fill;
                to += 2 * state->column_words;
            }
        }
    }
}

PINF_INLINE void pack_input(const strip *state, uint32_t y, uint32_t channel) {
    const pinf_geometry *geometry = state->call->params;
    if (state->call->op->channels != geometry->input_channels) {
        pack_shared_channels(state, y, channel);
        return;
    }
    for (uint32_t tap = 0; tap < geometry->rows.size; tap += 2) {
        const uint8_t *rows[2] = {pinf_tap_row(state->call->operands, geometry, y, tap),
                                  pinf_tap_row(state->call->operands, geometry, y, tap + 1)};
        pack_rows(state, &state->packing, rows, state->input_end + channel, tap);
    }
}

PINF_INLINE void pack_weights(const strip *state, const int32_t *panel, bool is_3x3) {
    const pinf_integer_filter *filter = state->call->params;
    const size_t row_bytes = LANES * (is_3x3 ? 3u : filter->geometry.columns.size);
    const uint8_t *row = (const uint8_t *)(panel + 3 * LANES);
    const packing job = {state->table + LANES, -(int32_t)row_bytes, LANES};
    if (is_3x3) {
        const uint8_t *rows[3] = {row, row + row_bytes, row + 2 * row_bytes};
        pack_three_rows(&job, rows, row_bytes);
    }
    for (uint32_t tap = 0; !is_3x3 && tap < filter->geometry.rows.size; tap += 2) {
        const uint8_t *rows[2] = {row + tap * row_bytes, row + (tap + 1) * row_bytes};
        pack_rows(state, &job, rows, row_bytes, tap);
    }
    if (filter->weight_zero_point) {
        uint32_t zeros = (uint16_t)filter->weight_zero_point * 0x00010001u;
        for (uint32_t i = 0; i < state->window_words; i++) {
            job.to[i] = pinf_subtract_halves(job.to[i], zeros);
        }
    }
}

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

/* A sweep for any window, scale and number of lanes. */
PINF_NOINLINE void sweep_in_general(const strip *state, const int32_t *panel, uint32_t lanes,
                                    int8_t *output) {
    const pinf_integer_filter *filter = state->call->params;
    const uint32_t pairs = filter->geometry.rows.size / 2, odd = filter->geometry.rows.size % 2;
    const pinf_word *values = state->sweep.columns;
    do {
        int32_t sums[LANES] = {panel[0], panel[1], panel[2], panel[3]};
        const pinf_word *weights = state->table + LANES, *end = values + state->window_words;
        do {
            for (uint32_t left = pairs; left; left--, values += 4, weights += 4) {
                sums[0] = pinf_smlad(values[0], weights[0], sums[0]);
                sums[1] = pinf_smlad(values[1], weights[1], sums[1]);
                sums[2] = pinf_smlad(values[2], weights[2], sums[2]);
                sums[3] = pinf_smlad(values[3], weights[3], sums[3]);
            }
            if (odd) {
                sums[0] = pinf_smlabb(values[0], weights[0], sums[0]);
                sums[1] = pinf_smlabb(values[1], weights[1], sums[1]);
                sums[2] = pinf_smlatt(values[0], weights[0], sums[2]);
                sums[3] = pinf_smlatt(values[1], weights[1], sums[3]);
                values += 2, weights += 2;
            }
        } while (values != end);
        for (uint32_t lane = 0; lane < lanes; lane++) {
            output[lane] = pinf_finish_sum(sums[lane], panel[LANES + lane], panel[2 * LANES + lane],
                                           filter->output_zero_point);
        }
        output += state->sweep.output_step;
        values += state->sweep.window_step / (int32_t)sizeof(pinf_word);
    } while (values != state->sweep.columns_end);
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
                    sweep_3x3(&state->sweep, row->output + c);
                } else {
                    sweep_in_general(state, panel, lanes, row->output + c);
                }
            }
            panel += 3 * LANES + 9;
        }
    }
}

static sweep_loop *unrolled_sweep(const pinf_geometry *geometry) {
    switch (geometry->rows.size == geometry->columns.size ? geometry->rows.size : 0) {
    case 3:
        return sweep_3x3;
    case 5:
        return sweep_5x5;
    case 7:
        return sweep_7x7;
    default:
        return NULL;
    }
}

static void filter_strip(const strip *state) {
    const pinf_window *window = state->window;
    const int32_t *panel = (const void *)window->weights;
    sweep_loop *loop = unrolled_sweep(state->call->params);
    for (uint32_t c = window->channel_begin; c < window->channel_end; c += LANES) {
        uint32_t lanes = pinf_min(window->channel_end - c, LANES);
        pack_weights(state, panel, false);
        bool unrolled = loop && prepare_scales(state, panel) && lanes == LANES;
        for (uint32_t y = window->row_begin; y < window->row_end; y++) {
            int8_t *output = (int8_t *)pinf_row(&state->call->operands[1], y) + state->output_start;
            if (state->packing.back) {
                pack_input(state, y, c);
            }
            if (unrolled) {
                loop(&state->sweep, output + c);
            } else {
                sweep_in_general(state, panel, lanes, output + c);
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

int pinf_depthwise_i8_3x3_dsp(const pinf_call *call, const pinf_window *window) {
    return filter_strips(call, window, filter_strip_3x3);
}

int pinf_depthwise_i8_dsp(const pinf_call *call, const pinf_window *window) {
    return filter_strips(call, window, filter_strip);
}
