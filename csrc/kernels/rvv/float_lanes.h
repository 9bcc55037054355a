/* Sixteen floats in a group of registers; portable/lanes.h says what each function does. With
 * groups of four, six sums and the operand take 7 of the 8. */
#ifndef PINF_RVV_FLOAT_LANES_H
#define PINF_RVV_FLOAT_LANES_H

#include "sixteen.h"

#define LANES_TILE_ROWS 6

typedef float32x16 lanes;

PINF_INLINE lanes lanes_of(float value) {
    return E32(__riscv_vfmv_v_f_f32)(value, 16);
}

PINF_INLINE lanes lanes_load(const float *from) {
    return E32(__riscv_vle32_v_f32)(from, 16);
}

PINF_INLINE lanes lanes_load_i16(const int16_t *from) {
    return __riscv_vfwcvt_f(E16(__riscv_vle16_v_i16)(from, 16), 16);
}

PINF_INLINE lanes lanes_load_i8(const int8_t *from) {
    return __riscv_vfwcvt_f(__riscv_vsext_vf2(E8(__riscv_vle8_v_i8)(from, 16), 16), 16);
}

/* Eight words of two bfloat16 each: the low halves, then the high ones. */
PINF_INLINE lanes lanes_load_pairs(const uint32_t *from) {
    const uint32x16 pairs = E32(__riscv_vle32_v_u32)(from, 8);
    const uint32x16 low = __riscv_vsll(pairs, 16, 8), high = __riscv_vand(pairs, 0xFFFF0000u, 8);
    return E32(__riscv_vreinterpret_f32)(__riscv_vslideup(low, high, 8, 16));
}

PINF_INLINE void lanes_store(float *to, lanes values) {
    __riscv_vse32(to, values, 16);
}

PINF_INLINE lanes lanes_add(lanes a, lanes b) {
    return __riscv_vfadd(a, b, 16);
}

PINF_INLINE lanes lanes_multiply(lanes a, lanes b) {
    return __riscv_vfmul(a, b, 16);
}

PINF_INLINE lanes lanes_multiply_add(lanes sums, lanes a, lanes b) {
    return __riscv_vfmacc(sums, a, b, 16);
}

PINF_INLINE lanes lanes_add_scaled(lanes sums, lanes a, float factor) {
    return __riscv_vfmacc(sums, factor, a, 16);
}

PINF_INLINE lanes lanes_max(lanes a, lanes b) {
    return __riscv_vfmax(a, b, 16);
}

PINF_INLINE lanes lanes_min(lanes a, lanes b) {
    return __riscv_vfmin(a, b, 16);
}

PINF_INLINE lanes lanes_divide(lanes a, lanes b) {
    return __riscv_vfdiv(a, b, 16);
}

PINF_INLINE lanes lanes_to_exponent(lanes a) {
    return E32(__riscv_vreinterpret_f32)(__riscv_vsll(E32(__riscv_vreinterpret_u32)(a), 23, 16));
}

PINF_INLINE float lanes_total(lanes a) {
    return __riscv_vfmv_f(__riscv_vfredusum(a, __riscv_vfmv_s_f_f32m1(0.0f, 1), 16));
}

PINF_INLINE float lanes_highest(lanes a) {
    return __riscv_vfmv_f(__riscv_vfredmax(a, __riscv_vget_f32m1(a, 0), 16));
}

#endif
