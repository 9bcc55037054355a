/* Kernels that stride or broadcast see their window as tiles: the two innermost of the loops. */
#ifndef PINF_WALK_H
#define PINF_WALK_H

#include "elements.h"

enum {
    PINF_WALK_OPERANDS = 4,
    PINF_LINE_LOOP = PINF_FORMAT_MAX_RANK - 2,
    PINF_LAST_LOOP = PINF_FORMAT_MAX_RANK - 1
};

typedef struct {
    const void *params;
    const pinf_strides *strides;
    uint8_t *data[PINF_WALK_OPERANDS];
    uint32_t lines, count;
} pinf_tile;

typedef void pinf_tile_function(const pinf_tile *tile);

PINF_INLINE void *pinf_tile_line(const pinf_tile *tile, uint32_t operand, uint32_t line) {
    return tile->data[operand] + (ptrdiff_t)line * tile->strides[operand].steps[PINF_LINE_LOOP];
}

PINF_INLINE ptrdiff_t pinf_tile_step(const pinf_tile *tile, uint32_t operand) {
    return tile->strides[operand].steps[PINF_LAST_LOOP];
}

/* An input's element along a line of a binary walk: `x`, or 0 where it stands still. */
PINF_INLINE size_t pinf_tile_mask(const pinf_tile *tile, uint32_t operand) {
    return pinf_tile_step(tile, operand) ? SIZE_MAX : 0;
}

PINF_INLINE bool pinf_is_comparison(uint32_t function) {
    return function >= PINF_ARITHMETIC_EQUAL && function <= PINF_ARITHMETIC_GREATER_EQUAL;
}

/* With NaN, none of the three holds. */
PINF_INLINE bool pinf_compare(uint32_t function, bool less, bool equal, bool greater) {
    switch (function) {
    case PINF_ARITHMETIC_EQUAL:
        return equal;
    case PINF_ARITHMETIC_NOT_EQUAL:
        return !equal;
    case PINF_ARITHMETIC_LESS:
        return less;
    case PINF_ARITHMETIC_LESS_EQUAL:
        return less | equal;
    case PINF_ARITHMETIC_GREATER:
        return greater;
    default:
        return greater | equal;
    }
}

/* Whether `bytes` at every position lie within the operand's row, at a multiple of `alignment`. */
bool pinf_walk_fits(const pinf_call *call, const pinf_loops *loops, const pinf_strides *strides,
                    uint32_t operand, uint32_t bytes, uint32_t alignment);
bool pinf_binary_walk_fits(const pinf_call *call, const pinf_binary_walk *walk);

int pinf_each_tile(const pinf_call *call, const pinf_window *window, const pinf_loops *loops,
                   const pinf_strides *strides, pinf_tile_function *function);

#endif
