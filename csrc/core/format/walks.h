/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_WALKS_H
#define PINF_FORMAT_WALKS_H

#include "elementwise.h"
#include "spatial.h"
#include <stdint.h>

/* A function of two elements. Comparisons come last, and give a byte of 0 or 1. */
enum {
    PINF_ARITHMETIC_ADD = 0,
    PINF_ARITHMETIC_SUB = 1,
    PINF_ARITHMETIC_MUL = 2,
    PINF_ARITHMETIC_DIV = 3,
    PINF_ARITHMETIC_MIN = 4,
    PINF_ARITHMETIC_MAX = 5,
    PINF_ARITHMETIC_SQUARED_DIFFERENCE = 6,
    PINF_ARITHMETIC_PRELU = 7,
    PINF_ARITHMETIC_FLOOR_DIV = 8,
    PINF_ARITHMETIC_MOD = 9,
    PINF_ARITHMETIC_FLOOR_MOD = 10,
    PINF_ARITHMETIC_POW = 11,
    PINF_ARITHMETIC_ATAN2 = 12,
    PINF_ARITHMETIC_AND = 13,
    PINF_ARITHMETIC_OR = 14,
    PINF_ARITHMETIC_XOR = 15,
    PINF_ARITHMETIC_SHIFT_LEFT = 16,
    PINF_ARITHMETIC_SHIFT_RIGHT = 17,
    PINF_ARITHMETIC_EQUAL = 64,
    PINF_ARITHMETIC_NOT_EQUAL = 65,
    PINF_ARITHMETIC_LESS = 66,
    PINF_ARITHMETIC_LESS_EQUAL = 67,
    PINF_ARITHMETIC_GREATER = 68,
    PINF_ARITHMETIC_GREATER_EQUAL = 69,
};

/* Nested loops. The operator's row y is position (y / lengths[1], y mod lengths[1]). */
typedef struct {
    uint32_t lengths[8]; /* outermost first */
} pinf_loops;
typedef char pinf_loops_size[sizeof(pinf_loops) == 32 ? 1 : -1];

/* Where an operand's element lies, for a position in the loops of row y. */
typedef struct {
    int32_t first_row; /* it lies in row first_row + y * row_step */
    uint32_t row_step; /* 0 for an operand that is one row */
    uint32_t offset;   /* in that row, for position 0 */
    int32_t steps[8];  /* bytes, for each loop */
} pinf_strides;
typedef char pinf_strides_size[sizeof(pinf_strides) == 44 ? 1 : -1];

/* A copy of `run_bytes` at each position of the loops. */
typedef struct {
    pinf_loops loops;        /* the positions */
    pinf_strides strides[2]; /* the input's and the output's */
    uint32_t run_bytes;      /* bytes that lie together in both */
} pinf_copy_walk;
typedef char pinf_copy_walk_size[sizeof(pinf_copy_walk) == 124 ? 1 : -1];

/* Two inputs and an output. In the last loop, one input may stand still; the rest are dense. */
typedef struct {
    pinf_loops loops;        /* the positions */
    pinf_strides strides[3]; /* the inputs' and the output's */
    uint8_t function;        /* an `Arithmetic` */
    uint8_t type;            /* the inputs' `ElementType` */
} pinf_binary_walk;
typedef char pinf_binary_walk_size[sizeof(pinf_binary_walk) == 168 ? 1 : -1];

/* A transpose, slice or broadcast. */
typedef struct {
    pinf_copy_walk walk; /* what is copied */
} pinf_copy_params;
typedef char pinf_copy_params_size[sizeof(pinf_copy_params) == 124 ? 1 : -1];

/* Fills each output row, then copies into it if its input row exists. */
typedef struct {
    pinf_copy_walk walk; /* what is copied */
    uint8_t fill[8];     /* the padding's bytes, repeated to make 8 */
} pinf_pad_params;
typedef char pinf_pad_params_size[sizeof(pinf_pad_params) == 132 ? 1 : -1];

/* Each output row is `blocks` blocks, and each block is a piece of every input in turn. */
typedef struct {
    uint32_t blocks;         /* in a row */
    uint32_t piece_bytes[9]; /* for each input */
} pinf_concat_params;
typedef char pinf_concat_params_size[sizeof(pinf_concat_params) == 40 ? 1 : -1];

/* The second input where the first is not 0, and the third elsewhere. */
typedef struct {
    pinf_loops loops;        /* the positions */
    pinf_strides strides[4]; /* the inputs' and the output's */
    uint32_t element_bytes;  /* of the values */
} pinf_select_params;
typedef char pinf_select_params_size[sizeof(pinf_select_params) == 212 ? 1 : -1];

/* Float arithmetic from `ADD` to `PRELU`. */
typedef struct {
    pinf_binary_walk walk; /* the function and its operands */
    float low;             /* the least output */
    float high;            /* the greatest output */
} pinf_binary_f32_params;
typedef char pinf_binary_f32_params_size[sizeof(pinf_binary_f32_params) == 176 ? 1 : -1];

/* Float arithmetic from `FLOOR_DIV` to `ATAN2`, and comparisons. */
typedef struct {
    pinf_binary_walk walk; /* the function and its operands */
} pinf_binary_math_f32_params;
typedef char pinf_binary_math_f32_params_size[sizeof(pinf_binary_math_f32_params) == 168 ? 1 : -1];

/* Arithmetic on plain integers, which wrap. Division by zero gives zero. */
typedef struct {
    pinf_binary_walk walk; /* the function and its operands */
} pinf_binary_integer_params;
typedef char pinf_binary_integer_params_size[sizeof(pinf_binary_integer_params) == 168 ? 1 : -1];

/* Quantized arithmetic from `ADD` to `PRELU`, and comparisons. */
typedef struct {
    pinf_binary_walk walk;        /* the function and its operands */
    int16_t input_zero_points[2]; /* subtracted first */
    uint32_t headroom;            /* bits by which inputs are raised, except in products */
    pinf_scale input_scales[2];   /* to a shared grid; `PRELU`: from 0 up */
    pinf_scale output_scale;      /* from the result to the output's grid */
    pinf_output_range output;     /* the output's grid */
} pinf_binary_quantized_params;
typedef char
    pinf_binary_quantized_params_size[sizeof(pinf_binary_quantized_params) == 212 ? 1 : -1];

/* The int8 product, as in swish and squeeze-and-excite. */
typedef struct {
    pinf_binary_walk walk;        /* the operands; only the second may stand still */
    int16_t input_zero_points[2]; /* subtracted first */
    pinf_scale output_scale;      /* from the product to the output's grid */
    pinf_output_range output;     /* the output's grid */
} pinf_multiply_i8_params;
typedef char pinf_multiply_i8_params_size[sizeof(pinf_multiply_i8_params) == 192 ? 1 : -1];

#endif
