/* The gated activation of a transformer's MLP. */
#include "gate_loops.h"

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

int pinf_gate_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_gate_rows(call, window);
}
