/* What the NEON kernels of AArch64 and Armv7 share: operations that the two spell differently,
 * and stores of part of a vector. */
#ifndef PINF_NEON_VECTORS_H
#define PINF_NEON_VECTORS_H

/* gcc's scheduling before register allocation hoists loads until accumulators are copied or
 * spilled. Before version 12, this pragma would also drop the command line's options. */
#if __GNUC__ >= 12 && !defined(__clang__)
#pragma GCC optimize("no-schedule-insns")
#endif

#include <arm_neon.h>

#include "../../core/kernel.h"

/* Arrays of vectors stay in registers only if every loop over them is unrolled. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define USUALLY(condition) __builtin_expect(!!(condition), 1)

/* Keeps the compiler from moving loads up to where no register is free for them. */
#define LOADS_STAY_BELOW() __asm__ volatile("" ::: "memory")

PINF_INLINE int8x16_t load_bytes(const void *from) {
    return vld1q_s8(from);
}

PINF_INLINE int32x4_t load_words(const void *from) {
    return vld1q_s32(from);
}

PINF_INLINE float32x4_t load_floats(const void *from) {
    return vld1q_f32(from);
}

#ifdef __aarch64__

PINF_INLINE int16x8_t narrow_words(int32x4_t low, int32x4_t high) {
    return vqmovn_high_s32(vqmovn_s32(low), high);
}

PINF_INLINE int8x16_t narrow_halves(int16x8_t low, int16x8_t high) {
    return vqmovn_high_s16(vqmovn_s16(low), high);
}

PINF_INLINE int32x4_t add_pairs(int32x4_t low, int32x4_t high) {
    return vpaddq_s32(low, high);
}

PINF_INLINE int32x4_t add_high_products(int32x4_t sums, int16x8_t a, int16x8_t b) {
    return vmlal_high_s16(sums, a, b);
}

PINF_INLINE float32x4_t multiply_add(float32x4_t sums, float32x4_t a, float32x4_t b) {
    return vfmaq_f32(sums, a, b);
}

PINF_INLINE int8x16_t pick_bytes(int8x16_t table, uint8x16_t indices) {
    return vqtbl1q_s8(table, indices);
}

#else

PINF_INLINE int16x8_t narrow_words(int32x4_t low, int32x4_t high) {
    return vcombine_s16(vqmovn_s32(low), vqmovn_s32(high));
}

PINF_INLINE int8x16_t narrow_halves(int16x8_t low, int16x8_t high) {
    return vcombine_s8(vqmovn_s16(low), vqmovn_s16(high));
}

PINF_INLINE int32x4_t add_pairs(int32x4_t low, int32x4_t high) {
    return vcombine_s32(vpadd_s32(vget_low_s32(low), vget_high_s32(low)),
                        vpadd_s32(vget_low_s32(high), vget_high_s32(high)));
}

PINF_INLINE int32x4_t add_high_products(int32x4_t sums, int16x8_t a, int16x8_t b) {
    return vmlal_s16(sums, vget_high_s16(a), vget_high_s16(b));
}

/* Not fused: the Cortex-A8 and A9 cannot. */
PINF_INLINE float32x4_t multiply_add(float32x4_t sums, float32x4_t a, float32x4_t b) {
    return vmlaq_f32(sums, a, b);
}

PINF_INLINE int8x16_t pick_bytes(int8x16_t table, uint8x16_t indices) {
    const int8x8x2_t halves = {{vget_low_s8(table), vget_high_s8(table)}};
    const int8x16_t at = vreinterpretq_s8_u8(indices);
    return vcombine_s8(vtbl2_s8(halves, vget_low_s8(at)), vtbl2_s8(halves, vget_high_s8(at)));
}

#endif

PINF_INLINE int32x4_t add_low_products(int32x4_t sums, int16x8_t a, int16x8_t b) {
    return vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b));
}

/* The first `count` bytes, 8 at most. */
PINF_INLINE void store_half(uint8_t *to, int8x8_t bytes, uint32_t count) {
    if (USUALLY(count == 8)) {
        vst1_s8((int8_t *)to, bytes);
        return;
    }
    if (count & 4) {
        const int32_t word = vget_lane_s32(vreinterpret_s32_s8(bytes), 0);
        memcpy(to, &word, sizeof word);
        to += sizeof word;
        bytes = vext_s8(bytes, bytes, 4);
    }
    if (count & 2) {
        const int16_t pair = vget_lane_s16(vreinterpret_s16_s8(bytes), 0);
        memcpy(to, &pair, sizeof pair);
        to += sizeof pair;
        bytes = vext_s8(bytes, bytes, 2);
    }
    if (count & 1) {
        vst1_lane_s8((int8_t *)to, bytes, 0);
    }
}

/* The first `count` bytes, 16 at most. */
PINF_INLINE void store_bytes(uint8_t *to, int8x16_t bytes, uint32_t count) {
    if (USUALLY(count == 16)) {
        vst1q_s8((int8_t *)to, bytes);
        return;
    }
    int8x8_t rest = vget_low_s8(bytes);
    if (count > 8) {
        vst1_s8((int8_t *)to, rest);
        rest = vget_high_s8(bytes);
        to += 8;
        count -= 8;
    }
    store_half(to, rest, count);
}

/* The first `count` of two vectors' floats. */
PINF_INLINE void store_floats(void *output, float32x4_t low, float32x4_t high, uint32_t count) {
    float *to = output;
    if (USUALLY(count == 8)) {
        vst1q_f32(to, low);
        vst1q_f32(to + 4, high);
        return;
    }
    if (count & 4) {
        vst1q_f32(to, low);
        to += 4;
        low = high;
    }
    float32x2_t rest = vget_low_f32(low);
    if (count & 2) {
        vst1_f32(to, rest);
        to += 2;
        rest = vget_high_f32(low);
    }
    if (count & 1) {
        vst1_lane_f32(to, rest, 0);
    }
}

/* A NaN stays one. */
PINF_INLINE float32x4_t clamp_floats(float32x4_t values, float32x4_t low, float32x4_t high) {
    return vminq_f32(vmaxq_f32(values, low), high);
}

#endif
