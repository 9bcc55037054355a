/* Products of two run-time matrices.
 *
 * A tile is 4 rows by 8 columns: eight 128-bit accumulators, fed by two loads from the right and
 * four broadcasts from the left. A narrower tile reads on into the over-read allowance. Each sum
 * runs in depth order whatever its tile, so that threads do not change it. */
#include "../elements.h"

enum { TILE_ROWS = 4, TILE_COLUMNS = 8 };

typedef struct {
    const void *params;
    const void *left[TILE_ROWS]; /* rows that do not exist repeat the last */
    const void *right;
    void *output;
    size_t rows, columns, depth, width;
} tile;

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

static int each_tile(const pinf_call *call, const pinf_window *window, size_t bytes,
                     void (*multiply)(const tile *)) {
    const pinf_matrices *matrices = call->params;
    const uint32_t *pairs = (const void *)window->weights;
    const size_t height = matrices->height, depth = matrices->depth, width = call->op->columns;
    tile part = {call->params, {NULL}, NULL, NULL, 0, 0, depth, width};
    for (uint32_t y = window->row_begin; y < window->row_end; y += (uint32_t)part.rows) {
        const uint32_t *pair = pairs + y / height * 2;
        const size_t first = pair[0] % matrices->left_count * height + y % height;
        const uint8_t *right =
            call->operands[1].data + pair[1] % matrices->right_count * depth * width * bytes;
        part.rows =
            pinf_min(pinf_min(TILE_ROWS, window->row_end - y), (uint32_t)(height - y % height));
        for (size_t row = 0; row < TILE_ROWS; row++) {
            const size_t source = first + (row < part.rows ? row : part.rows - 1);
            part.left[row] = call->operands[0].data + source * depth * bytes;
        }
        for (uint32_t x = window->column_begin; x < window->column_end; x += TILE_COLUMNS) {
            part.columns = pinf_min(TILE_COLUMNS, window->column_end - x);
            part.right = right + x * bytes;
            part.output = call->operands[2].data + (y * width + x) * bytes;
            multiply(&part);
        }
    }
    return PINF_OK;
}

int pinf_check_matmul_f32(const pinf_call *call) {
    return check_matrices(call, sizeof(float));
}

static void multiply_floats(const tile *part) {
    float sums[TILE_ROWS][TILE_COLUMNS] = {{0}};
    const float *right = part->right;
    for (size_t k = 0; k < part->depth; k++) {
        for (size_t row = 0; row < TILE_ROWS; row++) {
            const float left = ((const float *)part->left[row])[k];
            for (size_t column = 0; column < TILE_COLUMNS; column++) {
                sums[row][column] += left * right[k * part->width + column];
            }
        }
    }
    for (size_t row = 0; row < part->rows; row++) {
        memcpy((float *)part->output + row * part->width, sums[row], part->columns * sizeof(float));
    }
}

int pinf_matmul_f32_portable(const pinf_call *call, const pinf_window *window) {
    return each_tile(call, window, sizeof(float), multiply_floats);
}

int pinf_check_matmul_i8(const pinf_call *call) {
    return check_matrices(call, 1);
}

static void multiply_bytes(const tile *part) {
    const pinf_matmul_i8_params *params = part->params;
    uint32_t sums[TILE_ROWS][TILE_COLUMNS] = {{0}};
    for (size_t k = 0; k < part->depth; k++) {
        const int8_t *stored = (const int8_t *)part->right + k * part->width;
        int16_t right[TILE_COLUMNS];
        for (size_t column = 0; column < TILE_COLUMNS; column++) {
            right[column] = (int16_t)(stored[column] - params->input_zero_points[1]);
        }
        for (size_t row = 0; row < TILE_ROWS; row++) {
            const int16_t left =
                (int16_t)(((const int8_t *)part->left[row])[k] - params->input_zero_points[0]);
            for (size_t column = 0; column < TILE_COLUMNS; column++) {
                sums[row][column] += (uint32_t)(left * right[column]);
            }
        }
    }
    for (size_t row = 0; row < part->rows; row++) {
        int8_t *output = (int8_t *)part->output + row * part->width;
        for (size_t column = 0; column < part->columns; column++) {
            const int32_t steps = pinf_scaled((int32_t)sums[row][column], params->output_scale);
            output[column] = (int8_t)pinf_on_grid(steps, params->output);
        }
    }
}

int pinf_matmul_i8_portable(const pinf_call *call, const pinf_window *window) {
    return each_tile(call, window, 1, multiply_bytes);
}

int pinf_check_matmul_integer(const pinf_call *call) {
    const uint32_t type = ((const pinf_matmul_integer_params *)call->params)->type;
    return pinf_is_integer(type, 8) ? check_matrices(call, pinf_element_bytes(type))
                                    : PINF_ERROR_MALFORMED;
}

static void multiply_integers(const tile *part) {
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
    return each_tile(call, window, pinf_element_bytes(type), multiply_integers);
}
