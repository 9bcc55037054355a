/* Float depthwise convolution with VFMACC.VV. depthwise.h describes the tile. */
#include "depthwise.h"

#define MULTIPLY_ADD __riscv_vfmacc
enum { TILE_3X3 = 3, UNROLLED_ROWS = 1 };
typedef float weight_type;
typedef vfloat32m4_t value_vector;
typedef vfloat32m4_t sum_vector;

static void join(stripe *work, const pinf_operator *op, const uint8_t *panel) {
    join_float_panels(&work->header, work->weights.real, op, panel, work->lanes, 0,
                      pinf_taps(&work->geometry));
}

PINF_INLINE vfloat32m4_t load_bias(const stripe *work, size_t vl) {
    return __riscv_vle32_v_f32m4(work->header.real_bias, vl);
}

PINF_INLINE vfloat32m4_t load_weights(const float *weights, size_t vl) {
    return __riscv_vle32_v_f32m4(weights, vl);
}

PINF_INLINE vfloat32m4_t load(const stripe *work, const uint8_t *from, tap_access access,
                              size_t vl) {
    const float *values = (const void *)from;
    return access == MULTIPLIED
               ? __riscv_vluxei8(values, __riscv_vle8_v_u8m1(work->sources, vl), vl)
               : __riscv_vle32_v_f32m4(values, vl);
}

PINF_INLINE void finish(const stripe *work, size_t x, int pixels, vfloat32m4_t sum0,
                        vfloat32m4_t sum1, vfloat32m4_t sum2, vfloat32m4_t sum3) {
    const pinf_float_filter *filter = work->params;
    const float low = filter->low, high = filter->high;
    const size_t vl = work->lanes, step = work->output_step;
    uint8_t *output = work->output + x * step;
#define END(i)                                                                                     \
    if (i < pixels) {                                                                              \
        store_clamped((void *)(output + i * step), sum##i, low, high, vl);                         \
    }
    EACH_PIXEL(END)
}

#include "depthwise_tiles.h"

int pinf_depthwise_f32_3x3_rvv(const pinf_call *call, const pinf_window *window) {
    return filter_channels(call, window, sizeof(float), 0, join, row_3x3);
}

int pinf_depthwise_f32_4x4v_rvv(const pinf_call *call, const pinf_window *window) {
    if (!fits_stripe(call->params)) {
        return pinf_depthwise_f32_portable(call, window);
    }
    return filter_channels(call, window, sizeof(float), 0, join, any_row);
}
