/* Softmax of floats, inline so that an ISA can build it wider.
 *
 * The exponentials of a whole row are taken in one loop, which vectorizes however short the lines
 * are. Lines along another axis than the last go side by side, a cache line at a time. */
#ifndef PINF_SOFTMAX_FLOAT_LOOPS_H
#define PINF_SOFTMAX_FLOAT_LOOPS_H

#include "float_lines.h"

enum { PINF_SOFTMAX_LINES = 16 };

/* Below the least exponent, a power is subnormal and slow, and counts for nothing beside one. */
PINF_INLINE float pinf_softmax_power(float exponent) {
    const float least = -87.0f;
    uint32_t power;
    const float fraction =
        1.0f + pinf_exp_split(pinf_choose(exponent < least, least, exponent), &power);
    return pinf_choose(exponent < least, 0.0f, fraction * pinf_float_from((power + 127u) << 23));
}

/* Turns a float's bits into an integer of the same order, and back. A compiler vectorizes the
 * maximum of integers, but not that of floats. */
PINF_INLINE int32_t pinf_float_order(uint32_t bits) {
    return (int32_t)(bits ^ ((0u - (bits >> 31)) >> 1));
}

/* `width` neighbouring lines, each less its largest. */
PINF_INLINE void pinf_softmax_exponents(const float *input, float *output, size_t length,
                                        size_t stride, size_t width, float beta) {
    int32_t orders[PINF_SOFTMAX_LINES];
    float largest[PINF_SOFTMAX_LINES];
    for (size_t x = 0; x < width; x++) {
        orders[x] = INT32_MIN;
    }
    for (size_t i = 0; i < length; i++) {
        for (size_t x = 0; x < width; x++) {
            const int32_t order = pinf_float_order(pinf_float_bits(beta * input[i * stride + x]));
            orders[x] = order > orders[x] ? order : orders[x];
        }
    }
    for (size_t x = 0; x < width; x++) {
        largest[x] = pinf_float_from((uint32_t)pinf_float_order((uint32_t)orders[x]));
    }
    PINF_ELEMENTWISE
    for (size_t i = 0; i < length; i++) {
        PINF_ELEMENTWISE
        for (size_t x = 0; x < width; x++) {
            output[i * stride + x] = beta * input[i * stride + x] - largest[x];
        }
    }
}

PINF_INLINE void pinf_softmax_shares(float *powers, size_t length, size_t stride, size_t width) {
    float shares[PINF_SOFTMAX_LINES];
    for (size_t x = 0; x < width; x++) {
        shares[x] = stride == 1 ? pinf_line_sum(powers, length, 1, 0.0f, false) : powers[x];
    }
    for (size_t i = 1; stride != 1 && i < length; i++) {
        for (size_t x = 0; x < width; x++) {
            shares[x] += powers[i * stride + x];
        }
    }
    for (size_t x = 0; x < width; x++) {
        shares[x] = 1.0f / shares[x];
    }
    for (size_t i = 0; i < length; i++) {
        for (size_t x = 0; x < width; x++) {
            powers[i * stride + x] *= shares[x];
        }
    }
}

static inline void pinf_softmax_logarithms(float *exponents, size_t length, size_t stride) {
    float total = 0;
    for (size_t i = 0; i < length; i++) {
        total += pinf_softmax_power(exponents[i * stride]);
    }
    const float log_total = pinf_log(total);
    for (size_t i = 0; i < length; i++) {
        exponents[i * stride] -= log_total;
    }
}

PINF_INLINE void pinf_softmax_row(const pinf_softmax_f32_params *params, const float *input,
                                  float *output, size_t stride) {
    const size_t length = params->lines.length, block = length * stride;
    const size_t count = params->lines.blocks * block;
    for (size_t start = 0; start < count; start += block) {
        for (size_t x = 0; x < stride; x += PINF_SOFTMAX_LINES) {
            const size_t width = pinf_min(PINF_SOFTMAX_LINES, (uint32_t)(stride - x));
            pinf_softmax_exponents(input + start + x, output + start + x, length, stride, width,
                                   params->beta);
        }
        for (size_t x = 0; params->log && x < stride; x++) {
            pinf_softmax_logarithms(output + start + x, length, stride);
        }
    }
    if (params->log) {
        return;
    }
    for (size_t at = 0; at < count; at++) {
        output[at] = pinf_softmax_power(output[at]);
    }
    for (size_t start = 0; start < count; start += block) {
        for (size_t x = 0; x < stride; x += PINF_SOFTMAX_LINES) {
            const size_t width = pinf_min(PINF_SOFTMAX_LINES, (uint32_t)(stride - x));
            pinf_softmax_shares(output + start + x, length, stride, width);
        }
    }
}

static inline int pinf_softmax_rows(const pinf_call *call, const pinf_window *window) {
    const pinf_softmax_f32_params *params = call->params;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const float *input = pinf_row(&call->operands[0], y);
        float *output = pinf_row(&call->operands[1], y);
        if (params->lines.stride == 1) {
            pinf_softmax_row(params, input, output, 1);
        } else {
            pinf_softmax_row(params, input, output, params->lines.stride);
        }
    }
    return PINF_OK;
}

#endif
