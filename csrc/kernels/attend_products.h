/* Both of attention's products: up to six rows of floats times a matrix 16 columns wide.
 *
 * For scores the columns are a block's keys; for results they are 16 values of a head. A step
 * widens one row of the matrix, and adds it to each sum with a broadcast factor, so that no sum
 * crosses lanes and each is added up in the same order in any tile. The includer defines `lanes`.
 * The sums have names because RVV's vectors cannot be in arrays. */
#ifndef PINF_ATTEND_PRODUCTS_H
#define PINF_ATTEND_PRODUCTS_H

#include "key_cache.h"

typedef struct {
    const float *left;
    const uint8_t *right;
    float *sums;
    size_t left_stride, sum_stride; /* in floats */
    size_t step_bytes, run_bytes;   /* from one row of the matrix to the next, and to the 16th */
    size_t depth;
    uintptr_t ahead; /* each step prefetches this, and moves it on */
    size_t ahead_step;
    uint32_t rows, type;
    bool accumulates;
} product;

PINF_INLINE lanes load_typed(const void *from, uint32_t type) {
    return type == PINF_ELEMENT_TYPE_INT8    ? lanes_load_i8(from)
           : type == PINF_ELEMENT_TYPE_INT16 ? lanes_load_i16(from)
                                             : lanes_load(from);
}

#define EACH_SUM(step) step(0) step(1) step(2) step(3) step(4) step(5)
#define BEGIN_SUM(i)                                                                               \
    lanes sum##i = lanes_of(0.0f);                                                                 \
    if (i < rows && part->accumulates) {                                                           \
        sum##i = lanes_load(part->sums + i * part->sum_stride);                                    \
    }
#define ADD_TO_SUM(i)                                                                              \
    if (i < rows) {                                                                                \
        sum##i = lanes_add_scaled(sum##i, terms, left[i * left_stride]);                           \
    }
#define END_SUM(i)                                                                                 \
    if (i < rows) {                                                                                \
        lanes_store(part->sums + i * part->sum_stride, sum##i);                                    \
    }

PINF_INLINE void multiply_tile(const product *part, int rows, uint32_t type) {
    const size_t left_stride = part->left_stride, step_bytes = part->step_bytes;
    const float *left = part->left;
    uintptr_t ahead = part->ahead;
    EACH_SUM(BEGIN_SUM)
    for (size_t done = 0; done < part->depth; done += PINF_BLOCK_TOKENS) {
        const uint8_t *right = part->right + done / PINF_BLOCK_TOKENS * part->run_bytes;
        const float *end = left + pinf_min((uint32_t)(part->depth - done), PINF_BLOCK_TOKENS);
        do {
            const lanes terms = load_typed(right, type);
            EACH_SUM(ADD_TO_SUM)
            right += step_bytes;
#ifdef __GNUC__
            __builtin_prefetch((const void *)ahead);
#endif
            ahead += part->ahead_step;
        } while (++left != end);
    }
    EACH_SUM(END_SUM)
}

#define MULTIPLY_ROWS(i)                                                                           \
    if (i < LANES_TILE_ROWS && part->rows == i + 1) {                                              \
        multiply_tile(part, i + 1, type);                                                          \
        return;                                                                                    \
    }

PINF_INLINE void multiply_typed(const product *part, uint32_t type){EACH_SUM(MULTIPLY_ROWS)}

PINF_NOINLINE void multiply_product(const product *part) {
    if (part->type == PINF_ELEMENT_TYPE_INT8) {
        multiply_typed(part, PINF_ELEMENT_TYPE_INT8);
    } else if (part->type == PINF_ELEMENT_TYPE_INT16) {
        multiply_typed(part, PINF_ELEMENT_TYPE_INT16);
    } else {
        multiply_typed(part, PINF_ELEMENT_TYPE_FLOAT32);
    }
}

#endif
