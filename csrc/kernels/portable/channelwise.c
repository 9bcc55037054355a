/* A quantized transformer's sums, norms and activations, with a gain for each channel. */
#include "channelwise_loops.h"

enum { LONGEST_NORM = 1 << 14, LARGEST_SHIFT = 30 };

static bool holds_channels(const pinf_call *call, uint32_t operand, uint32_t bytes) {
    const uint32_t elements = pinf_times(call->op->columns, call->op->channels);
    return (bytes == 1 || bytes == 2) && elements > 0 &&
           pinf_has_rows(&call->operands[operand], call->op->rows, (uint64_t)elements * bytes);
}

/* Only rows are ever narrowed, so a window's weights are the whole table. */
static bool has_weights(const pinf_call *call, uint32_t channel_bytes, uint32_t other_bytes) {
    return !(call->op->split & (PINF_SPLIT_COLUMNS | PINF_SPLIT_CHANNELS)) &&
           pinf_has_table(call, (uint64_t)call->op->channels * channel_bytes + other_bytes);
}

int pinf_check_channel_sum(const pinf_call *call) {
    const pinf_channel_sum_params *sum = call->params;
    return pinf_verdict(pinf_has_operands(call, 2, 1) && sum->shift <= LARGEST_SHIFT &&
                        holds_channels(call, 0, sum->element_bytes[0]) &&
                        holds_channels(call, 1, sum->element_bytes[1]) &&
                        holds_channels(call, 2, 2) && has_weights(call, 12, 0));
}

int pinf_channel_sum_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_channel_sum_params *sum = call->params;
    return pinf_each_column(call, window, sum->element_bytes, pinf_sum_channels);
}

int pinf_check_channel_norm(const pinf_call *call) {
    const pinf_channel_norm_params *norm = call->params;
    return pinf_verdict(pinf_has_operands(call, 1, 1) && norm->shift <= LARGEST_SHIFT &&
                        call->op->channels <= LONGEST_NORM && norm->epsilon[1] <= 1u << 28 &&
                        holds_channels(call, 0, norm->element_bytes[0]) &&
                        holds_channels(call, 1, norm->element_bytes[1]) && has_weights(call, 8, 0));
}

pinf_normalizer pinf_normalizer_of(const pinf_channel_norm_params *norm, uint32_t length,
                                   int32_t sum, uint64_t squares) {
    const int32_t widening = norm->element_bytes[0] == 1 ? 256 : 1;
    /* The sum is raised above zero, so that the division rounds down. */
    const uint32_t raised = (uint32_t)(sum * widening) + (length << 15) + length / 2;
    const int32_t centre =
        norm->centres ? (int32_t)(raised / length) - (1 << 15) : norm->zero_point * widening;
    uint64_t total = squares * (uint32_t)(widening * widening) + norm->epsilon[0];
    total += (uint64_t)norm->epsilon[1] << 32;
    total += (uint64_t)centre * (uint64_t)((int64_t)centre * length - 2 * (int64_t)sum * widening);
    uint32_t pairs = 0;
    for (; total >> 30; total >>= 2) {
        pairs++;
    }
    const pinf_scale root = pinf_fixed_inverse_root((uint32_t)total);
    const int32_t factor = root.multiplier >> pinf_min(1 - (uint32_t)root.shift + pairs, 31);
    return (pinf_normalizer){pinf_wrapping_multiply(factor, widening),
                             pinf_multiply_add(-centre, factor, 1 << 14)};
}

int pinf_channel_norm_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_channel_norm_params *norm = call->params;
    return pinf_each_column(call, window, norm->element_bytes, pinf_normalize_channels);
}

int pinf_check_channel_lookup(const pinf_call *call) {
    const uint32_t tables = ((const pinf_channel_lookup_params *)call->params)->tables;
    return pinf_verdict(pinf_has_operands(call, 1, 1) && tables > 0 && holds_channels(call, 0, 1) &&
                        holds_channels(call, 1, 1) && has_weights(call, 1, 256 * tables));
}

/* Four rows share the work of finding a channel's table. The last row stands in for missing ones,
 * and loads go first, as the output may be the input. */
int pinf_channel_lookup_portable(const pinf_call *call, const pinf_window *window) {
    const uint32_t last = ((const pinf_channel_lookup_params *)call->params)->tables - 1u;
    const uint8_t *tables = window->weights, *choices = tables + 256 * (last + 1);
    const size_t channels = call->op->channels;
    for (uint32_t y = window->row_begin; y < window->row_end; y += 4) {
        for (uint32_t x = 0; x < call->op->columns; x++) {
            const uint8_t *from[4];
            uint8_t *to[4];
            for (uint32_t i = 0; i < 4; i++) {
                from[i] = pinf_column(call, 0, pinf_min(y + i, window->row_end - 1), x);
                to[i] = pinf_column(call, 1, pinf_min(y + i, window->row_end - 1), x);
            }
            for (size_t i = 0; i < channels; i++) {
                const uint8_t *table = tables + 256 * pinf_min(choices[i], last);
                const uint8_t a = table[from[0][i]], b = table[from[1][i]];
                const uint8_t c = table[from[2][i]], d = table[from[3][i]];
                to[0][i] = a;
                to[1][i] = b;
                to[2][i] = c;
                to[3][i] = d;
            }
        }
    }
    return PINF_OK;
}
