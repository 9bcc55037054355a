"""Fold float scaling and shifting by constants, such as BatchNorm, into the node before."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Array, Graph, Node, Quantization, Shape, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.clamp import NO_CLAMP
from ...graph.ops.conversion import Convert
from ...graph.ops.convolution import DepthwiseConv, Filter
from ...graph.ops.normalization import Norm
from ...graph.ops.primitive import FLOAT32, INT8
from .grids import stored_form
from .rewrite import Patch, sweep


@dataclass(frozen=True)
class _Affine:
    """gain * x + offset, with an element of each for every channel."""

    gain: Array
    offset: Array

    @property
    def only_shifts(self) -> bool:
        return bool(np.all(self.gain == 1))


def fold_affine(graph: Graph) -> Graph:
    return sweep(graph, _fold)


def _fold(node: Node, patch: Patch) -> None:
    if not isinstance(node.op, Binary) or node.output.dtype != FLOAT32:
        return
    values, constant = node.inputs
    if not constant.is_constant or values.size != node.output.size or not values.size:
        return
    earlier = patch.private_producer(values)
    if earlier is None or earlier.inputs[0].dtype != FLOAT32:
        return
    if isinstance(earlier.op, Filter) and earlier.op.clamp == NO_CLAMP:
        if affine := _affine(node, node.op, earlier.output.shape[3]):
            _fold_into_filter(
                earlier, replace(earlier.op, clamp=node.op.clamp), affine, node, patch
            )
    elif isinstance(earlier.op, Norm) and node.op.clamp == NO_CLAMP:
        shape = earlier.output.shape[earlier.op.axis :]
        if affine := _affine(node, node.op, math.prod(shape)):
            _fold_into_norm(earlier, shape, affine, node, patch)


def _affine(node: Node, op: Binary, channels: int) -> _Affine | None:
    constant = _for_each_channel(node.inputs[1].value, node.output.shape, channels)
    if constant is None or not np.isfinite(constant).all():
        return None
    ones, zeros = np.ones_like(constant), np.zeros_like(constant)
    match op.function:
        case BinaryFunction.ADD:
            return _Affine(ones, constant)
        case BinaryFunction.SUB:
            return _Affine(ones, -constant)
        case BinaryFunction.MUL:
            return _Affine(constant, zeros)
        case BinaryFunction.DIV if np.all(np.abs(constant) >= np.finfo(FLOAT32).tiny):
            return _Affine(1 / constant, zeros)
    return None


def _for_each_channel(constant: Array, shape: Shape, channels: int) -> Array | None:
    """The constant's values, if broadcast to `shape` they repeat after `channels` elements."""
    widened = constant.reshape((1,) * (len(shape) - constant.ndim) + constant.shape)
    first = next((axis for axis, size in enumerate(widened.shape) if size > 1), len(shape))
    period = math.prod(shape[first:])
    if channels % period:
        return None
    repeated = np.broadcast_to(widened.reshape(widened.shape[first:]), shape[first:])
    return np.tile(repeated.ravel(), channels // period)


def _fold_into_filter(earlier: Node, op: Filter, affine: _Affine, node: Node, patch: Patch) -> None:
    image, weights, bias = earlier.inputs
    if not bias.is_constant:
        return
    axis = 3 if isinstance(op, DepthwiseConv) else 0
    scaled = weights if affine.only_shifts else _scaled(weights, affine.gain, axis, patch)
    if scaled:
        shifted = Tensor.constant(bias.name, bias.value * affine.gain + affine.offset)
        patch.rewrite(earlier, op, image, scaled, shifted, output=node.output)


def _scaled(weights: Tensor, gain: Array, axis: int, patch: Patch) -> Tensor | None:
    spread = gain.reshape([-1 if at == axis else 1 for at in range(4)])
    if weights.is_constant:
        return Tensor.constant(weights.name, weights.value * spread)
    # Quantized weights keep their steps: the gain goes into their scales and signs.
    stored = stored_form(weights, patch)
    if not (stored and stored.is_constant and stored.dtype == INT8):
        return None
    if stored.grid.axis not in (None, axis) or any(stored.grid.zero_points):
        return None
    steps = stored.value * np.sign(spread).astype(np.int16)
    scales = np.array(stored.grid.scales, FLOAT32) * np.where(gain == 0, 1, np.abs(gain))
    if steps.max() > np.iinfo(INT8).max or not np.all(np.isfinite(scales) & (scales > 0)):
        return None
    stored = Tensor.constant(stored.name, steps.astype(INT8), Quantization.of(scales, 0, axis))
    return patch.add(Convert(), stored, name=weights.name, dtype=FLOAT32)


def _fold_into_norm(earlier: Node, shape: Shape, affine: _Affine, node: Node, patch: Patch) -> None:
    values, *operands = earlier.inputs
    if not all(tensor.is_constant for tensor in operands):
        return
    gain = affine.gain * (operands[0].value.ravel() if operands else 1)
    bias = affine.offset + (affine.gain * operands[1].value.ravel() if operands[1:] else 0)
    folded = [Tensor.constant(f"{earlier.name}/gain", gain.reshape(shape))]
    if bias.any():
        folded.append(Tensor.constant(f"{earlier.name}/bias", bias.reshape(shape)))
    patch.rewrite(earlier, earlier.op, values, *folded, output=node.output)
