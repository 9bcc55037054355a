/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_INDEXING_H
#define PINF_FORMAT_INDEXING_H

#include "elementwise.h"
#include "spatial.h"
#include <stdint.h>

/* An axis of the data. */
typedef struct {
    uint32_t length; /* positions along it */
    uint32_t step;   /* bytes between them */
} pinf_axis;
typedef char pinf_axis_size[sizeof(pinf_axis) == 8 ? 1 : -1];

/* The slice at each position of `loops` is moved further along `indexed` by its indices. */
typedef struct {
    pinf_axis loops[8];   /* innermost first; a length of 0 ends them */
    pinf_axis indexed[8]; /* the first `depth` count */
    uint32_t slices;      /* positions in the loops */
    uint32_t slice_bytes; /* the length of a slice */
    uint8_t depth;        /* indices for each slice */
    uint8_t index_type;   /* an `ElementType` */
} pinf_addressing;
typedef char pinf_addressing_size[sizeof(pinf_addressing) == 140 ? 1 : -1];

/* The weights hold `row_taps` taps for each output row, then `column_taps` for each column. A tap
 * is a 32-bit input index and a 32-bit weight. */
typedef struct {
    uint32_t input_columns; /* the input's width */
    uint16_t row_taps;      /* for each output row */
    uint16_t column_taps;   /* for each output column */
} pinf_resampling;
typedef char pinf_resampling_size[sizeof(pinf_resampling) == 8 ? 1 : -1];

/* The operator's rows are batches x `height`. The right operand is [depth][columns]. The weights
 * hold two 32-bit numbers for each batch: its left and its right matrix. */
typedef struct {
    uint32_t height;      /* rows in a product */
    uint32_t depth;       /* terms in a sum */
    uint32_t left_count;  /* matrices in the left operand */
    uint32_t right_count; /* matrices in the right operand */
} pinf_matrices;
typedef char pinf_matrices_size[sizeof(pinf_matrices) == 16 ? 1 : -1];

/* Each data row is [blocks][length] slices, of which the second input picks `count`. */
typedef struct {
    uint32_t blocks;       /* in a row */
    uint32_t length;       /* slices in a block */
    uint32_t slice_bytes;  /* the length of a slice */
    uint32_t count;        /* indices for each batch */
    uint32_t batches;      /* sets of indices */
    uint32_t batch_blocks; /* blocks that share a set */
    uint8_t index_type;    /* an `ElementType` */
} pinf_gather_params;
typedef char pinf_gather_params_size[sizeof(pinf_gather_params) == 28 ? 1 : -1];

/* Inputs: data and indices. */
typedef struct {
    pinf_addressing addressing; /* where each output slice comes from */
} pinf_gather_slices_params;
typedef char pinf_gather_slices_params_size[sizeof(pinf_gather_slices_params) == 140 ? 1 : -1];

/* Inputs: data, indices and updates. */
typedef struct {
    pinf_addressing addressing; /* where each update goes */
    uint8_t type;               /* the `ElementType` in which updates are joined; 0 to replace */
    uint8_t function;           /* the `Arithmetic` that joins: `ADD`, `MUL`, `MIN` or `MAX` */
} pinf_scatter_slices_params;
typedef char pinf_scatter_slices_params_size[sizeof(pinf_scatter_slices_params) == 144 ? 1 : -1];

/* The weights hold a 32-bit input index for each output row, then for each column. The operator's
 * channels are a pixel's bytes. */
typedef struct {
    uint32_t input_columns; /* the input's width */
} pinf_pick_pixels_params;
typedef char pinf_pick_pixels_params_size[sizeof(pinf_pick_pixels_params) == 4 ? 1 : -1];

/* Interpolation with float weights. */
typedef struct {
    pinf_resampling resampling; /* the taps */
} pinf_resize_f32_params;
typedef char pinf_resize_f32_params_size[sizeof(pinf_resize_f32_params) == 8 ? 1 : -1];

/* Interpolation with fixed-point weights. Halves round away from zero. */
typedef struct {
    pinf_resampling resampling; /* the taps */
    uint8_t weight_bits;        /* fraction bits, 1 to 20 */
    uint8_t type;               /* an `ElementType` of 8 or 16 bits */
} pinf_resize_integer_params;
typedef char pinf_resize_integer_params_size[sizeof(pinf_resize_integer_params) == 12 ? 1 : -1];

/* Products of float matrices. */
typedef struct {
    pinf_matrices matrices; /* their sizes */
} pinf_matmul_f32_params;
typedef char pinf_matmul_f32_params_size[sizeof(pinf_matmul_f32_params) == 16 ? 1 : -1];

/* Products of quantized matrices. */
typedef struct {
    pinf_matrices matrices;       /* their sizes */
    int16_t input_zero_points[2]; /* subtracted first */
    pinf_scale output_scale;      /* from a sum to the output's grid */
    pinf_output_range output;     /* the output's grid */
} pinf_matmul_i8_params;
typedef char pinf_matmul_i8_params_size[sizeof(pinf_matmul_i8_params) == 40 ? 1 : -1];

/* Products of plain integer matrices, which wrap. */
typedef struct {
    pinf_matrices matrices; /* their sizes */
    uint8_t type;           /* an `ElementType` */
} pinf_matmul_integer_params;
typedef char pinf_matmul_integer_params_size[sizeof(pinf_matmul_integer_params) == 20 ? 1 : -1];

#endif
