/* A matrix times a vector. Each weight is used once, so panels are read as they lie. */
#include "lanes.h"

/* Lanes are a group's 8 channels by 4 weights. The four inputs are repeated as one word. */
PINF_INLINE vint32m2_t panel_sums(const int8_t *weights, const int8_t *input, size_t depth) {
    vint32m8_t products = __riscv_vmv_v_x_i32m8(0, 32);
#pragma GCC unroll 4
    for (size_t k = 0; k < depth; k += 4, weights += 32) {
        int32_t word;
        memcpy(&word, __builtin_assume_aligned(input + k, 4), sizeof word);
        vint8m2_t inputs = __riscv_vreinterpret_i8m2(__riscv_vmv_v_x_i32m2(word, 8));
        vint16m4_t product = __riscv_vwmul(__riscv_vle8_v_i8m2(weights, 32), inputs, 32);
        products = __riscv_vwadd_wv(products, product, 32);
    }
    int32_t lanes[32];
    __riscv_vse32(lanes, products, 32);
    vint32m2x4_t parts = __riscv_vlseg4e32_v_i32m2x4(lanes, 8);
    vint32m2_t front = __riscv_vadd(__riscv_vget_i32m2(parts, 0), __riscv_vget_i32m2(parts, 1), 8);
    vint32m2_t back = __riscv_vadd(__riscv_vget_i32m2(parts, 2), __riscv_vget_i32m2(parts, 3), 8);
    return __riscv_vadd(front, back, 8);
}

int pinf_dense_i8_rvv(const pinf_call *call, const pinf_window *window) {
    const int8_t *input = (const int8_t *)call->operands[0].data;
    int8_t *output = (int8_t *)call->operands[1].data;
    const output_grid grid = output_grid_of(call->params);
    const uint8_t *panel = window->weights;
    joined_header header;
    for (uint32_t channel = window->channel_begin, vl; channel < window->channel_end;
         channel += vl) {
        vl = pinf_min(window->channel_end - channel, most_lanes());
        join_integer_headers(&header, call->op, panel, vl);
        for (uint32_t lane = 0; lane < vl; lane += 8, panel += call->op->panel_bytes) {
            const int8_t *weights = (const int8_t *)panel + 8 * PINF_CHANNEL_HEADER_BYTES;
            vint32m2_t sums = panel_sums(weights, input, pinf_depth(call->params));
            sums = __riscv_vadd(sums, __riscv_vle32_v_i32m2(header.bias + lane, 8), 8);
            __riscv_vse32(header.bias + lane, sums, 8);
        }
        store_rescaled(output + channel, __riscv_vle32_v_i32m4(header.bias, vl),
                       __riscv_vle32_v_i32m4(header.multiplier, vl),
                       __riscv_vle16_v_u16m2(header.right, vl), &header, grid, vl);
    }
    return PINF_OK;
}

/* Even and odd weights have a sum each, so that one multiply need not wait for the last. */
int pinf_dense_f32_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_float_filter *filter = call->params;
    const float *input = (const void *)call->operands[0].data;
    float *output = (void *)call->operands[1].data;
    const size_t depth = pinf_depth(&filter->geometry);
    const float *panel = (const void *)window->weights;
    for (uint32_t channel = window->channel_begin; channel < window->channel_end; channel += 8) {
        vfloat32m2_t even = __riscv_vle32_v_f32m2(panel, 8), odd = __riscv_vfmv_v_f_f32m2(0, 8);
        panel += 8;
#pragma GCC unroll 4
        for (size_t k = 0; k + 1 < depth; k += 2, panel += 16) {
            even = __riscv_vfmacc(even, input[k], __riscv_vle32_v_f32m2(panel, 8), 8);
            odd = __riscv_vfmacc(odd, input[k + 1], __riscv_vle32_v_f32m2(panel + 8, 8), 8);
        }
        if (depth % 2) {
            even = __riscv_vfmacc(even, input[depth - 1], __riscv_vle32_v_f32m2(panel, 8), 8);
            panel += 8;
        }
        store_clamped(output + channel, __riscv_vlmul_ext_f32m4(__riscv_vfadd(even, odd, 8)),
                      filter->low, filter->high, pinf_min(window->channel_end - channel, 8));
    }
    return PINF_OK;
}
