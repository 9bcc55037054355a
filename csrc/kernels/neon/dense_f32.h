/* Products with float matrices, and quantizing the activations of group-wise ones. */
#include "lanes.h"

#include "../dense_lanes.h"

int pinf_dense_f32_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_dense_tile(call, window, LANES_TILE_ROWS, NULL, multiply_floats);
}

PINF_INLINE uint32_t largest_magnitude(const float *values) {
    uint32x4_t peaks = vdupq_n_u32(0);
    UNROLLED
    for (int i = 0; i < PINF_BLOCK_DEPTH; i += 4) {
        peaks = vmaxq_u32(peaks, vreinterpretq_u32_f32(vabsq_f32(vld1q_f32(values + i))));
    }
    const uint32x2_t two = vmax_u32(vget_low_u32(peaks), vget_high_u32(peaks));
    return vget_lane_u32(vpmax_u32(two, two), 0);
}

/* Adding 1.5 * 2^23 leaves the nearest integer, ties to even, in a float's low bits. */
PINF_INLINE int16x4_t nearest_steps(const float *values, float factor) {
    const float32x4_t scaled = vmulq_n_f32(vld1q_f32(values), factor);
    return vmovn_s32(vreinterpretq_s32_f32(vaddq_f32(scaled, vdupq_n_f32(0x1.8p23f))));
}

PINF_INLINE void quantize_block(const float *values, pinf_block *block) {
    const float factor = pinf_set_block_scale(block, largest_magnitude(values));
    if (factor == 0) {
        memset(block->stored, 0, sizeof block->stored);
        block->total = 0;
        return;
    }
    int16x8_t totals = vdupq_n_s16(0);
    UNROLLED
    for (int i = 0; i < PINF_BLOCK_DEPTH; i += 8) {
        const int16x8_t steps =
            vcombine_s16(nearest_steps(values + i, factor), nearest_steps(values + i + 4, factor));
        vst1_s8(block->stored + i, vmovn_s16(steps));
        totals = vaddq_s16(totals, steps);
    }
    const int64x2_t two = vpaddlq_s32(vpaddlq_s16(totals));
    block->total = (int32_t)(vgetq_lane_s64(two, 0) + vgetq_lane_s64(two, 1));
}

int pinf_quantize_blocks_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_block(call, window, quantize_block);
}
