/* Products of two run-time matrices. */
#include "matmul_loops.h"

static int check_matrices(const pinf_call *call, uint32_t bytes) {
    const pinf_matrices *matrices = call->params;
    const pinf_operator *op = call->op;
    const uint32_t depth_bytes = pinf_times(matrices->depth, bytes);
    const uint32_t left =
        pinf_times(pinf_times(matrices->left_count, matrices->height), depth_bytes);
    const uint32_t right = pinf_times(pinf_times(matrices->right_count, op->columns), depth_bytes);
    return pinf_verdict(
        pinf_has_operands(call, 2, 1) && left && right && op->rows % matrices->height == 0 &&
        pinf_is_whole(&call->operands[0], left) && pinf_is_whole(&call->operands[1], right) &&
        pinf_is_whole(&call->operands[2], pinf_times(pinf_times(op->rows, op->columns), bytes)) &&
        pinf_has_table(call, (uint64_t)(op->rows / matrices->height) * 2 * sizeof(uint32_t)));
}

int pinf_check_matmul_f32(const pinf_call *call) {
    return check_matrices(call, sizeof(float));
}

int pinf_matmul_f32_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, sizeof(float), pinf_multiply_floats);
}

int pinf_check_matmul_i8(const pinf_call *call) {
    return check_matrices(call, 1);
}

int pinf_matmul_i8_portable(const pinf_call *call, const pinf_window *window) {
    return pinf_each_product_tile(call, window, 1, pinf_multiply_bytes);
}

int pinf_check_matmul_integer(const pinf_call *call) {
    const uint32_t type = ((const pinf_matmul_integer_params *)call->params)->type;
    return pinf_is_integer(type, 8) ? check_matrices(call, pinf_element_bytes(type))
                                    : PINF_ERROR_MALFORMED;
}

static void multiply_integers(const pinf_product_tile *part) {
    const uint32_t type = ((const pinf_matmul_integer_params *)part->params)->type;
    for (size_t row = 0; row < part->rows; row++) {
        for (size_t column = 0; column < part->columns; column++) {
            uint64_t sum = 0;
            for (size_t k = 0; k < part->depth; k++) {
                sum += (uint64_t)pinf_load_wide(type, part->left[row], k) *
                       (uint64_t)pinf_load_wide(type, part->right, k * part->width + column);
            }
            pinf_store(pinf_element_bytes(type), part->output, row * part->width + column,
                       (int64_t)sum);
        }
    }
}

int pinf_matmul_integer_portable(const pinf_call *call, const pinf_window *window) {
    const uint32_t type = ((const pinf_matmul_integer_params *)call->params)->type;
    return pinf_each_product_tile(call, window, pinf_element_bytes(type), multiply_integers);
}
