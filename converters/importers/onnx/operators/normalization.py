"""Softmax and the norms."""

from __future__ import annotations

import math

import numpy as np

from .....graph import GraphError, Shape, Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.convolution import Conv
from .....graph.ops.normalization import Norm, NormKind, Softmax
from .....graph.ops.reduction import ArgReduce, ReduceFunction as R
from .....graph.ops.unary import UnaryFunction as U
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode
from .indexing import is_at
from .table import expanded, operator

expanded("MeanVarianceNormalization")


@operator("Softmax", "LogSoftmax", "Hardmax")
def softmax(node: SourceNode, emit: Emitter) -> Tensor:
    data, axis = node.data, node.axis(-1 if node.opset >= 13 else 1)
    if node.opset < 13:
        data = emit.reshape(data, (*data.shape[:axis], math.prod(data.shape[axis:])))
    if node.op_type == "Hardmax":
        winners = emit.add(ArgReduce(axis, keep_dims=True), data)
        result = emit.cast(is_at(emit, winners, axis, data.shape[axis]), data.dtype)
    else:
        result = emit.add(Softmax(axis, log=node.op_type == "LogSoftmax"), data)
    return emit.reshape(result, node.data.shape)


@operator("BatchNormalization", limits="not in training mode")
def batch_norm(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("momentum")
    if node.flag("training_mode") or any(node.wanted[1:]):
        raise GraphError("training_mode is not supported: export the model in evaluation mode")
    gain, bias, mean, variance = (_per_channel(emit, each, node.rank) for each in node.tensors[1:])
    deviation = emit.unary(U.SQRT, emit.plus(variance, node.number("epsilon", 1e-5)))
    factor = emit.divide(gain, deviation)
    return emit.plus(emit.times(node.data, factor), emit.minus(bias, emit.times(mean, factor)))


@operator("InstanceNormalization", "GroupNormalization")
def group_norm(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("stash_type")
    batch, channels, *_ = node.data.shape
    groups = node.integer("num_groups") if node.op_type == "GroupNormalization" else channels
    op = Norm(NormKind.LAYER, 2, node.number("epsilon", 1e-5))
    result = emit.add(op, emit.reshape(node.data, (batch, groups, -1)))
    # Before opset 21, the gain and the bias had an element for each group.
    if node.input(1).size == channels:
        result = emit.reshape(result, node.data.shape)
    gain, bias = (_per_channel(emit, each, len(result.shape)) for each in node.tensors[1:])
    return emit.reshape(emit.plus(emit.times(result, gain), bias), node.data.shape)


def _per_channel(emit: Emitter, vector: Tensor, rank: int) -> Tensor:
    return emit.reshape(vector, (vector.size, *[1] * (rank - 2)))


@operator("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization")
def layer_norm(node: SourceNode, emit: Emitter) -> list[Tensor]:
    node.ignore("stash_type")
    is_centred = node.op_type == "LayerNormalization"
    kind = NormKind.LAYER if is_centred else NormKind.RMS
    op = Norm(kind, node.axis(-1), node.number("epsilon", 1e-5))
    shape = node.data.shape[op.axis :]
    operands = [tensor for tensor in (node.input(1), node.optional(2)) if tensor is not None]
    if all(_spans(tensor, shape) for tensor in operands):
        result = emit.add(op, node.data, *(emit.reshape(tensor, shape) for tensor in operands))
    else:
        result = emit.add(op, node.data)
        for function, operand in zip((B.MUL, B.ADD), operands, strict=False):
            result = emit.binary(function, result, operand)
    if not is_centred or not any(node.wanted[1:]):
        return [result]
    axes = range(op.axis, node.rank)
    mean = emit.reduce(R.MEAN, node.data, axes)
    variance = emit.reduce(R.MEAN, emit.binary(B.SQUARED_DIFFERENCE, node.data, mean), axes)
    return [result, mean, emit.unary(U.RSQRT, emit.plus(variance, op.epsilon))]


def _spans(tensor: Tensor, shape: Shape) -> bool:
    return tensor.size == math.prod(shape) and tensor.shape[-len(shape) :] == shape


@operator("LpNormalization")
def lp_norm(node: SourceNode, emit: Emitter) -> Tensor:
    axis, order = node.axis(-1), node.integer("p", 2)
    if order not in (1, 2):
        raise GraphError(f"p={order} is not supported")
    total = emit.reduce(R.SUM, emit.unary(U.ABS if order == 1 else U.SQUARE, node.data), [axis])
    length = total if order == 1 else emit.unary(U.SQRT, total)
    return emit.divide(node.data, emit.clip(length, float(np.finfo(FLOAT).tiny)))


@operator("LRN")
def local_response_norm(node: SourceNode, emit: Emitter) -> Tensor:
    size, channels = node.integer("size"), node.data.shape[1]
    pixels = emit.move_axis(node.data, 1, -1)
    # A banded matrix sums the squares of each channel's neighbours.
    emit.reserve(channels, channels)
    offsets = np.arange(channels) - np.arange(channels)[:, None]
    band = (offsets >= -((size - 1) // 2)) & (offsets <= size // 2)
    weights = emit.constant(band[:, None, None, :] * node.number("alpha", 1e-4) / size, FLOAT)
    bias = emit.filled((channels,), node.number("bias", 1.0), FLOAT)
    image = emit.reshape(pixels, (1, -1, pixels.shape[-2], channels))
    base = emit.add(Conv(), emit.unary(U.SQUARE, image), weights, bias)
    result = emit.times(image, emit.binary(B.POW, base, -node.number("beta", 0.75)))
    return emit.move_axis(emit.reshape(result, pixels.shape), -1, 1)
