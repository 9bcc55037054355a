/* Float convolution with VFMACC.VF. conv.h describes the tile. */
#define TILE 6
#define EACH_PIXEL(step) step(0) step(1) step(2) step(3) step(4) step(5)
#include "conv.h"

static void join(batch *work, const uint8_t *panel) {
    join_float_panels(&work->header, work->weights.real, work->call->op, panel, work->lanes,
                      work->first, work->count);
}

#define BEGIN(i)                                                                                   \
    const float *patch##i = (const float *)(const void *)patches[i * (i < pixels)] + first;        \
    vfloat32m4_t sum##i = __riscv_vle32_v_f32m4(start, vl);                                        \
    start += i < pixels - 1 ? start_step : 0;
#define ADD(i) sum##i = __riscv_vfmacc(sum##i, patch##i[k], row, vl);
#define STEPS(count)                                                                               \
    {                                                                                              \
        const size_t steps = count;                                                                \
        _Pragma("GCC unroll 8") for (size_t k = 0; k < steps; k++, weights += vl) {                \
            vfloat32m4_t row = __riscv_vle32_v_f32m4(weights, vl);                                 \
            EACH_PIXEL(ADD)                                                                        \
        }                                                                                          \
        EACH_PIXEL(ADVANCE)                                                                        \
    }

PINF_INLINE void multiply(batch *work, size_t pixel, size_t count, int pixels) {
    const size_t vl = work->pitch, first = work->first, start_step = first ? vl : 0;
    const float *end = work->weights.real + work->count * vl;
    const uint8_t *const *patches = work->patches + pixel;
    for (float *sums = work->sums.real + pixel * vl; count; count--, patches += pixels) {
        const float *start = first ? sums : work->header.real_bias;
        const float *weights = work->weights.real;
        EACH_PIXEL(BEGIN)
        while (weights + 8 * vl <= end) {
            STEPS(8)
        }
        while (weights < end) {
            STEPS(1)
        }
        EACH_PIXEL(END)
    }
}

DEFINE_TILES

static void finish(const batch *work, size_t channel) {
    const pinf_float_filter filter = *(const pinf_float_filter *)work->call->params;
    const size_t vl = work->lanes, pitch = work->pitch, pixels = work->pixels;
    for (size_t i = 0; i < pixels; i++) {
        vfloat32m4_t sums = __riscv_vle32_v_f32m4(work->sums.real + i * pitch, vl);
        store_clamped((float *)(void *)work->outputs[i] + channel, sums, filter.low, filter.high,
                      vl);
    }
}

int pinf_conv_f32_6x4v_rvv(const pinf_call *call, const pinf_window *window) {
    return convolve(call, window, sizeof(float), 0, join, tiles, finish);
}
