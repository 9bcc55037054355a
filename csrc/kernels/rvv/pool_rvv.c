/* Pooling, with channels in the lanes. A window that is all padding gives 0. */
#include "lanes.h"

/* The taps of one output pixel that are inside the input, for some channels. */
typedef struct {
    pinf_operand input;
    uint32_t first_row, rows, row_step, columns;
    size_t offset, column_step;
} footprint;

typedef void pixel_function(const footprint *taps, const void *params, void *output, size_t vl);

#define FOR_EACH_TAP(tap, taps)                                                                    \
    for (uint32_t row = 0; row < (taps)->rows; row++)                                              \
        for (const uint8_t *tap = first_tap(taps, row),                                            \
                           *end = tap + (taps)->columns * (taps)->column_step;                     \
             tap != end; tap += (taps)->column_step)

PINF_INLINE const uint8_t *first_tap(const footprint *taps, uint32_t row) {
    const uint8_t *start = pinf_row(&taps->input, taps->first_row + row * taps->row_step);
    return start + taps->offset;
}

PINF_INLINE int32_t tap_count(const footprint *taps) {
    return (int32_t)(taps->rows * taps->columns);
}

PINF_INLINE void store_pooled(void *output, vint8m1_t values, const pinf_integer_pool *pool,
                              size_t vl) {
    values = __riscv_vmax(values, (int8_t)pool->low, vl);
    __riscv_vse8((int8_t *)output, __riscv_vmin(values, (int8_t)pool->high, vl), vl);
}

PINF_INLINE void greatest_i8(const footprint *taps, const void *params, void *output, size_t vl) {
    vint8m1_t greatest = __riscv_vmv_v_x_i8m1(tap_count(taps) ? INT8_MIN : 0, vl);
    FOR_EACH_TAP(tap, taps) {
        greatest = __riscv_vmax(greatest, __riscv_vle8_v_i8m1((const int8_t *)tap, vl), vl);
    }
    store_pooled(output, greatest, params, vl);
}

PINF_INLINE void average_i8(const footprint *taps, const void *params, void *output, size_t vl) {
    const int32_t count = tap_count(taps);
    vint32m4_t sum = __riscv_vmv_v_x_i32m4(0, vl);
    FOR_EACH_TAP(tap, taps) {
        vint8m1_t values = __riscv_vle8_v_i8m1((const int8_t *)tap, vl);
        sum = __riscv_vwadd_wv(sum, __riscv_vsext_vf2(values, vl), vl);
    }
    if (count > 1) {
        vint32m4_t half = __riscv_vmv_v_x_i32m4(count / 2, vl);
        half = __riscv_vmerge(half, -(count / 2), __riscv_vmslt(sum, 0, vl), vl);
        sum = __riscv_vdiv(__riscv_vadd(sum, half, vl), count, vl);
    }
    store_pooled(output, __riscv_vncvt_x(__riscv_vncvt_x(sum, vl), vl), params, vl);
}

/* As in the portable kernel, a NaN counts only in the first tap. */
PINF_INLINE void greatest_f32(const footprint *taps, const void *params, void *output, size_t vl) {
    const pinf_float_filter *bounds = params;
    vfloat32m4_t greatest = tap_count(taps)
                                ? __riscv_vle32_v_f32m4((const void *)first_tap(taps, 0), vl)
                                : __riscv_vfmv_v_f_f32m4(0, vl);
    FOR_EACH_TAP(tap, taps) {
        vfloat32m4_t values = __riscv_vle32_v_f32m4((const void *)tap, vl);
        greatest = __riscv_vmerge(greatest, values, __riscv_vmfgt(values, greatest, vl), vl);
    }
    store_clamped(output, greatest, bounds->low, bounds->high, vl);
}

PINF_INLINE void average_f32(const footprint *taps, const void *params, void *output, size_t vl) {
    const pinf_float_filter *bounds = params;
    vfloat32m4_t sum = __riscv_vfmv_v_f_f32m4(0, vl);
    FOR_EACH_TAP(tap, taps) {
        sum = __riscv_vfadd(sum, __riscv_vle32_v_f32m4((const void *)tap, vl), vl);
    }
    if (tap_count(taps) > 1) {
        sum = __riscv_vfdiv(sum, (float)tap_count(taps), vl);
    }
    store_clamped(output, sum, bounds->low, bounds->high, vl);
}

PINF_INLINE int pool(const pinf_call *call, const pinf_window *window, size_t bytes,
                     pixel_function *pixel) {
    const pinf_geometry geometry = *(const pinf_geometry *)call->params;
    const size_t channels = geometry.input_channels, end = window->channel_end;
    footprint taps = {.input = call->operands[0],
                      .row_step = geometry.rows.dilation,
                      .column_step = geometry.columns.dilation * channels * bytes};
    for (uint32_t y = window->row_begin; y < window->row_end; y++) {
        pinf_range rows = pinf_inside_taps(&geometry.rows, y, taps.input.rows);
        taps.first_row = pinf_tap_position(&geometry.rows, y, rows.begin);
        taps.rows = rows.end - rows.begin;
        uint8_t *output = pinf_row(&call->operands[1], y);
        for (uint32_t x = window->column_begin; x < window->column_end; x++) {
            pinf_range columns = pinf_inside_taps(&geometry.columns, x, geometry.input_columns);
            size_t first = pinf_tap_position(&geometry.columns, x, columns.begin) * channels;
            taps.columns = columns.end - columns.begin;
            for (size_t c = window->channel_begin, vl; c < end; c += vl) {
                vl = __riscv_vsetvl_e32m4(end - c);
                taps.offset = (first + c) * bytes;
                pixel(&taps, call->params, output + (x * channels + c) * bytes, vl);
            }
        }
    }
    return PINF_OK;
}

int pinf_max_pool_i8_rvv(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, 1, greatest_i8);
}

int pinf_average_pool_i8_rvv(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, 1, average_i8);
}

int pinf_max_pool_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, sizeof(float), greatest_f32);
}

int pinf_average_pool_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return pool(call, window, sizeof(float), average_f32);
}
