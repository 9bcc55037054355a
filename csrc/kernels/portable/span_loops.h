/* The elementwise loops that vectorize. They are inline, so that an ISA can build them wider. */
#ifndef PINF_SPAN_LOOPS_H
#define PINF_SPAN_LOOPS_H

#include "../span.h"
#include "float_math.h"

/* A word at a time where the addresses allow. */
static inline void pinf_flip_span(const pinf_span *span) {
    const bool aligned = ((uintptr_t)span->input | (uintptr_t)span->output) % 4 == 0;
    const size_t count = span->count, words = aligned ? count / 4 : 0;
    const void *input = span->input;
    void *output = span->output;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < words; i++) {
        ((uint32_t *)output)[i] = ((const uint32_t *)input)[i] ^ 0x80808080u;
    }
    PINF_ELEMENTWISE
    for (size_t i = 4 * words; i < count; i++) {
        ((uint8_t *)output)[i] = ((const uint8_t *)input)[i] ^ 0x80;
    }
}

static inline void pinf_clip_span(const pinf_span *span) {
    const pinf_clip_f32_params bounds = *(const pinf_clip_f32_params *)span->params;
    const float *input = span->input;
    float *output = span->output;
    const size_t count = span->count;
    PINF_ELEMENTWISE
    for (size_t i = 0; i < count; i++) {
        output[i] = pinf_clip(input[i], bounds.low, bounds.high);
    }
}

#define ACTIVATION(name, formula)                                                                  \
    case PINF_ACTIVATION_##name:                                                                   \
        PINF_ELEMENTWISE                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            const float x = input[i];                                                              \
            output[i] = (formula);                                                                 \
        }                                                                                          \
        break

static inline void pinf_activation_span(const pinf_span *span) {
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
        ACTIVATION(SOFTPLUS, pinf_softplus(x));
    }
}

/* The grid of the span's element `at`, and where the elements that share it end. */
static inline pinf_grid_entry pinf_grid_at(const pinf_span *span, const pinf_grids *grids,
                                           size_t at, size_t *end) {
    size_t flat = span->first + at;
    size_t rest = grids->run - flat % grids->run;
    *end = rest < span->count - at ? at + rest : span->count;
    return ((const pinf_grid_entry *)span->table)[flat / grids->run % grids->count];
}

PINF_INLINE void pinf_quantize_to(const pinf_span *span, uint32_t bytes, bool half_even) {
    const pinf_grids *grids = &((const pinf_quantize_params *)span->params)->grids;
    const float *input = span->input;
    void *output = span->output;
    for (size_t begin = 0, end; begin < span->count; begin = end) {
        const pinf_grid_entry grid = pinf_grid_at(span, grids, begin, &end);
        const int32_t zero_point = pinf_clamp(grid.zero_point, -65536, 65536);
        const float low = (float)(pinf_lowest(grids->type) - zero_point);
        const float high = (float)(pinf_highest(grids->type) - zero_point);
        PINF_ELEMENTWISE
        for (size_t i = begin; i < end; i++) {
            float ratio = input[i] / grid.scale;
            ratio = pinf_clip(pinf_choose(ratio == ratio, ratio, 0.0f), low, high);
            /* With exactly a half added, the float just below a half would round up too. */
            float nearest =
                half_even ? pinf_round(ratio) : ratio + pinf_copy_sign(0.49999997f, ratio);
            pinf_store(bytes, output, i, (int32_t)nearest + zero_point);
        }
    }
}

static inline void pinf_quantize_span(const pinf_span *span) {
    const pinf_quantize_params *params = span->params;
    if (pinf_element_bytes(params->grids.type) == 2) {
        pinf_quantize_to(span, 2, params->half_even);
    } else if (params->half_even) {
        pinf_quantize_to(span, 1, true);
    } else {
        pinf_quantize_to(span, 1, false);
    }
}

#endif
