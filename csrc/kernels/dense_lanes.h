/* Rows of floats times a panel of float32 or bfloat16 weights. The includer defines `lanes`, which
 * are the panel's channels; each row has one sum, and its values are broadcast. */
#ifndef PINF_DENSE_LANES_H
#define PINF_DENSE_LANES_H

#include "dense.h"

#define EACH_ROW(step) step(0) step(1) step(2) step(3) step(4) step(5)
#define BEGIN_ROW(i)                                                                               \
    const float *inputs##i = i < rows ? tile->inputs[i] : NULL;                                    \
    lanes sum##i = lanes_load(tile->bias);
#define ADD_TO_ROW(i)                                                                              \
    if (i < rows) {                                                                                \
        sum##i = lanes_add_scaled(sum##i, weights, inputs##i[k]);                                  \
    }
#define END_ROW(i)                                                                                 \
    if (i < rows) {                                                                                \
        lanes_store(tile->outputs[i], sum##i);                                                     \
    }

PINF_INLINE void multiply_float_rows(const pinf_dense_tile *tile, int rows, int bits) {
    enum { PREFETCH_BYTES = 1024 };
    const uint8_t *next = tile->weights;
    EACH_ROW(BEGIN_ROW)
    for (size_t k = 0; k < tile->depth; k++, next += 2 * bits) {
        if (rows == 1) {
            pinf_prefetch(next, PREFETCH_BYTES);
        }
        const void *row = next;
        const lanes weights = bits == 16 ? lanes_load_pairs(row) : lanes_load(row);
        EACH_ROW(ADD_TO_ROW)
    }
    EACH_ROW(END_ROW)
}

PINF_INLINE void multiply_float_tile(const pinf_dense_tile *tile, int bits) {
    if (tile->rows == 1) {
        multiply_float_rows(tile, 1, bits);
    } else if (tile->rows <= LANES_TILE_ROWS / 2) {
        multiply_float_rows(tile, LANES_TILE_ROWS / 2, bits);
    } else {
        multiply_float_rows(tile, LANES_TILE_ROWS, bits);
    }
}

PINF_NOINLINE void multiply_floats(const pinf_dense_tile *tile) {
    if (tile->bits == 16) {
        multiply_float_tile(tile, 16);
    } else {
        multiply_float_tile(tile, 32);
    }
}

#endif
