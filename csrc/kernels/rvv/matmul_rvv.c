/* Products of two run-time matrices, in the portable kernel's tiles of four rows. Columns are the
 * lanes, and the left matrix's values are scalar operands. */
#include <riscv_vector.h>

#include "../portable/matmul_loops.h"

#define EACH_ROW(step) step(0) step(1) step(2) step(3)

static void multiply_floats(const pinf_product_tile *part) {
    const size_t vl = part->columns, width = part->width;
    const float *right = part->right;
    float *output = part->output;
#define BEGIN_FLOATS(i) vfloat32m2_t sum##i = __riscv_vfmv_v_f_f32m2(0, vl);
#define ADD_FLOATS(i) sum##i = __riscv_vfmacc(sum##i, ((const float *)part->left[i])[k], terms, vl);
#define END_FLOATS(i)                                                                              \
    if (i < part->rows) {                                                                          \
        __riscv_vse32(output + i * width, sum##i, vl);                                             \
    }
    EACH_ROW(BEGIN_FLOATS)
#pragma GCC unroll 4
    for (size_t k = 0; k < part->depth; k++, right += width) {
        vfloat32m2_t terms = __riscv_vle32_v_f32m2(right, vl);
        EACH_ROW(ADD_FLOATS)
    }
    EACH_ROW(END_FLOATS)
}

static void multiply_bytes(const pinf_product_tile *part) {
    const pinf_matmul_i8_params params = *(const pinf_matmul_i8_params *)part->params;
    const size_t width = part->width, columns = part->columns;
    int32_t sums[PINF_PRODUCT_ROWS][PINF_PRODUCT_BYTES];
#define BEGIN_BYTES(i) vint32m4_t sum##i = __riscv_vmv_v_x_i32m4(0, vl);
#define ADD_BYTES(i)                                                                               \
    left = (int16_t)(((const int8_t *)part->left[i])[k] - params.input_zero_points[0]);            \
    sum##i = __riscv_vwmacc(sum##i, left, terms, vl);
#define END_BYTES(i) __riscv_vse32(sums[i] + column, sum##i, vl);
    for (size_t column = 0, vl; column < columns; column += vl) {
        vl = __riscv_vsetvl_e16m2(columns - column);
        const int8_t *right = (const int8_t *)part->right + column;
        EACH_ROW(BEGIN_BYTES)
#pragma GCC unroll 4
        for (size_t k = 0; k < part->depth; k++, right += width) {
            vint16m2_t terms = __riscv_vsext_vf2(__riscv_vle8_v_i8m1(right, vl), vl);
            terms = __riscv_vsub(terms, (int16_t)params.input_zero_points[1], vl);
            int16_t left;
            EACH_ROW(ADD_BYTES)
        }
        EACH_ROW(END_BYTES)
    }
    for (size_t row = 0; row < part->rows; row++) {
        int8_t *output = (int8_t *)part->output + row * width;
        for (size_t column = 0; column < columns; column++) {
            int32_t value = pinf_scaled(sums[row][column], params.output_scale);
            output[column] = (int8_t)pinf_on_grid(value, params.output);
        }
    }
}

int pinf_matmul_f32_rvv(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, sizeof(float), multiply_floats);
}

int pinf_matmul_i8_rvv(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, 1, multiply_bytes);
}
