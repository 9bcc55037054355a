/* The gated activation of a transformer's MLP. */
#include "../elements.h"
#include "float_math.h"

int pinf_check_gate_f32(const pinf_call *call) {
    const pinf_gate_f32_params *params = call->params;
    const uint32_t rows = call->op->rows, function = params->function;
    const uint64_t bytes = (uint64_t)call->op->columns * sizeof(float);
    const uint64_t input_bytes = bytes + (uint64_t)params->value_offset * sizeof(float);
    return pinf_verdict(pinf_has_operands(call, 2, 1) &&
                        (function == PINF_ACTIVATION_SWISH || function == PINF_ACTIVATION_GELU ||
                         function == PINF_ACTIVATION_GELU_TANH) &&
                        pinf_has_rows(&call->operands[0], rows, input_bytes) &&
                        pinf_has_rows(&call->operands[1], rows, input_bytes) &&
                        pinf_has_rows(&call->operands[2], rows, bytes));
}

#define GATE(name, formula)                                                                        \
    case PINF_ACTIVATION_##name:                                                                   \
        PINF_ELEMENTWISE                                                                           \
        for (size_t i = begin; i < end; i++) {                                                     \
            const float x = gates[i];                                                              \
            output[i] = x * (formula) * values[i];                                                 \
        }                                                                                          \
        break

int pinf_gate_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_gate_f32_params *params = call->params;
    const size_t begin = window->column_begin, end = window->column_end;
    for (uint32_t row = window->row_begin; row < window->row_end; row++) {
        const float *gates = pinf_row(&call->operands[0], row);
        const float *values = (float *)pinf_row(&call->operands[1], row) + params->value_offset;
        float *output = pinf_row(&call->operands[2], row);
        switch (params->function) {
            GATE(SWISH, pinf_sigmoid(x));
            GATE(GELU, 0.5f + 0.5f * pinf_erf(0.707106781f * x));
            GATE(GELU_TANH, pinf_sigmoid(x * (1.59576912f + 0.0713548163f * x * x)));
        }
    }
    return PINF_OK;
}
