/* The quantized LSTM and SVDF, with TFLite Micro's bits. Neither needs scratch. */
#include "../rescale.h"
#include "sigmoid16.h"

enum { GATES = 4, SIGMOID_ENTRIES = 256, THIRDS = 3, LONGEST_AXIS = 1 << 16 };

static int32_t dot(const int8_t *weights, const int8_t *values, uint32_t count, int32_t bias) {
    int32_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum += weights[i] * values[i];
    }
    return pinf_wrapping_add(sum, bias);
}

static int32_t scaled(int32_t value, const pinf_scale *scale) {
    return pinf_rescale(value, scale->multiplier, scale->shift);
}

static int32_t saturate16(int32_t value) {
    return pinf_clamp(value, INT16_MIN, INT16_MAX);
}

static bool is_axis(uint32_t length) {
    return length - 1 < LONGEST_AXIS;
}

int pinf_check_lstm_i8(const pinf_call *call) {
    const pinf_lstm_i8_params *lstm = call->params;
    const pinf_operand *operands = call->operands;
    uint64_t state = (uint64_t)lstm->batch * lstm->units;
    uint64_t row_bytes = 2 * sizeof(int32_t) + (uint64_t)lstm->depth + lstm->units;
    bool sound = pinf_has_operands(call, 3, 3) && lstm->steps - 1 < INT32_MAX &&
                 is_axis(lstm->batch) && is_axis(lstm->depth) && is_axis(lstm->units) &&
                 lstm->tanh_shift < 16 && lstm->tanh_multiplier < 1 << 15 &&
                 pinf_has_table(call, 2 * SIGMOID_ENTRIES + row_bytes * GATES * lstm->units) &&
                 pinf_is_whole(&operands[0], (uint64_t)lstm->steps * lstm->batch * lstm->depth) &&
                 pinf_is_whole(&operands[1], state) && pinf_is_whole(&operands[2], 2 * state) &&
                 pinf_is_whole(&operands[3], lstm->steps * state) &&
                 pinf_is_whole(&operands[4], state) && pinf_is_whole(&operands[5], 2 * state);
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

static void lstm_step(const pinf_lstm_i8_params *lstm, const uint8_t *table, const int8_t *input,
                      const int8_t *previous, int16_t *cell, int8_t *hidden) {
    const size_t units = lstm->units, depth = lstm->depth;
    const uint16_t *sigmoids = (const void *)table;
    const int32_t *biases = (const void *)(sigmoids + SIGMOID_ENTRIES);
    const int8_t *weights = (const void *)(biases + 2 * GATES * units);
    for (size_t unit = 0; unit < units; unit++) {
        int32_t sums[GATES];
        for (size_t gate = 0; gate < GATES; gate++) {
            size_t row = gate * units + unit;
            const int8_t *own = weights + row * (depth + units);
            int32_t share = dot(own, input, lstm->depth, biases[2 * row]);
            int32_t recalled = dot(own + depth, previous, lstm->units, biases[2 * row + 1]);
            share = saturate16(scaled(share, &lstm->input_scales[gate]));
            recalled = saturate16(scaled(recalled, &lstm->recurrent_scales[gate]));
            sums[gate] = THIRDS * saturate16(share + recalled);
        }
        int32_t admitted = pinf_sigmoid16(sigmoids, sums[0]) * pinf_tanh16(sigmoids, sums[2]);
        int32_t kept = pinf_sigmoid16(sigmoids, sums[1]) * cell[unit];
        int32_t value = saturate16(scaled(kept, &lstm->keep_scale)) +
                        saturate16(scaled(admitted, &lstm->admit_scale));
        cell[unit] = (int16_t)pinf_clamp(value, lstm->cell_low, lstm->cell_high);

        int32_t half = (1 << lstm->tanh_shift) >> 1;
        int32_t position = (cell[unit] * lstm->tanh_multiplier + half) >> lstm->tanh_shift;
        int32_t emitted = pinf_sigmoid16(sigmoids, sums[3]) * pinf_tanh16(sigmoids, position);
        emitted = pinf_wrapping_add(scaled(emitted, &lstm->emit_scale), lstm->hidden_zero_point);
        hidden[unit] = (int8_t)pinf_clamp(emitted, INT8_MIN, INT8_MAX);
    }
}

int pinf_lstm_i8_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_lstm_i8_params *lstm = call->params;
    const size_t state = (size_t)lstm->batch * lstm->units;
    const int8_t *input = (const void *)call->operands[0].data;
    const int8_t *previous = (const void *)call->operands[1].data;
    int8_t *hidden = (void *)call->operands[3].data;
    int16_t *cell = (void *)call->operands[5].data;
    memmove(cell, call->operands[2].data, state * sizeof *cell);
    for (uint32_t step = 0; step < lstm->steps; step++) {
        for (size_t at = 0; at < state; at += lstm->units, input += lstm->depth) {
            lstm_step(lstm, window->weights, input, previous + at, cell + at, hidden + at);
        }
        previous = hidden;
        hidden += state;
    }
    memmove(call->operands[4].data, previous, state);
    return PINF_OK;
}

