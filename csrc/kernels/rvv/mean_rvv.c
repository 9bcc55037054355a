/* Global average pooling. Sums stay in registers across the window's pixels. */
#include "../mean.h"
#include "lanes.h"

int pinf_mean_i8_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_mean mean = *(const pinf_integer_mean *)call->params;
    const size_t end = window->channel_end, step = call->op->channels;
    int32_t *sums = (void *)call->operands[2].data;
    for (size_t c = window->channel_begin, vl; c < end; c += vl) {
        vl = __riscv_vsetvl_e32m4(end - c);
        vint32m4_t sum = window->row_begin ? __riscv_vle32_v_i32m4(sums + c, vl)
                                           : __riscv_vmv_v_x_i32m4(mean.start, vl);
        for (uint32_t y = window->row_begin; y < window->row_end; y++) {
            const int8_t *pixel = (const int8_t *)pinf_row(&call->operands[0], y) + c;
            for (uint32_t left = call->op->columns; left; left--, pixel += step) {
                sum = __riscv_vwadd_wv(sum, __riscv_vsext_vf2(__riscv_vle8_v_i8m1(pixel, vl), vl),
                                       vl);
            }
        }
        __riscv_vse32(sums + c, sum, vl);
    }
    int8_t *output = (void *)call->operands[1].data;
    for (size_t c = window->channel_begin; window->row_end == call->op->rows && c < end; c++) {
        output[c] = (int8_t)pinf_finish_mean(&mean, sums[c]);
    }
    return PINF_OK;
}

int pinf_mean_f32_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_mean_f32_params bounds = *(const pinf_mean_f32_params *)call->params;
    const size_t end = window->channel_end, step = call->op->channels;
    const float count = (float)call->op->rows * (float)call->op->columns;
    float *sums = (void *)call->operands[1].data;
    for (size_t c = window->channel_begin, vl; c < end; c += vl) {
        vl = __riscv_vsetvl_e32m4(end - c);
        vfloat32m4_t sum =
            window->row_begin ? __riscv_vle32_v_f32m4(sums + c, vl) : __riscv_vfmv_v_f_f32m4(0, vl);
        for (uint32_t y = window->row_begin; y < window->row_end; y++) {
            const float *pixel = (const float *)pinf_row(&call->operands[0], y) + c;
            for (uint32_t left = call->op->columns; left; left--, pixel += step) {
                sum = __riscv_vfadd(sum, __riscv_vle32_v_f32m4(pixel, vl), vl);
            }
        }
        if (window->row_end == call->op->rows) {
            store_clamped(sums + c, __riscv_vfdiv(sum, count, vl), bounds.low, bounds.high, vl);
        } else {
            __riscv_vse32(sums + c, sum, vl);
        }
    }
    return PINF_OK;
}
