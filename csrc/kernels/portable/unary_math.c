/* The rarer functions of a float, apart from the activations so that most firmware omits them. */
#include "../span.h"
#include "float_math.h"

static float sign(float x) {
    return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x;
}

static float reciprocal_root(float x) {
    return 1.0f / pinf_sqrt(x);
}

static float arc_tangent(float x) {
    return pinf_atan2(x, 1.0f);
}

static float (*const functions[])(float) = {
    [PINF_MATH_SIGN] = sign,
    [PINF_MATH_SQRT] = pinf_sqrt,
    [PINF_MATH_RSQRT] = reciprocal_root,
    [PINF_MATH_LOG] = pinf_log,
    [PINF_MATH_FLOOR] = pinf_floor,
    [PINF_MATH_CEIL] = pinf_ceil,
    [PINF_MATH_ROUND] = pinf_round,
    [PINF_MATH_SIN] = pinf_sin,
    [PINF_MATH_COS] = pinf_cos,
    [PINF_MATH_TAN] = pinf_tan,
    [PINF_MATH_ASIN] = pinf_asin,
    [PINF_MATH_ACOS] = pinf_acos,
    [PINF_MATH_ATAN] = arc_tangent,
    [PINF_MATH_SINH] = pinf_sinh,
    [PINF_MATH_COSH] = pinf_cosh,
    [PINF_MATH_ASINH] = pinf_asinh,
    [PINF_MATH_ACOSH] = pinf_acosh,
    [PINF_MATH_ATANH] = pinf_atanh,
};

int pinf_check_math_f32(const pinf_call *call) {
    const pinf_math_f32_params *params = call->params;
    bool known = params->function < sizeof functions / sizeof functions[0];
    return known ? pinf_check_spans(call, 4, 4) : PINF_ERROR_MALFORMED;
}

static void apply(const pinf_span *span) {
    float (*function)(float) = functions[((const pinf_math_f32_params *)span->params)->function];
    const float *input = span->input;
    float *output = span->output;
    const size_t count = span->count;
    /* Dynamic quantization rounds whole activations, so this one is inlined to vectorize. */
    if (((const pinf_math_f32_params *)span->params)->function == PINF_MATH_ROUND) {
        PINF_ELEMENTWISE
        for (size_t i = 0; i < count; i++) {
            output[i] = pinf_round(input[i]);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        output[i] = function(input[i]);
    }
}

int pinf_math_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_span(call, window, apply);
}
