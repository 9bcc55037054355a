/* Softmax of floats, and its logarithm. */
#include "float_lines.h"

int pinf_check_softmax_f32(const pinf_call *call) {
    const pinf_lines *lines = call->params;
    return pinf_verdict(pinf_lines_are(lines, PINF_ELEMENT_TYPE_FLOAT32) &&
                        pinf_lines_fit(call, 1, 1, lines->length));
}

/* Below this, an exponential is subnormal and slow, and counts for nothing beside one. */
PINF_INLINE float power_of(float exponent) {
    const float least = -87.0f;
    return pinf_choose(exponent < least, 0.0f, pinf_exp(pinf_clip(exponent, least, 0.0f)));
}

PINF_INLINE void softmax_with_stride(const pinf_line *line, size_t stride) {
    const pinf_softmax_f32_params *params = line->call->params;
    const float beta = params->beta;
    const float *input = line->input;
    float *output = line->output;
    const size_t length = line->length;
    float largest = beta * input[0];
    for (size_t i = 1; i < length; i++) {
        const float value = beta * input[i * stride];
        largest = value > largest ? value : largest;
    }
    if (params->log) {
        float total = 0;
        for (size_t i = 0; i < length; i++) {
            total += power_of(beta * input[i * stride] - largest);
        }
        const float log_total = pinf_log(total);
        for (size_t i = 0; i < length; i++) {
            output[i * stride] = (beta * input[i * stride] - largest) - log_total;
        }
        return;
    }
    PINF_ELEMENTWISE
    for (size_t i = 0; i < length; i++) {
        output[i * stride] = power_of(beta * input[i * stride] - largest);
    }
    const float share = 1.0f / pinf_line_sum(output, length, stride, 0.0f, false);
    for (size_t i = 0; i < length; i++) {
        output[i * stride] *= share;
    }
}

static void softmax(const pinf_line *line) {
    if (line->stride == 1) {
        softmax_with_stride(line, 1);
    } else {
        softmax_with_stride(line, line->stride);
    }
}

int pinf_softmax_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_line(call, window, softmax);
}
