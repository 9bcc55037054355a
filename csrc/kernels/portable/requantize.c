/* Integer functions of one element that are too wide for a table of 256. */
#include "../span.h"
#include "sigmoid16.h"

int pinf_check_requantize(const pinf_call *call) {
    const pinf_requantize_params *params = call->params;
    if (!pinf_is_integer(params->input_type, 4) || !pinf_is_integer(params->output_type, 4)) {
        return PINF_ERROR_MALFORMED;
    }
    return pinf_check_spans(call, pinf_element_bytes(params->input_type),
                            pinf_element_bytes(params->output_type));
}

static void requantize(const pinf_span *span) {
    const pinf_requantize_params params = *(const pinf_requantize_params *)span->params;
    const uint32_t output_bytes = pinf_element_bytes(params.output_type);
    for (size_t i = 0; i < span->count; i++) {
        int32_t stored = pinf_load(params.input_type, span->input, i);
        int32_t value = pinf_wrapping_subtract(stored, params.input_zero_point);
        int32_t steps = pinf_scaled(value, value < 0 ? params.below : params.above);
        pinf_store(output_bytes, span->output, i, pinf_on_grid(steps, params.output));
    }
}

int pinf_requantize_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, requantize);
}

int pinf_check_sigmoid_i16(const pinf_call *call) {
    const pinf_sigmoid_i16_params *params = call->params;
    bool sound = params->shift <= 31 && pinf_has_table(call, 256 * sizeof(uint16_t));
    return sound ? pinf_check_spans(call, 2, 2) : PINF_ERROR_MALFORMED;
}

static void sigmoid(const pinf_span *span) {
    const pinf_sigmoid_i16_params params = *(const pinf_sigmoid_i16_params *)span->params;
    const int32_t half = (int32_t)(1u << params.shift >> 1);
    const int16_t *input = span->input;
    int16_t *output = span->output;
    for (size_t i = 0; i < span->count; i++) {
        int32_t x = pinf_wrapping_add(input[i] * params.multiplier, half) >> params.shift;
        output[i] = params.tanh ? pinf_tanh16(span->table, x) : pinf_sigmoid16(span->table, x);
    }
}

int pinf_sigmoid_i16_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, sigmoid);
}
