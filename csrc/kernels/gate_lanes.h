/* The gates that are x * sigmoid(u), as x / (1 + exp(-u)). The includer defines `lanes`. A row's
 * last values go through a padded copy, so that none depends on where the window ends. */
#ifndef PINF_GATE_LANES_H
#define PINF_GATE_LANES_H

#include "exp_lanes.h"

PINF_INLINE void gate_lanes(const float *gates, const float *values, float *output, bool is_swish) {
    const lanes x = lanes_load(gates);
    const lanes slope =
        is_swish ? lanes_of(-1.0f)
                 : lanes_add_scaled(lanes_of(-1.59576912f), lanes_multiply(x, x), -0.0713548163f);
    const lanes power = lanes_exp(lanes_min(lanes_of(87.0f), lanes_multiply(x, slope)));
    const lanes opened = lanes_divide(x, lanes_add(power, lanes_of(1.0f)));
    lanes_store(output, lanes_multiply(opened, lanes_load(values)));
}

PINF_INLINE void gate_row(const float *gates, const float *values, float *output, size_t count,
                          bool is_swish) {
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        gate_lanes(gates + i, values + i, output + i, is_swish);
    }
    if (i < count) {
        const size_t bytes = (count - i) * sizeof(float);
        float padded[2][16] = {{0}};
        memcpy(padded[0], gates + i, bytes);
        memcpy(padded[1], values + i, bytes);
        gate_lanes(padded[0], padded[1], padded[0], is_swish);
        memcpy(output + i, padded[0], bytes);
    }
}

static int gate(const pinf_call *call, const pinf_window *window) {
    const pinf_gate_f32_params *params = call->params;
    const size_t begin = window->column_begin, count = window->column_end - begin;
    if (params->function == PINF_ACTIVATION_GELU) {
        return pinf_gate_f32_portable(call, window);
    }
    for (uint32_t row = window->row_begin; row < window->row_end; row++) {
        const float *gates = (float *)pinf_row(&call->operands[0], row) + begin;
        const float *values =
            (float *)pinf_row(&call->operands[1], row) + params->value_offset + begin;
        float *output = (float *)pinf_row(&call->operands[2], row) + begin;
        if (params->function == PINF_ACTIVATION_SWISH) {
            gate_row(gates, values, output, count, true);
        } else {
            gate_row(gates, values, output, count, false);
        }
    }
    return PINF_OK;
}

#endif
