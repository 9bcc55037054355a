/* 3x3 float depthwise convolution, 4 channels at a time: nine registers of weights and nine of
 * inputs. Each column has its own sum, since nine dependent multiply-adds would wait on another. */
#include "../filter.h"
#include "vectors.h"

enum { ELEMENT_BYTES = 4, PANEL_CHANNELS = 8, CHANNELS = 4, TAP_BYTES = 32 };

typedef struct {
    float32x4_t rows[3];
} column;

typedef struct {
    column weights[3];
    float32x4_t bias, low, high;
    uint32_t count;
} channel_block;

PINF_INLINE column load_column(const uint8_t *top, const uint8_t *middle, const uint8_t *bottom) {
    return (column){{load_floats(top), load_floats(middle), load_floats(bottom)}};
}

PINF_INLINE void open_block(channel_block *block, const pinf_float_filter *filter,
                            const uint8_t *panel, uint32_t lane, uint8_t filler[16]) {
    const uint8_t *bias = panel + lane * ELEMENT_BYTES;
    block->bias = load_floats(bias);
    block->low = vdupq_n_f32(filter->low);
    block->high = vdupq_n_f32(filter->high);
    UNROLLED
    for (int tap = 0; tap < 3; tap++) {
        const uint8_t *top = bias + (1 + tap) * TAP_BYTES;
        block->weights[tap] = load_column(top, top + 3 * TAP_BYTES, top + 6 * TAP_BYTES);
    }
    memset(filler, 0, 16);
}

PINF_INLINE float32x4_t column_sum(column values, column weights) {
    const float32x4_t top = vmulq_f32(values.rows[0], weights.rows[0]);
    return multiply_add(multiply_add(top, values.rows[1], weights.rows[1]), values.rows[2],
                        weights.rows[2]);
}

PINF_INLINE void store_output(const channel_block *block, uint8_t *output, column left,
                              column middle, column right) {
    const float32x4_t first = vaddq_f32(column_sum(left, block->weights[0]), block->bias);
    const float32x4_t rest =
        vaddq_f32(column_sum(middle, block->weights[1]), column_sum(right, block->weights[2]));
    const float32x4_t result = clamp_floats(vaddq_f32(first, rest), block->low, block->high);
    if (USUALLY(block->count == CHANNELS)) {
        vst1q_f32((void *)output, result);
    } else {
        store_floats(output, result, result, block->count % CHANNELS);
    }
}

#include "slide_3x3.h"

int pinf_depthwise_f32_3x3_neon(const pinf_call *call, const pinf_window *window) {
    return depthwise_3x3(call, window);
}
