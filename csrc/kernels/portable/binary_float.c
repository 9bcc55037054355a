/* Float arithmetic with broadcasting. */
#include "binary_float_loops.h"

int pinf_check_binary_f32(const pinf_call *call) {
    const pinf_binary_walk *walk = call->params;
    return pinf_verdict(walk->function <= PINF_ARITHMETIC_PRELU &&
                        walk->type == PINF_ELEMENT_TYPE_FLOAT32 &&
                        pinf_binary_walk_fits(call, walk));
}

int pinf_binary_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_binary_walk *walk = call->params;
    return pinf_each_tile(call, window, &walk->loops, walk->strides, pinf_binary_f32_tile);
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
