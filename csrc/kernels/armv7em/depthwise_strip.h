/* A strip of a depthwise convolution's output row, and packing its input and weights. */
#ifndef PINF_DSP_DEPTHWISE_STRIP_H
#define PINF_DSP_DEPTHWISE_STRIP_H

#include "../filter.h"
#include "depthwise_loops.h"

typedef struct {
    sweep sweep;
    packing packing;  /* of the strip's columns that lie inside the input */
    size_t input_end; /* the offset in a row of the column after those */
    size_t output_start;
    uint32_t outputs;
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

#endif
