/* int8 depthwise convolution. Inputs are widened to 16 bits for VWMACC.VV, so that a whole tile
 * runs under one vector type. depthwise.h describes the tile. */
#include "depthwise.h"

#define MULTIPLY_ADD __riscv_vwmacc
enum { TILE_3X3 = 4, UNROLLED_ROWS = 3 };
typedef int16_t weight_type;
typedef vint16m2_t value_vector;
typedef vint32m4_t sum_vector;

static void join(stripe *work, const pinf_operator *op, const uint8_t *panel) {
    const pinf_integer_filter *filter = work->params;
    const int8_t zero = (int8_t)filter->weight_zero_point;
    const size_t taps = pinf_taps(&work->geometry), pitch = work->pitch;
    work->grid = output_grid_of(filter);
    join_integer_headers(&work->header, op, panel, work->lanes);
    for (size_t lane = 0; lane < pitch; lane += 16, panel += op->panel_bytes) {
        const int8_t *from = (const int8_t *)panel + 16 * PINF_CHANNEL_HEADER_BYTES;
        for (size_t tap = 0; tap < taps; tap++) {
            vint16m2_t weights =
                __riscv_vwsub_vx(__riscv_vle8_v_i8m1(from + 16 * tap, 16), zero, 16);
            __riscv_vse16(work->weights.whole + tap * pitch + lane, weights, 16);
        }
    }
}

PINF_INLINE vint32m4_t load_bias(const stripe *work, size_t vl) {
    return __riscv_vle32_v_i32m4(work->header.bias, vl);
}

PINF_INLINE vint16m2_t load_weights(const int16_t *weights, size_t vl) {
    return __riscv_vle16_v_i16m2(weights, vl);
}

PINF_INLINE vint16m2_t load(const stripe *work, const uint8_t *from, tap_access access, size_t vl) {
    const int8_t *values = (const int8_t *)from;
    return __riscv_vsext_vf2(
        access == MULTIPLIED ? __riscv_vluxei8(values, __riscv_vle8_v_u8m1(work->sources, vl), vl)
                             : __riscv_vle8_v_i8m1(values, vl),
        vl);
}

PINF_INLINE void finish_as(const stripe *work, size_t x, int pixels, output_grid grid,
                           vint32m4_t sum0, vint32m4_t sum1, vint32m4_t sum2, vint32m4_t sum3) {
    const size_t vl = work->lanes, step = work->output_step;
    int8_t *output = (int8_t *)work->output + x * step;
    const vint32m4_t multiplier = __riscv_vle32_v_i32m4(work->header.multiplier, vl);
    const vuint16m2_t right = __riscv_vle16_v_u16m2(work->header.right, vl);
#define END(i)                                                                                     \
    if (i < pixels) {                                                                              \
        store_rescaled(output + i * step, sum##i, multiplier, right, &work->header, grid, vl);     \
    }
    EACH_PIXEL(END)
}

/* The usual grid gets a copy of the code with no branches. */
PINF_INLINE void finish(const stripe *work, size_t x, int pixels, vint32m4_t sum0, vint32m4_t sum1,
                        vint32m4_t sum2, vint32m4_t sum3) {
    const output_grid grid = work->grid;
    if (grid.shifts_left || grid.shows_negatives) {
        finish_as(work, x, pixels, grid, sum0, sum1, sum2, sum3);
    } else {
        const output_grid rectified = {grid.zero_point, grid.low, grid.high, false, false};
        finish_as(work, x, pixels, rectified, sum0, sum1, sum2, sum3);
    }
}

#include "depthwise_tiles.h"

int pinf_depthwise_i8_3x3_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    return filter_channels(call, window, 1, filter->input_zero_point, join, row_3x3);
}

int pinf_depthwise_i8_4x4v_rvv(const pinf_call *call, const pinf_window *window) {
    const pinf_integer_filter *filter = call->params;
    if (!fits_stripe(&filter->geometry)) {
        return pinf_depthwise_i8_portable(call, window);
    }
    return filter_channels(call, window, 1, filter->input_zero_point, join, any_row);
}
