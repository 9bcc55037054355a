"""Convolutions, fully connected layers and matrix products."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....graph import GraphError, Tensor
from ....graph.ops.binary import Binary, BinaryFunction
from ....graph.ops.clamp import NO_CLAMP, Clamp
from ....graph.ops.convolution import Conv, DepthwiseConv
from ....graph.ops.matmul import MatMul
from ....graph.ops.movement import Concat, Pad, Transpose
from ....graph.ops.primitive import FLOAT32, INT16, INT32, INT64
from ....graph.ops.reshape import Reshape
from ....graph.ops.window import Window, require_nhwc
from .call import Call, UnsupportedError
from .rules import rule
from .windows import slide


def weights_for(call: Call, image: Tensor, index: int) -> Tensor:
    weights = call.constant(index, "weights")
    if image.dtype == FLOAT32:
        return call.real_weights(index)
    if not (image.quantization and weights.quantization and call.declared.quantization):
        raise UnsupportedError(f"on {image.dtype} tensors without scales")
    if weights.dtype.itemsize != 1:
        raise UnsupportedError(f"with {weights.dtype} weights")
    return weights


def bias_for(call: Call, image: Tensor, index: int, channels: int) -> Tensor:
    dtype = FLOAT32 if image.dtype == FLOAT32 else INT64 if image.dtype == INT16 else INT32
    if call.optional(index) is None or call[index].size == 0:
        return call.literal(np.zeros(channels), dtype)
    bias = call.constant(index, "a bias")
    if dtype == FLOAT32:
        bias = call.real(bias)
    return Tensor.constant(bias.name, bias.value.astype(dtype, copy=False).ravel())


def reshaped_weights(weights: Tensor, shape: tuple[int, ...], channel_axis: int = 0) -> Tensor:
    grid = weights.quantization
    if grid and grid.axis is not None:
        if grid.axis != channel_axis:
            raise UnsupportedError(f"with a scale for each index of weight axis {grid.axis}")
        grid = replace(grid, axis=0)
    return Tensor.constant(weights.name, weights.value.reshape(shape), grid)


def float_dense(call: Call, rows: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """[..., depth] times the transpose of [units, depth], plus a bias."""
    units, depth = weights.shape
    filters = reshaped_weights(weights, (units, 1, 1, depth))
    product = call.add(Conv(), call.reshape(rows, 1, -1, 1, depth), filters, bias)
    return call.reshape(product, *rows.shape[:-1], units)


def _window(call: Call, image: Tensor, size: tuple[int, ...]) -> Window:
    height, width = image.shape[-3:-1]
    return Window(
        slide(call, height, size[0], call.option("stride_h"), call.option("dilation_h_factor")),
        slide(call, width, size[1], call.option("stride_w"), call.option("dilation_w_factor")),
    )


@rule("CONV_2D", "DEPTHWISE_CONV_2D", note="constant weights")
def _convolution(call: Call) -> Tensor:
    image = call[0]
    weights = weights_for(call, image, 1)
    channels = require_nhwc(image.shape)[3]
    window = _window(call, image, require_nhwc(weights.shape)[1:3])
    if call.kind == "DEPTHWISE_CONV_2D":
        bias = bias_for(call, image, 2, weights.shape[3])
        return call.result(DepthwiseConv(window, call.clamp), image, weights, bias)
    op = Conv(window, call.clamp, groups=channels // max(weights.shape[3], 1))
    return call.result(op, image, weights, bias_for(call, image, 2, weights.shape[0]))


@rule("CONV_3D", note="float32, constant weights")
def _convolution_3d(call: Call) -> Tensor:
    """Each output slice is a 2-D convolution of the input slices under it, side by side."""
    volume, weights = call[0], weights_for(call, call[0], 1)
    batch, length, height, width, _ = volume.shape
    taps, rows, columns, _, filters = weights.shape
    along = slide(call, length, taps, call.option("stride_d"), call.option("dilation_d_factor"))
    padded = call.add(Pad(((0, 0), (along.before, along.after), *((0, 0),) * 3)), volume)
    under = [range(padded.shape[1])[along.tap(tap, length)] for tap in range(taps)]
    stacked = call.add(Concat(4), *(call.slice(padded, 1, kept) for kept in under))
    images = call.reshape(stacked, -1, height, width, stacked.shape[4])
    flat = weights.value.transpose(4, 1, 2, 0, 3).reshape(filters, rows, columns, -1)
    op = Conv(_window(call, volume, (rows, columns)), call.clamp)
    result = call.add(op, images, call.literal(flat), bias_for(call, volume, 2, filters))
    return call.result(Reshape((batch, len(under[0]), *result.shape[1:])), result)


@rule("FULLY_CONNECTED")
def _fully_connected(call: Call) -> Tensor:
    source = call[0]
    if call.option("weights_format") != "DEFAULT":
        raise UnsupportedError("with shuffled weights")
    units, depth = call[1].shape
    if depth == 0 or source.size % depth:
        raise GraphError(f"weights of shape {call[1].shape} do not suit the shape {source.shape}")
    leading = source.shape[:-1] if call.option("keep_num_dims") else (source.size // depth,)
    if not all(tensor.is_constant for tensor in call.operands[1:] if tensor):
        rows = call.real(call.reshape(source, *leading, depth))
        return _run_time_dense(call, rows, call.real(call[1]), call.optional(2))
    weights = reshaped_weights(weights_for(call, source, 1), (units, 1, 1, depth))
    product = _dense(call, source, weights, bias_for(call, source, 2, units), call.clamp)
    return call.result(Reshape((*leading, units)), product)


def _dense(call: Call, source: Tensor, weights: Tensor, bias: Tensor, clamp: Clamp) -> Tensor:
    rows = call.reshape(source, 1, -1, 1, weights.shape[3])
    return call.add(Conv(clamp=clamp), rows, weights, bias, like=call.declared)


def _run_time_dense(call: Call, rows: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    flat = call.reshape(rows, -1, rows.shape[-1])
    product = call.add(MatMul(transpose_right=True), flat, weights)
    offsets = call.real(bias) if bias else call.literal(0)
    total = call.add(Binary(BinaryFunction.ADD, call.clamp), product, offsets)
    return call.stored(call.reshape(total, *rows.shape[:-1], weights.shape[0]))


@rule("BATCH_MATMUL")
def _batch_matmul(call: Call) -> Tensor:
    left, right = call[0], call[1]
    if left.dtype == FLOAT32:
        right = call.real_weights(1)
    op = MatMul(call.option("adj_x"), call.option("adj_y"))
    (shape,) = op.output_shapes([left, right])
    is_one_matrix = right.is_constant and right.size == right.shape[-2] * right.shape[-1]
    is_narrow = left.quantization and right.quantization and right.dtype.itemsize == 1
    if not is_one_matrix or not (left.dtype == FLOAT32 or is_narrow):
        return call.result(op, left, right)
    if op.transpose_left:
        rank = len(left.shape)
        left = call.add(Transpose((*range(rank - 2), rank - 1, rank - 2)), left)
    unit_axis = len(right.shape) - (2 if op.transpose_right else 1)
    matrix = np.moveaxis(right.value, unit_axis, 0)
    weights = reshaped_weights(replace(right, data=matrix), (shape[-1], 1, 1, -1), unit_axis)
    product = _dense(call, left, weights, bias_for(call, left, 2, shape[-1]), NO_CLAMP)
    return call.result(Reshape(shape), product)
