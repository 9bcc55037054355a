/* Integer attention, a head of two queries at a time: score every key, turn the scores into
 * weights, and mix the values. Each ISA gives the three steps; graph/ops/byte_attention.py is the
 * reference. The check's limits keep every sum within 32 bits, whatever the data. */
#ifndef PINF_ATTENTION_I8_LOOPS_H
#define PINF_ATTENTION_I8_LOOPS_H

#include "fixed_functions.h"

enum {
    PINF_OCTAVE_BITS = 12,
    PINF_MASK_STEP = 64,
    PINF_LOWEST_LOGIT = 20 << PINF_OCTAVE_BITS, /* below the largest */
    PINF_POWER_SLOPE = 22007,
    PINF_POWER_BEND = 5623
};

/* Where there is only one query, both are the same. */
typedef struct {
    const pinf_attention_i8_params *params;
    const int8_t *queries[2], *keys, *values;
    int8_t *outputs[2];
    size_t stride; /* from one key, or value, to the next */
    /* Scratch, with room for the next multiple of 16 keys, and of 16 elements of a query. */
    int32_t *scores[2];
    int16_t *weights[2], *wide_queries[2];
} pinf_head;

/* From a weighted sum of stored values to the output's steps: add, multiply, shift. */
typedef struct {
    int32_t offset, multiplier;
    uint32_t shift;
} pinf_divider;

typedef void pinf_score_function(const pinf_head *head);
/* Gives the sum of the weights. `mask` may be NULL. */
typedef uint32_t pinf_weigh_function(const pinf_attention_i8_params *params, int32_t *scores,
                                     const int16_t *mask, int16_t *weights);
typedef void pinf_mix_function(const pinf_head *head, const pinf_divider dividers[2]);

PINF_INLINE pinf_divider pinf_divider_of(const pinf_attention_i8_params *params, uint32_t total) {
    const uint32_t length = pinf_bit_length(total);
    const uint32_t reciprocal =
        (uint32_t)params->output_scale.multiplier / (total << (32 - length) >> 16);
    return (pinf_divider){-params->value_zero_point * (int32_t)total, (int32_t)(reciprocal << 15),
                          length - 1 - (uint32_t)params->output_scale.shift};
}

PINF_INLINE int32_t pinf_logit(int32_t score, pinf_scale scale) {
    return pinf_high_product((int32_t)((uint32_t)score << scale.shift), scale.multiplier);
}

PINF_INLINE int32_t pinf_weight(int32_t below, uint32_t spare_bits) {
    below = below < PINF_LOWEST_LOGIT ? below : PINF_LOWEST_LOGIT;
    const int32_t fraction = below & ((1 << PINF_OCTAVE_BITS) - 1);
    const int32_t slope = PINF_POWER_SLOPE - (fraction * PINF_POWER_BEND >> PINF_OCTAVE_BITS);
    const int32_t power = (1 << 15) - (fraction * slope >> PINF_OCTAVE_BITS);
    return ((power >> ((uint32_t)(below >> PINF_OCTAVE_BITS) + spare_bits - 1)) + 1) >> 1;
}

PINF_INLINE int pinf_attend_i8(const pinf_call *call, const pinf_window *window,
                               pinf_score_function *score, pinf_weigh_function *weigh,
                               pinf_mix_function *mix) {
    const pinf_attention_i8_params *params = call->params;
    const uint32_t inputs = call->op->input_count, *steps = params->mask_steps;
    const uint32_t group = call->op->columns / params->key_heads;
    const size_t size = params->size, keys = pinf_round_up(params->keys, 16);
    const int16_t *masks = (const void *)call->operands[3].data;
    pinf_head head;
    head.params = params;
    head.stride = params->key_heads * size;
    for (size_t i = 0; i < 2; i++) {
        head.scores[i] = (int32_t *)(void *)window->scratch + i * keys;
        head.weights[i] = (int16_t *)(void *)window->scratch + (4 + i) * keys;
        head.wide_queries[i] =
            (int16_t *)(void *)window->scratch + 6 * keys + i * pinf_round_up(params->size, 16);
    }
    /* A head's keys and values stay in the cache while all queries pass. */
    for (uint32_t x = window->column_begin; x < window->column_end; x++) {
        for (uint32_t y = window->row_begin, count; y < window->row_end; y += count) {
            const size_t batch = y / params->queries, query = y % params->queries;
            const size_t first = batch * params->keys * head.stride + x / group * size;
            count = y + 1 < window->row_end && query + 1 < params->queries ? 2 : 1;
            head.keys = (const int8_t *)call->operands[1].data + first;
            head.values = (const int8_t *)call->operands[2].data + first;
            for (uint32_t i = 0; i < 2; i++) {
                const uint32_t row = y + pinf_min(i, count - 1);
                head.queries[i] = (const int8_t *)pinf_row(&call->operands[0], row) + x * size;
                head.outputs[i] = (int8_t *)pinf_row(&call->operands[inputs], row) + x * size;
            }
            score(&head);
            pinf_divider dividers[2];
            for (uint32_t i = 0; i < 2; i++) {
                const size_t at =
                    batch * steps[0] + x * steps[1] + (query + pinf_min(i, count - 1)) * steps[2];
                const int16_t *mask = inputs == 4 ? masks + at : NULL;
                dividers[i] =
                    pinf_divider_of(params, weigh(params, head.scores[i], mask, head.weights[i]));
            }
            mix(&head, dividers);
        }
    }
    return PINF_OK;
}

#endif
