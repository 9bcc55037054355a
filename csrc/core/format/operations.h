/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_OPERATIONS_H
#define PINF_FORMAT_OPERATIONS_H

#include "attention.h"
#include "dense.h"
#include "elementwise.h"
#include "encoder.h"
#include "float_cells.h"
#include "hybrid.h"
#include "indexing.h"
#include "lines.h"
#include "npu.h"
#include "quantized_cells.h"
#include "spatial.h"
#include "special.h"
#include "tokens.h"
#include "walks.h"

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
    X(32, flip_sign, 0) \
    X(33, lookup, 0) \
    X(34, requantize, 36) \
    X(35, quantize, 16) \
    X(36, dequantize, 12) \
    X(37, cast, 2) \
    X(38, clip_f32, 8) \
    X(39, activation_f32, 12) \
    X(40, math_f32, 4) \
    X(41, sigmoid_i16, 4) \
    X(48, copy, 124) \
    X(49, pad, 132) \
    X(50, concat, 40) \
    X(51, select, 212) \
    X(52, binary_f32, 176) \
    X(53, binary_math_f32, 168) \
    X(54, binary_integer, 168) \
    X(55, binary_quantized, 212) \
    X(56, multiply_i8, 192) \
    X(64, softmax_i8, 36) \
    X(65, log_softmax_i8, 36) \
    X(66, softmax_i16, 24) \
    X(67, softmax_f32, 24) \
    X(68, norm_f32, 24) \
    X(69, l2_norm_i8, 20) \
    X(70, reduce_f32, 20) \
    X(71, reduce_integer, 20) \
    X(72, reduce_quantized, 44) \
    X(73, arg_reduce, 20) \
    X(74, top_k, 24) \
    X(75, cum_sum, 20) \
    X(80, gather, 28) \
    X(81, gather_slices, 140) \
    X(82, scatter_slices, 144) \
    X(83, pick_pixels, 4) \
    X(84, resize_f32, 8) \
    X(85, resize_integer, 12) \
    X(86, matmul_f32, 16) \
    X(87, matmul_i8, 40) \
    X(88, matmul_integer, 20) \
    X(89, hybrid_dense, 12) \
    X(100, last_token, 0) \
    X(105, store_keys_f32, 36) \
    X(106, attend_f32, 56) \
    X(107, gate_f32, 8) \
    X(115, quantize_blocks, 4) \
    X(116, dense_grouped, 8) \
    X(117, dense_f32, 8) \
    X(118, embedding, 8) \
    X(125, attention_i8, 44) \
    X(126, channel_sum, 3) \
    X(127, channel_norm, 16) \
    X(128, channel_lookup, 2) \
    X(160, rnn_f32, 56) \
    X(161, gru_f32, 60) \
    X(162, lstm_f32, 84) \
    X(200, lstm_i8, 116) \
    X(201, svdf_i8, 40) \
    X(208, real_fft_f32, 4) \
    X(209, suppress_f32, 24) \
    X(210, custom, 508) \
    X(220, npu_start, 76) \
    X(221, npu_wait, 0)
// clang-format on

#endif
