/* The everyday functions of a float. Each gets a loop of its own, which vectorizes. */
#include "../span.h"
#include "float_math.h"

int pinf_check_clip_f32(const pinf_call *call) {
    return pinf_check_spans(call, 4, 4);
}

static void clip(const pinf_span *span) {
    const pinf_clip_f32_params bounds = *(const pinf_clip_f32_params *)span->params;
    const float *input = span->input;
    float *output = span->output;
    const size_t count = span->count;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < count; i++) {
        output[i] = pinf_clip(input[i], bounds.low, bounds.high);
    }
}

int pinf_clip_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, clip);
}

int pinf_check_activation_f32(const pinf_call *call) {
    const pinf_activation_f32_params *params = call->params;
    return params->function <= PINF_ACTIVATION_ELU ? pinf_check_spans(call, 4, 4)
                                                   : PINF_ERROR_MALFORMED;
}

#define ACTIVATION(name, formula)                                                                  \
    case PINF_ACTIVATION_##name:                                                                   \
        PINF_ELEMENTWISE                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            const float x = input[i];                                                              \
            output[i] = (formula);                                                                 \
        }                                                                                          \
        break

static void activate(const pinf_span *span) {
    const pinf_activation_f32_params *params = span->params;
    const float alpha = params->alpha, beta = params->beta;
    const float *input = span->input;
    float *output = span->output;
    const size_t count = span->count;
    switch (params->function) {
        ACTIVATION(ABS, pinf_abs(x));
        ACTIVATION(NEG, -x);
        ACTIVATION(SQUARE, (x * x));
        ACTIVATION(RECIPROCAL, 1.0f / x);
        ACTIVATION(EXP, pinf_exp(x));
        ACTIVATION(TANH, pinf_tanh(x));
        ACTIVATION(ERF, pinf_erf(x));
        ACTIVATION(SIGMOID, pinf_sigmoid(x));
        ACTIVATION(SWISH, (x * pinf_sigmoid(alpha * x)));
        ACTIVATION(GELU, 0.5f * x * (1.0f + pinf_erf(0.707106781f * x)));
        /* (1 + tanh(u)) / 2 is sigmoid(2 u). */
        ACTIVATION(GELU_TANH, (x * pinf_sigmoid(x * (1.59576912f + 0.0713548163f * x * x))));
        ACTIVATION(HARD_SIGMOID, pinf_clip(alpha * x + beta, 0.0f, 1.0f));
        ACTIVATION(HARD_SWISH, (x * (pinf_clip(x + 3.0f, 0.0f, 6.0f) * (1.0f / 6))));
        ACTIVATION(LEAKY_RELU, pinf_choose(x < 0.0f, alpha * x, x));
        ACTIVATION(ELU, pinf_choose(x < 0.0f, alpha * pinf_expm1(x), x));
    }
}

int pinf_activation_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, activate);
}
