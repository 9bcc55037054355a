/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_ELEMENTWISE_H
#define PINF_FORMAT_ELEMENTWISE_H

#include "spatial.h"
#include <stdint.h>

/* A float function that vectorizes. */
enum {
    PINF_ACTIVATION_ABS = 0,
    PINF_ACTIVATION_NEG = 1,
    PINF_ACTIVATION_SQUARE = 2,
    PINF_ACTIVATION_RECIPROCAL = 3,
    PINF_ACTIVATION_EXP = 4,
    PINF_ACTIVATION_TANH = 5,
    PINF_ACTIVATION_ERF = 6,
    PINF_ACTIVATION_SIGMOID = 7,
    PINF_ACTIVATION_SWISH = 8,
    PINF_ACTIVATION_GELU = 9,
    PINF_ACTIVATION_GELU_TANH = 10,
    PINF_ACTIVATION_HARD_SIGMOID = 11,
    PINF_ACTIVATION_HARD_SWISH = 12,
    PINF_ACTIVATION_LEAKY_RELU = 13,
    PINF_ACTIVATION_ELU = 14,
    PINF_ACTIVATION_SOFTPLUS = 15,
};

/* A rarer float function. */
enum {
    PINF_MATH_SIGN = 0,
    PINF_MATH_SQRT = 1,
    PINF_MATH_RSQRT = 2,
    PINF_MATH_LOG = 3,
    PINF_MATH_ATANH = 4,
    PINF_MATH_FLOOR = 5,
    PINF_MATH_CEIL = 6,
    PINF_MATH_ROUND = 7,
    PINF_MATH_SIN = 8,
    PINF_MATH_COS = 9,
    PINF_MATH_TAN = 10,
    PINF_MATH_ASIN = 11,
    PINF_MATH_ACOS = 12,
    PINF_MATH_ATAN = 13,
    PINF_MATH_SINH = 14,
    PINF_MATH_COSH = 15,
    PINF_MATH_ASINH = 16,
    PINF_MATH_ACOSH = 17,
};

/* The last step of a quantized result. */
typedef struct {
    int32_t zero_point; /* added to it */
    int32_t low;        /* the least output */
    int32_t high;       /* the greatest output */
} pinf_output_range;
typedef char pinf_output_range_size[sizeof(pinf_output_range) == 12 ? 1 : -1];

/* Flat element i has grid (i / run) mod count. The weights hold each grid's `GridEntry`. */
typedef struct {
    uint32_t run;   /* elements in a row that share a grid */
    uint32_t count; /* grids */
    uint8_t type;   /* the integers' `ElementType` */
} pinf_grids;
typedef char pinf_grids_size[sizeof(pinf_grids) == 12 ? 1 : -1];

/* real = scale * (stored - zero_point). */
typedef struct {
    float scale;        /* the length of a step */
    int32_t zero_point; /* the stored value of 0 */
} pinf_grid_entry;
typedef char pinf_grid_entry_size[sizeof(pinf_grid_entry) == 8 ? 1 : -1];

/* From one grid to another, with a slope for each side of zero. */
typedef struct {
    pinf_scale below;         /* for negative values; its multiplier may be negative */
    pinf_scale above;         /* for the others */
    pinf_output_range output; /* the output's grid */
    int32_t input_zero_point; /* subtracted first */
    uint8_t input_type;       /* an `ElementType` */
    uint8_t output_type;      /* an `ElementType` */
} pinf_requantize_params;
typedef char pinf_requantize_params_size[sizeof(pinf_requantize_params) == 36 ? 1 : -1];

/* From float to integers of 8 or 16 bits, which saturate. NaN counts as 0. */
typedef struct {
    pinf_grids grids;  /* the output's */
    uint8_t half_even; /* 1 rounds halves to even, 0 away from zero */
} pinf_quantize_params;
typedef char pinf_quantize_params_size[sizeof(pinf_quantize_params) == 16 ? 1 : -1];

/* From integers of up to 32 bits to float. */
typedef struct {
    pinf_grids grids; /* the input's */
} pinf_dequantize_params;
typedef char pinf_dequantize_params_size[sizeof(pinf_dequantize_params) == 12 ? 1 : -1];

/* Values in another type. Floats are truncated and saturate at 64 bits; integers wrap. */
typedef struct {
    uint8_t input_type;  /* an `ElementType` */
    uint8_t output_type; /* an `ElementType` */
} pinf_cast_params;
typedef char pinf_cast_params_size[sizeof(pinf_cast_params) == 2 ? 1 : -1];

/* Floats held between two bounds. */
typedef struct {
    float low;  /* the least output */
    float high; /* the greatest output */
} pinf_clip_f32_params;
typedef char pinf_clip_f32_params_size[sizeof(pinf_clip_f32_params) == 8 ? 1 : -1];

/* An everyday function of a float. */
typedef struct {
    uint32_t function; /* an `Activation` */
    float alpha;       /* the slope, for the functions that have one */
    float beta;        /* the offset of `HARD_SIGMOID` */
} pinf_activation_f32_params;
typedef char pinf_activation_f32_params_size[sizeof(pinf_activation_f32_params) == 12 ? 1 : -1];

/* A rarer function of a float. */
typedef struct {
    uint32_t function; /* a `Math` */
} pinf_math_f32_params;
typedef char pinf_math_f32_params_size[sizeof(pinf_math_f32_params) == 4 ? 1 : -1];

/* Sigmoid or tanh, from the weights: sigmoid(i / 24) in 16 bits, for 256 values of i. */
typedef struct {
    int16_t multiplier; /* with `shift`, takes an input to units of 1 / 12288 */
    uint8_t shift;      /* to the right, rounding */
    uint8_t tanh;       /* 1 for tanh, 0 for sigmoid */
} pinf_sigmoid_i16_params;
typedef char pinf_sigmoid_i16_params_size[sizeof(pinf_sigmoid_i16_params) == 4 ? 1 : -1];

#endif
