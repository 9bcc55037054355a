/* Float arithmetic with broadcasting. */
#include "../walk.h"
#include "float_math.h"

int pinf_check_binary_f32(const pinf_call *call) {
    const pinf_binary_walk *walk = call->params;
    return pinf_verdict(walk->function <= PINF_ARITHMETIC_PRELU &&
                        walk->type == PINF_ELEMENT_TYPE_FLOAT32 &&
                        pinf_binary_walk_fits(call, walk));
}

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

static void arithmetic_tile(const pinf_tile *tile) {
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

int pinf_binary_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, arithmetic_tile);
}

int pinf_check_binary_math_f32(const pinf_call *call) {
    const pinf_binary_walk *walk = call->params;
    bool known =
        pinf_is_comparison(walk->function) ||
        (walk->function >= PINF_ARITHMETIC_FLOOR_DIV && walk->function <= PINF_ARITHMETIC_ATAN2);
    return pinf_verdict(known && walk->type == PINF_ELEMENT_TYPE_FLOAT32 &&
                        pinf_binary_walk_fits(call, walk));
}

static float floor_mod(float a, float b) {
    float rest = pinf_fmod(a, b);
    if (rest == 0.0f) {
        return pinf_copy_sign(0.0f, b);
    }
    return (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

static float math(uint32_t function, float a, float b) {
    switch (function) {
    case PINF_ARITHMETIC_FLOOR_DIV:
        return pinf_floor(a / b);
    case PINF_ARITHMETIC_MOD:
        return pinf_fmod(a, b);
    case PINF_ARITHMETIC_FLOOR_MOD:
        return floor_mod(a, b);
    case PINF_ARITHMETIC_POW:
        return pinf_pow(a, b);
    default:
        return pinf_atan2(a, b);
    }
}

static void math_tile(const pinf_tile *tile) {
    const uint32_t function = ((const pinf_binary_walk *)tile->params)->function;
    const size_t left_mask = pinf_tile_mask(tile, 0), right_mask = pinf_tile_mask(tile, 1);
    for (uint32_t line = 0; line < tile->lines; line++) {
        const float *left = pinf_tile_line(tile, 0, line), *right = pinf_tile_line(tile, 1, line);
        void *output = pinf_tile_line(tile, 2, line);
        for (size_t x = 0; x < tile->count; x++) {
            const float a = left[x & left_mask], b = right[x & right_mask];
            if (pinf_is_comparison(function)) {
                ((uint8_t *)output)[x] = pinf_compare(function, (a < b), a == b, (a > b));
            } else {
                ((float *)output)[x] = math(function, a, b);
            }
        }
    }
}

int pinf_binary_math_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, math_tile);
}
