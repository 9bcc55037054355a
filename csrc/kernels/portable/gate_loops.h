/* The gated activation. Inline, so that an ISA can build the loops wider. */
#ifndef PINF_GATE_LOOPS_H
#define PINF_GATE_LOOPS_H

#include "../elements.h"
#include "float_math.h"

#define GATE(name, formula)                                                                        \
    case PINF_ACTIVATION_##name:                                                                   \
        PINF_ELEMENTWISE                                                                           \
        for (size_t i = begin; i < end; i++) {                                                     \
            const float x = gates[i];                                                              \
            output[i] = x * (formula) * values[i];                                                 \
        }                                                                                          \
        break

static inline int pinf_gate_rows(const pinf_call *call, const pinf_window *window) {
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

#endif