int pinf_check_svdf_i8(const pinf_call *call) {
    const pinf_svdf_i8_params *svdf = call->params;
    const pinf_operand *operands = call->operands;
    uint64_t filters = (uint64_t)svdf->units * svdf->rank;
    uint64_t kept = filters * svdf->memory * svdf->feature_bytes;
    bool sound = pinf_has_operands(call, 2, 2) && is_axis(svdf->batch) && is_axis(svdf->depth) &&
                 is_axis(svdf->units) && is_axis(svdf->rank) && is_axis(svdf->memory) &&
                 (svdf->feature_bytes == 1 || svdf->feature_bytes == 2) &&
                 pinf_has_table(call, 4 * (svdf->units + filters) + kept + filters * svdf->depth) &&
                 pinf_is_whole(&operands[0], (uint64_t)svdf->batch * svdf->depth) &&
                 pinf_is_whole(&operands[1], svdf->batch * kept) &&
                 pinf_is_whole(&operands[2], (uint64_t)svdf->batch * svdf->units) &&
                 pinf_is_whole(&operands[3], svdf->batch * kept);
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

/* Puts `newest` last in a filter's memory, and adds the memory's weighted sum to `sum`. */
static int32_t remember(const pinf_svdf_i8_params *svdf, void *features, const void *weights,
                        int32_t newest, int32_t sum) {
    if (svdf->feature_bytes == 1) {
        ((int8_t *)features)[svdf->memory - 1] = (int8_t)pinf_clamp(newest, INT8_MIN, INT8_MAX);
        return dot(weights, features, svdf->memory, sum);
    }
    int16_t *wide = features;
    wide[svdf->memory - 1] = (int16_t)saturate16(newest);
    for (uint32_t i = 0; i < svdf->memory; i++) {
        sum = pinf_wrapping_add(sum, wide[i] * ((const int16_t *)weights)[i]);
    }
    return sum;
}

int pinf_svdf_i8_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_svdf_i8_params *svdf = call->params;
    const size_t filters = (size_t)svdf->units * svdf->rank;
    const size_t span = (size_t)svdf->memory * svdf->feature_bytes;
    const int32_t *unit_biases = (const void *)window->weights;
    const int32_t *filter_biases = unit_biases + svdf->units;
    const int8_t *time_weights = (const void *)(filter_biases + filters);
    const int8_t *feature_weights = time_weights + filters * span;
    const int8_t *input = (const void *)call->operands[0].data;
    int8_t *output = (void *)call->operands[2].data;
    uint8_t *features = call->operands[3].data;

    /* One shift serves all filters: what spills into a filter's last place is overwritten. */
    memmove(features, call->operands[1].data + svdf->feature_bytes,
            svdf->batch * filters * span - svdf->feature_bytes);
    for (uint32_t row = 0; row < svdf->batch; row++, input += svdf->depth) {
        for (size_t unit = 0, filter = 0; unit < svdf->units; unit++) {
            int32_t sum = unit_biases[unit];
            for (uint32_t i = 0; i < svdf->rank; i++, filter++, features += span) {
                const int8_t *own = feature_weights + filter * svdf->depth;
                int32_t newest = dot(own, input, svdf->depth, filter_biases[filter]);
                newest = scaled(newest, &svdf->feature_scale);
                newest = pinf_wrapping_add(newest, svdf->feature_zero_point);
                sum = remember(svdf, features, time_weights + filter * span, newest, sum);
            }
            sum = pinf_wrapping_add(scaled(sum, &svdf->output_scale), svdf->output_zero_point);
            *output++ = (int8_t)pinf_clamp(sum, INT8_MIN, INT8_MAX);
        }
    }
    return PINF_OK;
}
