/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_QUANTIZED_CELLS_H
#define PINF_FORMAT_QUANTIZED_CELLS_H

#include "spatial.h"
#include <stdint.h>

/* An LSTM over a sequence. Inputs: sequence, hidden state, cell. Outputs: the same three. Its table
 * holds 256 16-bit sigmoids, then for the 4 x units rows a 32-bit bias for the input and one for
 * the hidden state, then each row's input weights and recurrent weights. */
typedef struct {
    uint32_t steps;                 /* the sequence's length */
    uint32_t batch;                 /* sequences */
    uint32_t depth;                 /* inputs at each step */
    uint32_t units;                 /* outputs at each step */
    pinf_scale input_scales[4];     /* input, forget, candidate and output gates */
    pinf_scale recurrent_scales[4]; /* the same, for the hidden state */
    pinf_scale keep_scale;          /* forget gate times cell */
    pinf_scale admit_scale;         /* input gate times candidate */
    pinf_scale emit_scale;          /* output gate times the cell's tanh */
    uint16_t tanh_multiplier;       /* takes the cell to the sigmoid table's units */
    uint16_t tanh_shift;            /* a right shift after `tanh_multiplier` */
    int16_t cell_low;               /* the least cell value */
    int16_t cell_high;              /* the greatest cell value */
    int16_t hidden_zero_point;      /* added last */
} pinf_lstm_i8_params;
typedef char pinf_lstm_i8_params_size[sizeof(pinf_lstm_i8_params) == 116 ? 1 : -1];

/* A low-rank filter over time. Inputs: values, past features. Outputs: results, features. Its table
 * holds a 32-bit bias for each unit and each filter, then the time weights, then the feature
 * weights. */
typedef struct {
    uint32_t batch;             /* rows of input */
    uint32_t depth;             /* inputs in a row */
    uint32_t units;             /* outputs in a row */
    uint32_t rank;              /* filters for each unit */
    uint32_t memory;            /* features that a filter keeps */
    pinf_scale feature_scale;   /* rescales a new feature */
    pinf_scale output_scale;    /* rescales a unit's sum */
    int16_t feature_zero_point; /* added to a new feature */
    int8_t output_zero_point;   /* added last */
    uint8_t feature_bytes;      /* 1 or 2: of a feature, and of a time weight */
} pinf_svdf_i8_params;
typedef char pinf_svdf_i8_params_size[sizeof(pinf_svdf_i8_params) == 40 ? 1 : -1];

#endif
