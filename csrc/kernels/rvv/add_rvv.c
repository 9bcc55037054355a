/* The residual addition. */
#include "lanes.h"

/* Without a shift there is no second rounding. */
PINF_INLINE vint32m4_t ready_to_shift(vint32m4_t values, pinf_scale scale, size_t vl) {
    values = __riscv_vsmul(values, scale.multiplier, __RISCV_VXRM_RNU, vl);
    return scale.shift ? lower_negatives(values, vl) : values;
}

PINF_INLINE vint32m4_t load_rescaled(const int8_t *from, int8_t zero_point, pinf_scale scale,
                                     size_t vl) {
    vint16m2_t centred = __riscv_vwsub_vx(__riscv_vle8_v_i8m1(from, vl), zero_point, vl);
    vint32m4_t values = __riscv_vsext_vf2(centred, vl);
    if (scale.multiplier == 1 << 30 && scale.shift == 0) {
        return __riscv_vsll(values, 19, vl); /* a half, as the coarser input always has */
    }
    values = ready_to_shift(__riscv_vsll(values, 20, vl), scale, vl);
    return __riscv_vssra(values, (size_t)-scale.shift, __RISCV_VXRM_RNU, vl);
}

int pinf_add_i8_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_add_i8_params add = *(const pinf_add_i8_params *)call->params;
    const output_grid grid = {
        .zero_point = add.output_zero_point, .low = add.low, .high = add.high};
    const size_t end = window->column_end, shift = (size_t)-add.output_scale.shift;
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        const int8_t *left = pinf_row(&call->operands[0], y);
        const int8_t *right = pinf_row(&call->operands[1], y);
        int8_t *output = pinf_row(&call->operands[2], y);
        for (size_t x = window->column_begin, vl; x < end; x += vl) {
            vl = __riscv_vsetvl_e8m1(end - x);
            vint32m4_t sum = __riscv_vadd(
                load_rescaled(left + x, add.input_zero_points[0], add.input_scales[0], vl),
                load_rescaled(right + x, add.input_zero_points[1], add.input_scales[1], vl), vl);
            sum = ready_to_shift(sum, add.output_scale, vl);
            store_bytes(output + x, __riscv_vnclip(sum, shift, __RISCV_VXRM_RNU, vl), grid, vl);
        }
    }
    return PINF_OK;
}
