/* Sixteen floats in four NEON registers; portable/lanes.h says what each function does. Six sums
 * and the widened operand take 28 of AArch64's 32 registers; two take 12 of Armv7's 16. */
#ifndef PINF_NEON_LANES_H
#define PINF_NEON_LANES_H

#include "vectors.h"

#ifdef __aarch64__
#define LANES_TILE_ROWS 6
#else
#define LANES_TILE_ROWS 2
#endif

typedef struct {
    float32x4_t q0, q1, q2, q3;
} lanes;

#define EACH_QUARTER(formula) ((lanes){formula(q0), formula(q1), formula(q2), formula(q3)})

PINF_INLINE lanes lanes_of(float value) {
    const float32x4_t four = vdupq_n_f32(value);
    return (lanes){four, four, four, four};
}

PINF_INLINE lanes lanes_load(const float *from) {
    return (lanes){vld1q_f32(from), vld1q_f32(from + 4), vld1q_f32(from + 8), vld1q_f32(from + 12)};
}

PINF_INLINE lanes widen_halves(int16x8_t low, int16x8_t high) {
    return (lanes){vcvtq_f32_s32(vmovl_s16(vget_low_s16(low))),
                   vcvtq_f32_s32(vmovl_s16(vget_high_s16(low))),
                   vcvtq_f32_s32(vmovl_s16(vget_low_s16(high))),
                   vcvtq_f32_s32(vmovl_s16(vget_high_s16(high)))};
}

PINF_INLINE lanes lanes_load_i16(const int16_t *from) {
    return widen_halves(vld1q_s16(from), vld1q_s16(from + 8));
}

PINF_INLINE lanes lanes_load_i8(const int8_t *from) {
    const int8x16_t bytes = vld1q_s8(from);
    return widen_halves(vmovl_s8(vget_low_s8(bytes)), vmovl_s8(vget_high_s8(bytes)));
}

/* Eight words of two bfloat16 each: the low halves, then the high ones. */
PINF_INLINE lanes lanes_load_pairs(const uint32_t *from) {
    const uint32x4_t a = vld1q_u32(from), b = vld1q_u32(from + 4), high = vdupq_n_u32(0xFFFF0000u);
    return (lanes){
        vreinterpretq_f32_u32(vshlq_n_u32(a, 16)), vreinterpretq_f32_u32(vshlq_n_u32(b, 16)),
        vreinterpretq_f32_u32(vandq_u32(a, high)), vreinterpretq_f32_u32(vandq_u32(b, high))};
}

PINF_INLINE void lanes_store(float *to, lanes values) {
    vst1q_f32(to, values.q0);
    vst1q_f32(to + 4, values.q1);
    vst1q_f32(to + 8, values.q2);
    vst1q_f32(to + 12, values.q3);
}

#define SUM(q) vaddq_f32(a.q, b.q)
PINF_INLINE lanes lanes_add(lanes a, lanes b) {
    return EACH_QUARTER(SUM);
}

#define PRODUCT(q) vmulq_f32(a.q, b.q)
PINF_INLINE lanes lanes_multiply(lanes a, lanes b) {
    return EACH_QUARTER(PRODUCT);
}

#define ADDED_PRODUCT(q) multiply_add(sums.q, a.q, b.q)
PINF_INLINE lanes lanes_multiply_add(lanes sums, lanes a, lanes b) {
    return EACH_QUARTER(ADDED_PRODUCT);
}

PINF_INLINE lanes lanes_add_scaled(lanes sums, lanes a, float factor) {
    return lanes_multiply_add(sums, a, lanes_of(factor));
}

#define GREATER(q) vmaxq_f32(a.q, b.q)
PINF_INLINE lanes lanes_max(lanes a, lanes b) {
    return EACH_QUARTER(GREATER);
}

#define LESSER(q) vminq_f32(a.q, b.q)
PINF_INLINE lanes lanes_min(lanes a, lanes b) {
    return EACH_QUARTER(LESSER);
}

/* Armv7 has only an estimate of the reciprocal, which two steps refine. */
PINF_INLINE float32x4_t divide(float32x4_t a, float32x4_t b) {
#ifdef __aarch64__
    return vdivq_f32(a, b);
#else
    float32x4_t inverse = vrecpeq_f32(b);
    inverse = vmulq_f32(inverse, vrecpsq_f32(b, inverse));
    return vmulq_f32(a, vmulq_f32(inverse, vrecpsq_f32(b, inverse)));
#endif
}

#define QUOTIENT(q) divide(a.q, b.q)
PINF_INLINE lanes lanes_divide(lanes a, lanes b) {
    return EACH_QUARTER(QUOTIENT);
}

#define SHIFTED(q) vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a.q), 23))
PINF_INLINE lanes lanes_to_exponent(lanes a) {
    return EACH_QUARTER(SHIFTED);
}

PINF_INLINE float lanes_total(lanes a) {
    const float32x4_t four = vaddq_f32(vaddq_f32(a.q0, a.q1), vaddq_f32(a.q2, a.q3));
    const float32x2_t two = vadd_f32(vget_low_f32(four), vget_high_f32(four));
    return vget_lane_f32(vpadd_f32(two, two), 0);
}

PINF_INLINE float lanes_highest(lanes a) {
    const float32x4_t four = vmaxq_f32(vmaxq_f32(a.q0, a.q1), vmaxq_f32(a.q2, a.q3));
    const float32x2_t two = vmax_f32(vget_low_f32(four), vget_high_f32(four));
    return vget_lane_f32(vpmax_f32(two, two), 0);
}

#endif
