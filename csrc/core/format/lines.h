/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_LINES_H
#define PINF_FORMAT_LINES_H

#include "elementwise.h"
#include "spatial.h"
#include <stdint.h>

/* What a line comes down to. */
enum {
    PINF_REDUCTION_SUM = 0,
    PINF_REDUCTION_MEAN = 1,
    PINF_REDUCTION_MAX = 2,
    PINF_REDUCTION_MIN = 3,
    PINF_REDUCTION_PROD = 4,
    PINF_REDUCTION_ANY = 5,
    PINF_REDUCTION_ALL = 6,
};

/* What a line is divided by: its deviation, its root mean square or its length. */
enum {
    PINF_NORM_KIND_LAYER = 0,
    PINF_NORM_KIND_RMS = 1,
    PINF_NORM_KIND_L2 = 2,
};

/* Each input row is [blocks][length][stride], and a line runs along the middle axis. */
typedef struct {
    uint32_t blocks;     /* in a row */
    uint32_t length;     /* elements in a line */
    uint32_t stride;     /* lines in a block */
    uint8_t input_type;  /* an `ElementType` */
    uint8_t output_type; /* the last output's `ElementType` */
} pinf_lines;
typedef char pinf_lines_size[sizeof(pinf_lines) == 16 ? 1 : -1];

/* The weights hold exp(-i steps) with 31 fraction bits, for 256 values of i. */
typedef struct {
    pinf_lines lines;         /* of 8-bit inputs, and outputs of 8 or 16 bits */
    uint32_t multiplier;      /* 1 / the output's scale is multiplier / 2 ^ shift */
    uint32_t shift;           /* up to 31 */
    pinf_output_range output; /* the output's grid */
} pinf_byte_softmax;
typedef char pinf_byte_softmax_size[sizeof(pinf_byte_softmax) == 36 ? 1 : -1];

/* Softmax of 8-bit inputs. */
typedef struct {
    pinf_byte_softmax softmax; /* its lines and grids */
} pinf_softmax_i8_params;
typedef char pinf_softmax_i8_params_size[sizeof(pinf_softmax_i8_params) == 36 ? 1 : -1];

/* Its logarithm. The weights go on with the 256 exponents, with 26 fraction bits. */
typedef struct {
    pinf_byte_softmax softmax; /* its lines and grids */
} pinf_log_softmax_i8_params;
typedef char pinf_log_softmax_i8_params_size[sizeof(pinf_log_softmax_i8_params) == 36 ? 1 : -1];

/* The weights hold 513 samples of exp(x) from -10 to 0, then 513 of 1 / (1 + x) from 0 to 1. */
typedef struct {
    pinf_lines lines; /* of int16 */
    pinf_scale scale; /* from input steps to units of 10 / 65535 */
} pinf_softmax_i16_params;
typedef char pinf_softmax_i16_params_size[sizeof(pinf_softmax_i16_params) == 24 ? 1 : -1];

/* Softmax of floats, or its logarithm. */
typedef struct {
    pinf_lines lines; /* of floats */
    float beta;       /* multiplies the inputs */
    uint8_t log;      /* 1 for the logarithm */
} pinf_softmax_f32_params;
typedef char pinf_softmax_f32_params_size[sizeof(pinf_softmax_f32_params) == 24 ? 1 : -1];

/* A second input holds a gain for each position in a line, and a third a bias. */
typedef struct {
    pinf_lines lines; /* of floats, with a stride of 1 */
    float epsilon;    /* added to the variance; for `L2`, the least divisor */
    uint8_t kind;     /* a `NormKind` */
} pinf_norm_f32_params;
typedef char pinf_norm_f32_params_size[sizeof(pinf_norm_f32_params) == 24 ? 1 : -1];

/* Lines of length one, in steps of 1 / 128. */
typedef struct {
    pinf_lines lines;          /* of int8, with a stride of 1 */
    int16_t input_zero_point;  /* subtracted first */
    int16_t output_zero_point; /* added last */
} pinf_l2_norm_i8_params;
typedef char pinf_l2_norm_i8_params_size[sizeof(pinf_l2_norm_i8_params) == 20 ? 1 : -1];

/* One float for each line. */
typedef struct {
    pinf_lines lines; /* of floats */
    uint8_t function; /* a `Reduction` up to `PROD` */
} pinf_reduce_f32_params;
typedef char pinf_reduce_f32_params_size[sizeof(pinf_reduce_f32_params) == 20 ? 1 : -1];

/* One plain integer for each line. */
typedef struct {
    pinf_lines lines; /* of one integer type */
    uint8_t function; /* a `Reduction` */
} pinf_reduce_integer_params;
typedef char pinf_reduce_integer_params_size[sizeof(pinf_reduce_integer_params) == 20 ? 1 : -1];

/* One quantized value for each line. */
typedef struct {
    pinf_lines lines;         /* of one type of 8 or 16 bits */
    pinf_scale scale;         /* to the output's grid, with a mean's division */
    pinf_output_range output; /* the output's grid */
    int32_t input_zero_point; /* subtracted from each input */
    uint8_t function;         /* a `Reduction` up to `MIN` */
} pinf_reduce_quantized_params;
typedef char pinf_reduce_quantized_params_size[sizeof(pinf_reduce_quantized_params) == 44 ? 1 : -1];

/* The index of each line's best element. NaN is larger than any number. */
typedef struct {
    pinf_lines lines; /* of any type */
    uint8_t largest;  /* 1 if larger is better */
    uint8_t last;     /* 1 for the last of equals, 0 for the first */
} pinf_arg_reduce_params;
typedef char pinf_arg_reduce_params_size[sizeof(pinf_arg_reduce_params) == 20 ? 1 : -1];

/* The best elements of each line, and their indices. Scratch holds 16 bytes for each. */
typedef struct {
    pinf_lines lines; /* of any type */
    uint32_t count;   /* elements kept */
    uint8_t largest;  /* 1 if larger is better */
} pinf_top_k_params;
typedef char pinf_top_k_params_size[sizeof(pinf_top_k_params) == 24 ? 1 : -1];

/* Running sums. */
typedef struct {
    pinf_lines lines;  /* of one type */
    uint8_t exclusive; /* 1 leaves each element out of its own sum */
    uint8_t reverse;   /* 1 starts at the end */
} pinf_cum_sum_params;
typedef char pinf_cum_sum_params_size[sizeof(pinf_cum_sum_params) == 20 ? 1 : -1];

#endif
