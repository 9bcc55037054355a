"""Quantization, and the operators that are a float one between conversions.

Those are written out as such, and the passes make integer nodes of them as they do for QDQ models.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from .....graph import DType, GraphError, Quantization, Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.conversion import Convert, Rounding
from .....graph.ops.reduction import ReduceFunction as R
from .....graph.ops.unary import UnaryFunction as U
from ..emitter import Emitter
from ..reading import FLOAT, SUB_BYTE_TYPES, computing_dtype
from ..source_node import SourceNode, resolve_axis
from . import convolution, elementwise, matrix, movement, normalization, pooling, recurrent
from .indexing import gather_along
from .table import operator

_UINT8 = np.dtype(np.uint8)
_UINT8_STEPS = 255
# float32 holds every integer up to here.
_EXACT_SUMS = 2**24


@dataclass(frozen=True)
class _Scaling:
    """A scale and a zero point as ONNX gives them: for the tensor, along an axis, or in blocks."""

    scale: Tensor
    zero_point: Tensor | None
    axis: int = 1
    block: int = 0

    @classmethod
    def at(cls, node: SourceNode, index: int, axis: int = 1) -> _Scaling:
        return cls(node.input(index), node.optional(index + 1), axis)

    def grid(self, data: Tensor) -> Quantization | None:
        """None where the scaling has to be plain arithmetic."""
        zero_point = 0 if self.zero_point is None else self.zero_point.data
        scales = self.scale.data
        if scales is None or zero_point is None or not np.all(np.isfinite(scales) & (scales > 0)):
            return None
        if scales.size == 1:
            return Quantization.of(scales, zero_point)
        if self.block or scales.ndim > 1 or not data.is_constant:
            return None
        axis = resolve_axis(self.axis, len(data.shape))
        if scales.size != data.shape[axis]:
            raise GraphError(f"{scales.size} scales do not suit an axis of {data.shape[axis]}")
        return Quantization.of(scales, zero_point, axis)

    def spread(self, emit: Emitter, values: Tensor, data: Tensor) -> Tensor:
        """The scale or the zero point, in float and shaped to broadcast over `data`."""
        values = emit.cast(values, FLOAT)
        if values.size == 1:
            return emit.reshape(values, ())
        axis = resolve_axis(self.axis, len(data.shape))
        if self.block:
            emit.reserve(data.shape[axis])
            blocks = emit.constant(np.arange(data.shape[axis]) // self.block)
            return gather_along(emit, values, axis, blocks)
        if len(values.shape) > 1:
            return values
        return emit.reshape(values, (-1, *[1] * (len(data.shape) - axis - 1)))

    def dequantize(self, emit: Emitter, data: Tensor) -> Tensor:
        grid = self.grid(data)
        if grid and (data.is_constant or data.dtype.itemsize <= 2):
            return emit.add(Convert(), emit.with_grid(data, grid), dtype=FLOAT)
        steps = emit.cast(emit.with_grid(data, None), FLOAT)
        if self.zero_point is not None:
            steps = emit.minus(steps, self.spread(emit, self.zero_point, data))
        return emit.times(steps, self.spread(emit, self.scale, data))

    def quantize(self, emit: Emitter, data: Tensor, dtype: DType = _UINT8) -> Tensor:
        dtype = dtype if self.zero_point is None else self.zero_point.dtype
        real, grid = emit.cast(emit.with_grid(data, None), FLOAT), self.grid(data)
        if grid:
            stored = emit.add(Convert(Rounding.HALF_EVEN), real, quantization=grid, dtype=dtype)
            # Scales along an axis would not follow the data through a transpose.
            return stored if grid.axis is None else emit.with_grid(stored, None)
        steps = emit.unary(U.ROUND, emit.divide(real, self.spread(emit, self.scale, data)))
        if self.zero_point is not None:
            steps = emit.plus(steps, self.spread(emit, self.zero_point, data))
        limits = np.iinfo(dtype)
        return emit.cast_whole(emit.clip(steps, limits.min, limits.max), dtype)


def _stated_scaling(node: SourceNode) -> _Scaling:
    axis, block = node.integer("axis", 1), node.integer("block_size", 0)
    return _Scaling(node.input(1), _widened(node.optional(2)), axis, block)


def _widened(tensor: Tensor | None) -> Tensor | None:
    if tensor is None or tensor.dtype.name not in SUB_BYTE_TYPES:
        return tensor
    return Tensor.constant(tensor.name, tensor.value.astype(np.int8))


@operator(
    "QuantizeLinear",
    "com.microsoft.QuantizeLinear",
    limits="to 8-bit and 16-bit integers",
    sees_grids=True,
)
def quantize(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("saturate")
    stated = node.integer("output_dtype", 0)
    dtype = computing_dtype(stated) if stated else _UINT8
    return _stated_scaling(node).quantize(emit, node.data, dtype)


@operator(
    "DequantizeLinear",
    "com.microsoft.DequantizeLinear",
    limits="from integers; 2-bit and 4-bit ones only as weights",
    sees_grids=True,
)
def dequantize(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("output_dtype")
    return _stated_scaling(node).dequantize(emit, _widened(node.data) or node.data)


@operator("DynamicQuantizeLinear")
def quantize_dynamically(node: SourceNode, emit: Emitter) -> list[Tensor]:
    low, high = (
        emit.reshape(emit.reduce(function, node.data, range(node.rank)), ())
        for function in (R.MIN, R.MAX)
    )
    low, high = emit.clip(low, high=0), emit.clip(high, low=0)
    scale = emit.divide(emit.minus(high, low), _UINT8_STEPS)
    scale = emit.select(emit.binary(B.GREATER, scale, 0), scale, 1)
    zero = emit.unary(U.ROUND, emit.divide(emit.unary(U.NEG, low), scale))
    zero_point = emit.cast_whole(emit.clip(zero, 0, _UINT8_STEPS), _UINT8)
    return [_Scaling(scale, zero_point).quantize(emit, node.data), scale, zero_point]


@operator("com.microsoft.DynamicQuantizeLSTM", limits="as LSTM; activations stay in float")
def quantized_lstm(node: SourceNode, emit: Emitter) -> list[Tensor]:
    def weights(index: int, scale_index: int) -> Tensor:
        stored = emit.move_axis(node.input(index), 1, 2)
        scale, zero_point = (
            emit.reshape(node.input(each), (stored.shape[0], -1, 1))
            for each in (scale_index, scale_index + 1)
        )
        steps = emit.minus(emit.cast(stored, FLOAT), emit.cast(zero_point, FLOAT))
        return emit.times(steps, scale)

    emit.note("DynamicQuantizeLSTM runs in float: its activations are not rounded to 8 bits.")
    operands = [node.data, weights(1, 8), weights(2, 10), *node.values[3:8]]
    return recurrent.recurrent(replace(node, op_type="LSTM", values=operands), emit)


def _real(node: SourceNode, emit: Emitter, index: int, axis: int = 1) -> Tensor:
    """The input at `index`, by the scale and zero point that follow it."""
    return _Scaling.at(node, index + 1, axis).dequantize(emit, node.input(index))


def _real_bias(node: SourceNode, emit: Emitter, index: int, factor: float = 1.0) -> Tensor | None:
    bias = node.optional(index)
    scale = emit.times(emit.times(node.input(1), node.input(4)), factor)
    return bias and _Scaling(scale, None, axis=-1).dequantize(emit, bias)


def _on(node: SourceNode, operands: Sequence[Tensor | None]) -> SourceNode:
    """The same attributes, on float operands."""
    return replace(node, op_type=node.op_type.removeprefix("QLinear"), values=operands)


@operator("QLinearConv", limits="as Conv", sees_grids=True)
def quantized_convolution(node: SourceNode, emit: Emitter) -> Tensor:
    operands = [_real(node, emit, 0), _real(node, emit, 3, axis=0), _real_bias(node, emit, 8)]
    return _Scaling.at(node, 6).quantize(emit, convolution.convolution(_on(node, operands), emit))


@operator("QLinearMatMul", sees_grids=True)
def quantized_matmul(node: SourceNode, emit: Emitter) -> Tensor:
    product = matrix.multiply(emit, _real(node, emit, 0, axis=-2), _real(node, emit, 3, axis=-1))
    return _Scaling.at(node, 6, axis=-2).quantize(emit, product)


@operator("com.microsoft.QGemm", sees_grids=True)
def quantized_gemm(node: SourceNode, emit: Emitter) -> Tensor:
    weights = _real(node, emit, 3, axis=0 if node.flag("transB") else 1)
    bias = _real_bias(node, emit, 6, node.number("alpha", 1.0))
    result = matrix.gemm(_on(node, [_real(node, emit, 0), weights, bias]), emit)
    return _Scaling.at(node, 7).quantize(emit, result) if node.optional(7) else result


@operator("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul", sees_grids=True)
def quantized_binary(node: SourceNode, emit: Emitter) -> Tensor:
    result = elementwise.binary(_on(node, [_real(node, emit, 0), _real(node, emit, 3)]), emit)
    return _Scaling.at(node, 6).quantize(emit, result, node.data.dtype)


_ONE_OPERAND: dict[str, Callable[[SourceNode, Emitter], Tensor]] = {
    "QLinearAveragePool": pooling.average_pool,
    "QLinearGlobalAveragePool": pooling.global_average_pool,
    "QLinearLeakyRelu": elementwise.sloped,
    "QLinearSigmoid": elementwise.unary,
    "QLinearSoftmax": normalization.softmax,
}


@operator(*(f"com.microsoft.{name}" for name in _ONE_OPERAND), sees_grids=True)
def quantized_unary(node: SourceNode, emit: Emitter) -> Tensor:
    real, channels_last = _real(node, emit, 0), node.flag("channels_last")
    operand = emit.move_axis(real, -1, 1) if channels_last else real
    inner = replace(_on(node, [operand]), opset=node.integer("opset", 13))
    result = _ONE_OPERAND[node.op_type](inner, emit)
    result = emit.move_axis(result, 1, -1) if channels_last else result
    return _Scaling.at(node, 3).quantize(emit, result, node.data.dtype)


@operator("com.microsoft.QLinearConcat", sees_grids=True)
def quantized_concat(node: SourceNode, emit: Emitter) -> Tensor:
    parts = [_real(node, emit, index) for index in range(2, len(node.values), 3)]
    return _Scaling.at(node, 0).quantize(emit, movement.concat(_on(node, parts), emit))


def _centred(node: SourceNode, emit: Emitter, index: int, axis: int) -> Tensor:
    zero_point = node.optional(index + 2)
    ones = emit.filled(zero_point.shape if zero_point else (), 1, FLOAT)
    if node.input(index).is_constant:
        return _Scaling(ones, zero_point, axis).dequantize(emit, node.input(index))
    steps, scaling = emit.cast(node.input(index), FLOAT), _Scaling(ones, zero_point, axis)
    return emit.minus(steps, scaling.spread(emit, zero_point, steps)) if zero_point else steps


@operator("MatMulInteger")
def integer_matmul(node: SourceNode, emit: Emitter) -> Tensor:
    left, right = _centred(node, emit, 0, axis=-2), _centred(node, emit, 1, axis=-1)
    axis = max(len(right.shape) - 2, 0)
    depth = right.shape[axis]
    if right.data is not None and np.abs(right.data).sum(axis).max() * _UINT8_STEPS <= _EXACT_SUMS:
        return emit.cast_whole(matrix.multiply(emit, left, right), np.int32)
    # Stretches of the sum that are exact in float are added as integers.
    count = max(-(-depth * _UINT8_STEPS**2 // _EXACT_SUMS), 1)
    sums = []
    for index in range(count):
        kept = range(depth * index // count, depth * (index + 1) // count)
        terms = emit.slice_along(left, len(left.shape) - 1, kept)
        product = matrix.multiply(emit, terms, emit.slice_along(right, axis, kept))
        sums.append(emit.cast_whole(product, np.int32))
    return reduce(emit.plus, sums)


@operator("ConvInteger", limits="as Conv; sums beyond 2^24 are rounded to float32")
def integer_convolution(node: SourceNode, emit: Emitter) -> Tensor:
    image, weights = _centred(node, emit, 0, axis=1), _centred(node, emit, 1, axis=0)
    result = convolution.convolution(_on(node, [image, weights]), emit)
    if (
        np.abs(weights.value).reshape(weights.shape[0], -1).sum(1).max() * _UINT8_STEPS
        > _EXACT_SUMS
    ):
        emit.note("ConvInteger sums in float32, which rounds sums beyond 2^24.")
    return emit.cast_whole(result, np.int32)
