/* Layer, RMS and L2 norms in two passes over a line, or three with a mean. The includer defines
 * `lanes`; what is left of a line after its last sixteen floats is scalar. */
#ifndef PINF_NORM_LANES_H
#define PINF_NORM_LANES_H

#include "line.h"
#include "portable/float_math.h"

PINF_INLINE float sum_line(const float *values, size_t length, float centre, bool squared) {
    lanes sums = lanes_of(0.0f);
    size_t i = 0;
    for (; i + 16 <= length; i += 16) {
        const lanes terms = lanes_add(lanes_load(values + i), lanes_of(-centre));
        sums = squared ? lanes_multiply_add(sums, terms, terms) : lanes_add(sums, terms);
    }
    float total = lanes_total(sums);
    for (; i < length; i++) {
        const float term = values[i] - centre;
        total += squared ? term * term : term;
    }
    return total;
}

static void normalize_line(const pinf_line *line) {
    const pinf_call *call = line->call;
    const pinf_norm_f32_params *norm = call->params;
    const float *input = line->input;
    const float *gain = call->op->input_count > 1 ? (const void *)call->operands[1].data : NULL;
    const float *bias = call->op->input_count > 2 ? (const void *)call->operands[2].data : NULL;
    float *output = line->output;
    const size_t length = line->length;
    const bool centres = norm->kind == PINF_NORM_KIND_LAYER;
    const float mean = centres ? sum_line(input, length, 0.0f, false) / (float)length : 0.0f;
    const float squares = sum_line(input, length, mean, true);
    const float factor = 1.0f / (norm->kind == PINF_NORM_KIND_L2
                                     ? pinf_float_max(pinf_sqrt(squares), norm->epsilon)
                                     : pinf_sqrt(squares / (float)length + norm->epsilon));
    size_t i = 0;
    for (; i + 16 <= length; i += 16) {
        lanes values = lanes_add(lanes_load(input + i), lanes_of(-mean));
        values = lanes_multiply(values, lanes_of(factor));
        if (gain) {
            values = lanes_multiply(values, lanes_load(gain + i));
        }
        if (bias) {
            values = lanes_add(values, lanes_load(bias + i));
        }
        lanes_store(output + i, values);
    }
    for (; i < length; i++) {
        const float value = (input[i] - mean) * factor * (gain ? gain[i] : 1.0f);
        output[i] = bias ? value + bias[i] : value;
    }
}

#endif
