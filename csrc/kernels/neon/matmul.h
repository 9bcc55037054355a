/* Products of two run-time matrices, in tiles of 4 rows by 8 columns: eight accumulators, fed by
 * one row of the right matrix and a value of each left row. Neither matrix is packed. */
#include "../portable/matmul_loops.h"
#include "requantize.h"

enum { ROWS = PINF_PRODUCT_ROWS, COLUMNS = 8 };

static void multiply_floats(const pinf_product_tile *part) {
    float32x4_t sums[ROWS][2];
    UNROLLED
    for (int row = 0; row < ROWS; row++) {
        sums[row][0] = sums[row][1] = vdupq_n_f32(0);
    }
    const float *right = part->right;
    for (size_t k = 0; k < part->depth; k++, right += part->width) {
        const float32x4_t low = load_floats(right), high = load_floats(right + 4);
        UNROLLED
        for (int row = 0; row < ROWS; row++) {
            const float32x4_t left = vld1q_dup_f32((const float *)part->left[row] + k);
            sums[row][0] = multiply_add(sums[row][0], low, left);
            sums[row][1] = multiply_add(sums[row][1], high, left);
        }
    }
    UNROLLED
    for (size_t row = 0; row < ROWS; row++) {
        if (row < part->rows) {
            store_floats((float *)part->output + row * part->width, sums[row][0], sums[row][1],
                         (uint32_t)part->columns);
        }
    }
}

int pinf_matmul_f32_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, sizeof(float), multiply_floats);
}

PINF_INLINE int16x4_t lane_of(int16x4_t values, int lane) {
    return lane == 0   ? vdup_lane_s16(values, 0)
           : lane == 1 ? vdup_lane_s16(values, 1)
           : lane == 2 ? vdup_lane_s16(values, 2)
                       : vdup_lane_s16(values, 3);
}

/* Adds `count` depths from `k` on, 4 at most. */
PINF_INLINE void add_depths(sum_row *sums, const pinf_product_tile *part, size_t column, size_t k,
                            const int count) {
    const pinf_matmul_i8_params *params = part->params;
    const int8x8_t left_zero = vdup_n_s8((int8_t)params->input_zero_points[0]);
    const int8x8_t right_zero = vdup_n_s8((int8_t)params->input_zero_points[1]);
    int16x4_t left[ROWS];
    UNROLLED
    for (int row = 0; row < ROWS; row++) {
        left[row] = vget_low_s16(vsubl_s8(vld1_s8((const int8_t *)part->left[row] + k), left_zero));
    }
    UNROLLED
    for (int i = 0; i < count; i++) {
        const int8_t *from = (const int8_t *)part->right + (k + i) * part->width + column;
        const int16x8_t right = vsubl_s8(vld1_s8(from), right_zero);
        UNROLLED
        for (int row = 0; row < ROWS; row++) {
            sums[row][0] = vmlal_s16(sums[row][0], vget_low_s16(right), lane_of(left[row], i));
            sums[row][1] = vmlal_s16(sums[row][1], vget_high_s16(right), lane_of(left[row], i));
        }
    }
}

PINF_INLINE void multiply_columns(const pinf_product_tile *part, size_t column) {
    const pinf_matmul_i8_params *params = part->params;
    sum_row sums[ROWS];
    UNROLLED
    for (int row = 0; row < ROWS; row++) {
        sums[row][0] = sums[row][1] = vdupq_n_s32(0);
    }
    size_t k = 0;
    for (; k + 4 <= part->depth; k += 4) {
        add_depths(sums, part, column, k, 4);
    }
    for (; k < part->depth; k++) {
        add_depths(sums, part, column, k, 1);
    }
    const int32x4_t multiplier = vdupq_n_s32(params->output_scale.multiplier);
    const int32x4_t shift = vdupq_n_s32(params->output_scale.shift);
    const output_grid grid = grid_of_range(params->output);
    UNROLLED
    for (size_t row = 0; row < ROWS; row++) {
        const int32x4_t steps[2] = {rescale(sums[row][0], multiplier, shift, ROUND_ANY_SCALE),
                                    rescale(sums[row][1], multiplier, shift, ROUND_ANY_SCALE)};
        if (row < part->rows) {
            store_half((uint8_t *)part->output + row * part->width + column, to_half(steps, &grid),
                       pinf_min((uint32_t)(part->columns - column), COLUMNS));
        }
    }
}

static void multiply_bytes(const pinf_product_tile *part) {
    for (size_t column = 0; column < part->columns; column += COLUMNS) {
        multiply_columns(part, column);
    }
}

int pinf_matmul_i8_neon(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, 1, multiply_bytes);
}
