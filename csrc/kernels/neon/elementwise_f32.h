/* Float arithmetic and the piecewise activations, 8 values at a time. Compilers vectorize no floats
 * for Armv7, and on AArch64 they clamp with compares and selects. The rest stays portable. */
#include "../span.h"
#include "../walk.h"
#include "vectors.h"

PINF_INLINE float32x4_t scale_negatives(float32x4_t values, float32x4_t slopes) {
    return vbslq_f32(vcltq_f32(values, vdupq_n_f32(0)), vmulq_f32(values, slopes), values);
}

PINF_INLINE float32x4_t combine(float32x4_t a, float32x4_t b, uint32_t function) {
    switch (function) {
    case PINF_ARITHMETIC_ADD:
        return vaddq_f32(a, b);
    case PINF_ARITHMETIC_SUB:
        return vsubq_f32(a, b);
    case PINF_ARITHMETIC_MUL:
        return vmulq_f32(a, b);
    default:
        return scale_negatives(a, b);
    }
}

PINF_INLINE void combine_lines(const pinf_tile *tile, uint32_t function) {
    const pinf_binary_f32_params *params = tile->params;
    const float32x4_t low = vdupq_n_f32(params->low), high = vdupq_n_f32(params->high);
    const bool left_moves = pinf_tile_step(tile, 0), right_moves = pinf_tile_step(tile, 1);
    const uint32_t count = tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const float *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        float *output = pinf_tile_line(tile, 2, line);
        const float32x4_t first_left = vld1q_dup_f32(left), first_right = vld1q_dup_f32(right);
        for (size_t x = 0; x < count; x += 8) {
            float32x4_t results[2];
            UNROLLED
            for (int i = 0; i < 2; i++) {
                const float32x4_t a = left_moves ? load_floats(left + x + 4 * i) : first_left;
                const float32x4_t b = right_moves ? load_floats(right + x + 4 * i) : first_right;
                results[i] = clamp_floats(combine(a, b, function), low, high);
            }
            store_floats(output + x, results[0], results[1], pinf_min(count - (uint32_t)x, 8));
        }
    }
}

static void combine_tile(const pinf_tile *tile) {
    switch (((const pinf_binary_walk *)tile->params)->function) {
    case PINF_ARITHMETIC_ADD:
        combine_lines(tile, PINF_ARITHMETIC_ADD);
        break;
    case PINF_ARITHMETIC_SUB:
        combine_lines(tile, PINF_ARITHMETIC_SUB);
        break;
    case PINF_ARITHMETIC_MUL:
        combine_lines(tile, PINF_ARITHMETIC_MUL);
        break;
    default:
        combine_lines(tile, PINF_ARITHMETIC_PRELU);
    }
}

int pinf_binary_f32_neon(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    switch (walk->function) {
    case PINF_ARITHMETIC_ADD:
    case PINF_ARITHMETIC_SUB:
    case PINF_ARITHMETIC_MUL:
    case PINF_ARITHMETIC_PRELU:
        return pinf_each_tile(call, window, &walk->loops, walk->strides, combine_tile);
    default:
        return pinf_binary_f32_portable(call, window);
    }
}

PINF_INLINE float32x4_t activate(float32x4_t x, float32x4_t alpha, float32x4_t beta,
                                 uint32_t function) {
    const float32x4_t zero = vdupq_n_f32(0);
    if (function == PINF_ACTIVATION_HARD_SWISH) {
        const float32x4_t gate = clamp_floats(vaddq_f32(x, vdupq_n_f32(3)), zero, vdupq_n_f32(6));
        return vmulq_f32(x, vmulq_n_f32(gate, 1.0f / 6));
    }
    if (function == PINF_ACTIVATION_HARD_SIGMOID) {
        return clamp_floats(multiply_add(beta, alpha, x), zero, vdupq_n_f32(1));
    }
    return scale_negatives(x, alpha);
}

PINF_INLINE void activate_as(const pinf_span *span, uint32_t function) {
    const pinf_activation_f32_params *params = span->params;
    const float32x4_t alpha = vdupq_n_f32(params->alpha), beta = vdupq_n_f32(params->beta);
    const float *input = span->input;
    float *output = span->output;
    for (size_t left = span->count, count; left > 0; left -= count, input += 8, output += 8) {
        count = left < 8 ? left : 8;
        store_floats(output, activate(load_floats(input), alpha, beta, function),
                     activate(load_floats(input + 4), alpha, beta, function), (uint32_t)count);
    }
}

static void hard_swish_span(const pinf_span *span) {
    activate_as(span, PINF_ACTIVATION_HARD_SWISH);
}

static void hard_sigmoid_span(const pinf_span *span) {
    activate_as(span, PINF_ACTIVATION_HARD_SIGMOID);
}

static void leaky_relu_span(const pinf_span *span) {
    activate_as(span, PINF_ACTIVATION_LEAKY_RELU);
}

int pinf_activation_f32_neon(const pinf_call *call, const pinf_window *window) {
    switch (((const pinf_activation_f32_params *)call->params)->function) {
    case PINF_ACTIVATION_HARD_SWISH:
        return pinf_each_span(call, window, hard_swish_span);
    case PINF_ACTIVATION_HARD_SIGMOID:
        return pinf_each_span(call, window, hard_sigmoid_span);
    case PINF_ACTIVATION_LEAKY_RELU:
        return pinf_each_span(call, window, leaky_relu_span);
    default:
        return pinf_activation_f32_portable(call, window);
    }
}
