/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_OPERATIONS_H
#define PINF_FORMAT_OPERATIONS_H

#include "float_cells.h"
#include "quantized_cells.h"
#include "spatial.h"
#include "special.h"

/* X(opcode, name, bytes of parameters) for every operation. */
// clang-format off
#define PINF_OPERATIONS(X) \
    X(1, read_input, 4) \
    X(2, conv_i8, 36) \
    X(3, depthwise_i8, 36) \
    X(4, conv_i16, 36) \
    X(5, depthwise_i16, 36) \
    X(6, conv_f32, 32) \
    X(7, depthwise_f32, 32) \
    X(8, max_pool_i8, 28) \
    X(9, average_pool_i8, 28) \
    X(10, max_pool_i16, 28) \
    X(11, average_pool_i16, 28) \
    X(12, max_pool_f32, 32) \
    X(13, average_pool_f32, 32) \
    X(14, mean_i8, 24) \
    X(15, mean_i16, 24) \
    X(16, mean_f32, 8) \
    X(17, add_i8, 32) \
    X(18, keep_state, 0) \
    X(160, rnn_f32, 56) \
    X(161, gru_f32, 60) \
    X(162, lstm_f32, 84) \
    X(200, lstm_i8, 116) \
    X(201, svdf_i8, 40) \
    X(208, real_fft_f32, 4) \
    X(209, suppress_f32, 24) \
    X(210, custom, 508)
// clang-format on

#endif
