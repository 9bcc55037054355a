/* Integer attention. The scores of two queries are all that is ever held. */
#include "attention_i8_loops.h"

enum { MIXED_CHANNELS = 16 };

static bool sums_fit(const pinf_attention_i8_params *params) {
    const pinf_scale logit = params->logit_scale, output = params->output_scale;
    return params->spare_bits >= 1 && params->spare_bits <= 6 &&
           params->keys <= 256u << params->spare_bits && logit.multiplier >= 0 &&
           logit.shift >= 0 && logit.shift <= 15 && params->size << logit.shift <= 1 << 15 &&
           output.multiplier >= 0 && output.shift >= -7 && output.shift <= 8;
}

static bool mask_fits(const pinf_call *call, uint32_t batches) {
    const pinf_attention_i8_params *params = call->params;
    const pinf_operand *mask = &call->operands[3];
    const uint32_t counts[3] = {batches, call->op->columns, params->queries};
    uint64_t end = params->keys;
    for (uint32_t i = 0; i < 3; i++) {
        end += pinf_times(counts[i] - 1, params->mask_steps[i]);
    }
    return pinf_is_whole(mask, 2 * end);
}

int pinf_check_attention_i8(const pinf_call *call) {
    const pinf_attention_i8_params *params = call->params;
    const pinf_operator *op = call->op;
    if (!(pinf_has_operands(call, 3, 1) || pinf_has_operands(call, 4, 1)) || !params->queries ||
        !params->keys || !params->size || !params->key_heads || !op->rows || !op->columns ||
        op->rows % params->queries || op->columns % params->key_heads || !sums_fit(params)) {
        return PINF_ERROR_MALFORMED;
    }
    const uint32_t batches = op->rows / params->queries;
    const uint64_t row_bytes = (uint64_t)op->columns * params->size;
    const uint64_t key_bytes =
        (uint64_t)pinf_times(batches, params->keys) * params->key_heads * params->size;
    return pinf_verdict(pinf_has_rows(&call->operands[0], op->rows, row_bytes) &&
                        pinf_has_rows(&call->operands[op->input_count], op->rows, row_bytes) &&
                        key_bytes < UINT32_MAX && pinf_is_whole(&call->operands[1], key_bytes) &&
                        pinf_is_whole(&call->operands[2], key_bytes) &&
                        (op->input_count == 3 || mask_fits(call, batches)) &&
                        op->scratch_bytes >= 12 * pinf_round_up(params->keys, 16) +
                                                 4 * pinf_round_up(params->size, 16));
}

static void score(const pinf_head *head) {
    const int8_t *first = head->queries[0], *second = head->queries[1], *key = head->keys;
    const size_t size = head->params->size, keys = head->params->keys;
    for (size_t j = 0; j < keys; j++, key += head->stride) {
        int32_t a = 0, b = 0;
        for (size_t i = 0; i < size; i++) {
            a += first[i] * key[i];
            b += second[i] * key[i];
        }
        head->scores[0][j] = a;
        head->scores[1][j] = b;
    }
}

static uint32_t weigh(const pinf_attention_i8_params *params, int32_t *scores, const int16_t *mask,
                      int16_t *weights) {
    const pinf_attention_i8_params own = *params;
    int32_t largest = INT32_MIN, total = 0;
    for (size_t j = 0; j < own.keys; j++) {
        scores[j] = pinf_logit(scores[j], own.logit_scale) + (mask ? mask[j] * PINF_MASK_STEP : 0);
        largest = scores[j] > largest ? scores[j] : largest;
    }
    for (size_t j = 0; j < own.keys; j++) {
        const int32_t weight = pinf_weight(largest - scores[j], own.spare_bits);
        weights[j] = (int16_t)weight;
        total += weight;
    }
    return (uint32_t)total;
}

PINF_INLINE int8_t divided(int32_t sum, const pinf_divider *by, int32_t zero_point) {
    const int32_t halves = pinf_high_product(sum + by->offset, by->multiplier) >> (by->shift - 1);
    return (int8_t)pinf_clamp((halves >> 1) + (halves & 1) + zero_point, INT8_MIN, INT8_MAX);
}

PINF_INLINE void mix_channels(const pinf_head *head, const pinf_divider dividers[2], size_t first,
                              size_t count) {
    int32_t sums[2][MIXED_CHANNELS] = {{0}};
    for (size_t j = 0; j < head->params->keys; j++) {
        const int8_t *value = head->values + j * head->stride + first;
        const int16_t a = head->weights[0][j], b = head->weights[1][j];
        for (size_t i = 0; i < count; i++) {
            sums[0][i] += a * value[i];
            sums[1][i] += b * value[i];
        }
    }
    for (size_t query = 0; query < 2; query++) {
        for (size_t i = 0; i < count; i++) {
            head->outputs[query][first + i] =
                divided(sums[query][i], &dividers[query], head->params->output_zero_point);
        }
    }
}

static void mix(const pinf_head *head, const pinf_divider dividers[2]) {
    const size_t size = head->params->size, rest = size % MIXED_CHANNELS;
    for (size_t first = 0; first < size - rest; first += MIXED_CHANNELS) {
        mix_channels(head, dividers, first, MIXED_CHANNELS);
    }
    if (rest) {
        mix_channels(head, dividers, size - rest, rest);
    }
}

int pinf_attention_i8_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_attend_i8(call, window, score, weigh, mix);
}
