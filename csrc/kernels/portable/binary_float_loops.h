/* Float arithmetic with broadcasting, inline so that an ISA can build it wider. */
#ifndef PINF_BINARY_FLOAT_LOOPS_H
#define PINF_BINARY_FLOAT_LOOPS_H

#include "../walk.h"
#include "float_math.h"

#define EACH_ELEMENT(left_element, right_element, formula)                                         \
    PINF_ELEMENTWISE                                                                               \
    for (size_t x = 0; x < count; x++) {                                                           \
        const float a = (left_element), b = (right_element);                                       \
        output[x] = pinf_clip(formula, low, high);                                                 \
    }

/* A loop for each function and for each input that may stand still, so that all vectorize. */
#define ARITHMETIC(name, formula)                                                                  \
    case PINF_ARITHMETIC_##name:                                                                   \
        if (left_moves && right_moves) {                                                           \
            EACH_ELEMENT(left[x], right[x], formula)                                               \
        } else if (left_moves) {                                                                   \
            EACH_ELEMENT(left[x], first_right, formula)                                            \
        } else {                                                                                   \
            EACH_ELEMENT(first_left, right[x], formula)                                            \
        }                                                                                          \
        break

static inline void pinf_binary_f32_tile(const pinf_tile *tile) {
    const pinf_binary_f32_params *params = tile->params;
    const float low = params->low, high = params->high;
    const bool left_moves = pinf_tile_step(tile, 0), right_moves = pinf_tile_step(tile, 1);
    const size_t count = tile->count;
    for (uint32_t line = 0; line < tile->lines; line++) {
        const float *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        const float first_left = *left, first_right = *right;
        float *output = pinf_tile_line(tile, 2, line);
        switch (params->walk.function) {
            ARITHMETIC(ADD, a + b);
            ARITHMETIC(SUB, a - b);
            ARITHMETIC(MUL, (a * b));
            ARITHMETIC(DIV, a / b);
            ARITHMETIC(MIN, pinf_float_min(a, b));
            ARITHMETIC(MAX, pinf_float_max(a, b));
            ARITHMETIC(SQUARED_DIFFERENCE, (a - b) * (a - b));
            ARITHMETIC(PRELU, pinf_choose(a < 0.0f, a * b, a));
        }
    }
}

#endif
