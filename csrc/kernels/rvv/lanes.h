/* Lanes are output channels: as many 32-bit sums as four registers hold, at any vector length.
 * The file's panels are narrower than that, so kernels first join them, on the stack. */
#ifndef PINF_RVV_LANES_H
#define PINF_RVV_LANES_H

#include <riscv_vector.h>

#include "../filter.h"

enum { MAX_LANES = 64, JOINED_WEIGHTS = 4096 };

/* 16, 32 or 64: whole panels. */
PINF_INLINE uint32_t most_lanes(void) {
    return pinf_min((uint32_t)__riscv_vsetvlmax_e32m4(), MAX_LANES);
}

/* The panels' headers. Float layers have only `real_bias`. */
typedef struct {
    float real_bias[MAX_LANES];
    int32_t bias[MAX_LANES], multiplier[MAX_LANES];
    uint16_t left[MAX_LANES], right[MAX_LANES];
} joined_header;

typedef union {
    int16_t whole[JOINED_WEIGHTS];
    float real[JOINED_WEIGHTS];
} joined_weights;

PINF_INLINE void join_integer_headers(joined_header *header, const pinf_operator *op,
                                      const uint8_t *panel, uint32_t lanes) {
    const size_t vl = op->panel_channels;
    for (size_t lane = 0; lane < lanes; lane += vl, panel += op->panel_bytes) {
        const int32_t *words = (const void *)panel;
        __riscv_vse32(header->bias + lane, __riscv_vle32_v_i32m4(words, vl), vl);
        __riscv_vse32(header->multiplier + lane, __riscv_vle32_v_i32m4(words + vl, vl), vl);
        vint16m2_t shift = __riscv_vncvt_x(__riscv_vle32_v_i32m4(words + 2 * vl, vl), vl);
        vint16m2_t left = __riscv_vmax(shift, 0, vl);
        __riscv_vse16((int16_t *)header->left + lane, left, vl);
        __riscv_vse16((int16_t *)header->right + lane, __riscv_vsub(left, shift, vl), vl);
    }
}

/* Joins the biases, and `count` weights of each channel from `first` on. */
PINF_INLINE void join_float_panels(joined_header *header, float *weights, const pinf_operator *op,
                                   const uint8_t *panel, uint32_t lanes, size_t first,
                                   size_t count) {
    const size_t pitch = pinf_round_up(lanes, 8);
    for (size_t lane = 0; lane < lanes; lane += 8, panel += op->panel_bytes) {
        const float *from = (const void *)panel;
        __riscv_vse32(header->real_bias + lane, __riscv_vle32_v_f32m2(from, 8), 8);
        from += 8 * (1 + first);
#pragma GCC unroll 4
        for (size_t k = 0; k < count; k++) {
            __riscv_vse32(weights + k * pitch + lane, __riscv_vle32_v_f32m2(from + 8 * k, 8), 8);
        }
    }
}

/* What a layer's rescaling needs beyond a multiplier and a right shift. */
typedef struct {
    int16_t zero_point;
    int8_t low, high;
    bool shifts_left;     /* or has no shift at all, in some channel */
    bool shows_negatives; /* the clamp does not hide how they round */
} output_grid;

PINF_INLINE output_grid output_grid_of(const pinf_integer_filter *filter) {
    return (output_grid){filter->output_zero_point, (int8_t)filter->low, (int8_t)filter->high,
                         filter->greatest_shift >= 0, filter->low < filter->output_zero_point};
}

/* Vector shifts round halves up. Taking one from negative values first rounds them away from 0. */
PINF_INLINE vint32m4_t lower_negatives(vint32m4_t values, size_t vl) {
    return __riscv_vadd(values, __riscv_vsra(values, 31, vl), vl);
}

PINF_INLINE void store_bytes(int8_t *to, vint16m2_t values, output_grid grid, size_t vl) {
    values = __riscv_vsadd(values, grid.zero_point, vl);
    vint8m1_t bytes = __riscv_vnclip(values, 0, __RISCV_VXRM_RNU, vl);
    __riscv_vse8(to, __riscv_vmin(__riscv_vmax(bytes, grid.low, vl), grid.high, vl), vl);
}

PINF_INLINE void store_rescaled(int8_t *to, vint32m4_t sums, vint32m4_t multiplier,
                                vuint16m2_t right, const joined_header *header, output_grid grid,
                                size_t vl) {
    if (grid.shifts_left) {
        sums =
            __riscv_vsll(sums, __riscv_vzext_vf2(__riscv_vle16_v_u16m2(header->left, vl), vl), vl);
        sums = __riscv_vsmul(sums, multiplier, __RISCV_VXRM_RNU, vl);
        sums = __riscv_vmerge(sums, lower_negatives(sums, vl), __riscv_vmsne(right, 0, vl), vl);
    } else {
        sums = __riscv_vsmul(sums, multiplier, __RISCV_VXRM_RNU, vl);
        if (grid.shows_negatives) {
            sums = lower_negatives(sums, vl);
        }
    }
    store_bytes(to, __riscv_vnclip(sums, right, __RISCV_VXRM_RNU, vl), grid, vl);
}

/* NaN stays NaN, which VFMAX would not give. */
PINF_INLINE void store_clamped(float *to, vfloat32m4_t values, float low, float high, size_t vl) {
    values = __riscv_vfmerge(values, low, __riscv_vmflt(values, low, vl), vl);
    __riscv_vse32(to, __riscv_vfmerge(values, high, __riscv_vmfgt(values, high, vl), vl), vl);
}

#endif
