/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_FLOAT_CELLS_H
#define PINF_FORMAT_FLOAT_CELLS_H

#include <stdint.h>

/* The curve of a cell's activation. */
enum {
    PINF_CELL_CURVE_LINEAR = 0,
    PINF_CELL_CURVE_SIGMOID = 1,
    PINF_CELL_CURVE_TANH = 2,
};

/* clamp(curve(slope * x + offset)). */
typedef struct {
    uint32_t curve; /* a `CellCurve` */
    float slope;    /* applied before the curve */
    float offset;   /* applied before the curve */
    float low;      /* the least result */
    float high;     /* the greatest result */
} pinf_cell_activation;
typedef char pinf_cell_activation_size[sizeof(pinf_cell_activation) == 20 ? 1 : -1];

/* A row is one step of one batch item, and a channel is a unit. Inputs: the inputs' share of the
 * gates, then the initial states. Outputs: the sequence, then the final states. The table holds the
 * cell's vectors, then the weights as units x gates x units. */
typedef struct {
    uint32_t batch;                 /* rows in each step */
    uint32_t reverse;               /* 1 runs from the last step to the first */
    float sum_low;                  /* the least sum that an activation sees */
    float sum_high;                 /* the greatest sum that an activation sees */
    pinf_cell_activation gate;      /* of the gates */
    pinf_cell_activation candidate; /* of the candidate state */
} pinf_float_cell;
typedef char pinf_float_cell_size[sizeof(pinf_float_cell) == 56 ? 1 : -1];

/* A plain recurrent cell. */
typedef struct {
    pinf_float_cell cell; /* one gate and no vector */
} pinf_rnn_f32_params;
typedef char pinf_rnn_f32_params_size[sizeof(pinf_rnn_f32_params) == 56 ? 1 : -1];

/* A GRU. Gates: update, reset, candidate. Vector: the candidate's recurrent bias. */
typedef struct {
    pinf_float_cell cell; /* three gates and one vector */
    uint32_t reset_after; /* 1 resets the recurrent product, 0 the state */
} pinf_gru_f32_params;
typedef char pinf_gru_f32_params_size[sizeof(pinf_gru_f32_params) == 60 ? 1 : -1];

/* An LSTM. Gates: input, forget, candidate, output. Vectors: the three peepholes. */
typedef struct {
    pinf_float_cell cell;        /* four gates and three vectors */
    pinf_cell_activation output; /* of the cell state */
    float cell_low;              /* the least cell state */
    float cell_high;             /* the greatest cell state */
} pinf_lstm_f32_params;
typedef char pinf_lstm_f32_params_size[sizeof(pinf_lstm_f32_params) == 84 ? 1 : -1];

#endif
