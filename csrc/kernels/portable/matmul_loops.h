/* Products of two run-time matrices, inline so that an ISA can build them wider.
 *
 * A float tile is 4 rows by 8 columns: eight 128-bit accumulators, fed by two loads from the right
 * and four broadcasts from the left. A narrower tile reads on into the over-read allowance. Each
 * sum runs in depth order whatever its tile, so that threads do not change it. */
#ifndef PINF_MATMUL_LOOPS_H
#define PINF_MATMUL_LOOPS_H

#include "../elements.h"

enum { PINF_PRODUCT_ROWS = 4, PINF_PRODUCT_COLUMNS = 8, PINF_PRODUCT_BYTES = 32 };

typedef struct {
    const void *params;
    const void *left[PINF_PRODUCT_ROWS]; /* rows that do not exist repeat the last */
    const void *right;
    void *output;
    size_t rows, columns, depth, width;
} pinf_product_tile;

static inline int pinf_each_product_tile(const pinf_call *call, const pinf_window *window,
                                         size_t bytes,
                                         void (*multiply)(const pinf_product_tile *)) {
    const pinf_matrices *matrices = call->params;
    const uint32_t *pairs = (const void *)window->weights;
    const size_t height = matrices->height, depth = matrices->depth, width = call->op->columns;
    const uint32_t tile_columns = bytes == 1 ? PINF_PRODUCT_BYTES : PINF_PRODUCT_COLUMNS;
    pinf_product_tile part = {call->params, {NULL}, NULL, NULL, 0, 0, depth, width};
    for (uint32_t y = window->row_begin; y < window->row_end; y += (uint32_t)part.rows) {
        const uint32_t *pair = pairs + y / height * 2;
        const size_t first = pair[0] % matrices->left_count * height + y % height;
        const uint8_t *right =
            call->operands[1].data + pair[1] % matrices->right_count * depth * width * bytes;
        part.rows = pinf_min(pinf_min(PINF_PRODUCT_ROWS, window->row_end - y),
                             (uint32_t)(height - y % height));
        for (size_t row = 0; row < PINF_PRODUCT_ROWS; row++) {
            const size_t source = first + (row < part.rows ? row : part.rows - 1);
            part.left[row] = call->operands[0].data + source * depth * bytes;
        }
        for (uint32_t x = window->column_begin; x < window->column_end; x += tile_columns) {
            part.columns = pinf_min(tile_columns, window->column_end - x);
            part.right = right + x * bytes;
            part.output = call->operands[2].data + (y * width + x) * bytes;
            multiply(&part);
        }
    }
    return PINF_OK;
}

/* Compilers keep a tile in registers only when it is written as vectors. */
#if defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON))
#ifdef __AVX2__
#define PINF_PRODUCT_LANES 8
#else
#define PINF_PRODUCT_LANES 4
#endif
typedef float pinf_product_lanes __attribute__((vector_size(4 * PINF_PRODUCT_LANES)));
#else
#define PINF_PRODUCT_LANES 1
typedef float pinf_product_lanes;
#endif

static inline void pinf_multiply_floats(const pinf_product_tile *part) {
    enum { VECTORS = PINF_PRODUCT_COLUMNS / PINF_PRODUCT_LANES };
    pinf_product_lanes sums[PINF_PRODUCT_ROWS][VECTORS];
    const float *right = part->right;
    memset(sums, 0, sizeof sums);
    for (size_t k = 0; k < part->depth; k++) {
        for (size_t vector = 0; vector < VECTORS; vector++) {
            pinf_product_lanes terms;
            memcpy(&terms, right + k * part->width + vector * PINF_PRODUCT_LANES, sizeof terms);
            for (size_t row = 0; row < PINF_PRODUCT_ROWS; row++) {
                sums[row][vector] += ((const float *)part->left[row])[k] * terms;
            }
        }
    }
    for (size_t row = 0; row < part->rows; row++) {
        float *output = (float *)part->output + row * part->width;
        if (part->columns == PINF_PRODUCT_COLUMNS) {
            memcpy(output, sums[row], sizeof sums[row]);
        } else {
            memcpy(output, sums[row], part->columns * sizeof(float));
        }
    }
}

/* A row at a time, over 16-bit products. The right zero point comes off the finished sums. */
static inline void pinf_multiply_bytes(const pinf_product_tile *part) {
    const pinf_matmul_i8_params *params = part->params;
    const int8_t *right = part->right;
    for (size_t row = 0; row < part->rows; row++) {
        uint32_t sums[PINF_PRODUCT_BYTES] = {0}, left_sum = 0;
        for (size_t k = 0; k < part->depth; k++) {
            const int16_t left =
                (int16_t)(((const int8_t *)part->left[row])[k] - params->input_zero_points[0]);
            left_sum += (uint32_t)left;
            for (size_t column = 0; column < PINF_PRODUCT_BYTES; column++) {
                sums[column] += (uint32_t)(int16_t)(left * right[k * part->width + column]);
            }
        }
        const uint32_t excess = left_sum * (uint32_t)params->input_zero_points[1];
        const pinf_scale scale = params->output_scale;
        const pinf_output_range range = params->output;
        int8_t *output = (int8_t *)part->output + row * part->width;
        for (size_t column = 0, columns = part->columns; column < columns; column++) {
            output[column] =
                (int8_t)pinf_on_grid(pinf_scaled((int32_t)(sums[column] - excess), scale), range);
        }
    }
}

#endif
