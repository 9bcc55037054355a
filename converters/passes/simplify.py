"""Give each computation its plainest form, so that later passes meet only that one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import Graph, Node, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.clamp import NO_CLAMP, Clamp
from ...graph.ops.conversion import Cast
from ...graph.ops.indexing import Gather
from ...graph.ops.movement import Broadcast, Concat, Slice
from ...graph.ops.primitive import FLOAT32, broadcast_shape
from ...graph.ops.reduction import ArgReduce, Reduce
from ...graph.ops.unary import Clip, Unary, UnaryFunction
from .rewrite import Patch, has_channel_grid, keeps_encoding, same_encoding, scalar, sweep

_POWERS = {
    2.0: UnaryFunction.SQUARE,
    0.5: UnaryFunction.SQRT,
    -0.5: UnaryFunction.RSQRT,
    -1.0: UnaryFunction.RECIPROCAL,
}
_COMMUTATIVE = (BinaryFunction.ADD, BinaryFunction.MUL, BinaryFunction.MIN, BinaryFunction.MAX)


def simplify(graph: Graph) -> Graph:
    return sweep(sweep(graph, _respell), _absorb_producer)


def _respell(node: Node, patch: Patch) -> None:
    if any(map(has_channel_grid, (*node.inputs, *node.outputs))):
        return
    match node.op:
        case Reduce(keep_dims=False) | ArgReduce(keep_dims=False):
            patch.rewrite(node, replace(node.op, keep_dims=True), *node.inputs)
        case Gather(axis, 0) if kept := _evenly_spaced(node.inputs[1], node.inputs[0].shape[axis]):
            patch.rewrite(node, Slice.along(node.inputs[0].shape, axis, kept), node.inputs[0])
        case Gather(batch_dims=0) if node.inputs[1].is_constant:
            data, indices = node.inputs
            patch.rewrite(node, node.op, data, Tensor.constant(indices.name, indices.value.ravel()))
        case Cast() if node.inputs[0].dtype == node.output.dtype:
            patch.forward(node.inputs[0], node.output)
        case Concat() if node.output.size:
            patch.rewrite(node, node.op, *(tensor for tensor in node.inputs if tensor.size))
        case Binary() if node.output.dtype == FLOAT32:
            _respell_arithmetic(node, node.op, patch)


def _evenly_spaced(indices: Tensor, length: int) -> range | None:
    if not indices.is_constant or not indices.size:
        return None
    values = indices.value.ravel().astype(np.int64)
    values = np.where(values < 0, values + length, values)
    step = int(values[1] - values[0]) if values.size > 1 else 1
    if step == 0 or np.any(np.diff(values) != step) or values.min() < 0 or values.max() >= length:
        return None
    return range(int(values[0]), int(values[-1]) + step, step)


def _respell_arithmetic(node: Node, op: Binary, patch: Patch) -> None:
    """Constants go on the right, and functions of one tensor become unary."""
    left, right = node.inputs
    if op.function in _COMMUTATIVE and left.is_constant:
        left, right = right, left
    number = scalar(right)
    match op.function if op.clamp == NO_CLAMP else None:
        case BinaryFunction.POW if number is not None and number in _POWERS:
            patch.rewrite(node, Unary(_POWERS[number]), left)
        case BinaryFunction.MUL if left is right:
            patch.rewrite(node, Unary(UnaryFunction.SQUARE), left)
        case BinaryFunction.DIV if scalar(left) == 1:
            patch.rewrite(node, Unary(UnaryFunction.RECIPROCAL), right)
        case BinaryFunction.MAX if number is not None and np.isfinite(number):
            patch.rewrite(node, Clip(Clamp(low=number)), left)
        case BinaryFunction.MIN if number is not None and np.isfinite(number):
            patch.rewrite(node, Clip(Clamp(high=number)), left)
        case _:
            patch.rewrite(node, op, left, right)


def _absorb_producer(node: Node, patch: Patch) -> None:
    match node.op:
        case Slice() if earlier := patch.made_by(node.inputs[0], Slice):
            if keeps_encoding(earlier.node) and not has_channel_grid(earlier.input):
                ranges = tuple(map(_range_within, earlier.op.ranges, node.op.ranges))
                patch.rewrite(node, Slice(ranges), earlier.input)
        case Unary(UnaryFunction.RECIPROCAL) if root := patch.made_by(node.inputs[0], Unary):
            is_float = root.input.dtype == root.node.output.dtype == FLOAT32
            if root.op.function is UnaryFunction.SQRT and is_float:
                patch.rewrite(node, Unary(UnaryFunction.RSQRT), root.input)
        case Binary():
            operands = [_before_broadcast(tensor, patch) for tensor in node.inputs]
            if broadcast_shape(*(tensor.shape for tensor in operands)) == node.output.shape:
                patch.rewrite(node, node.op, *operands)


def _range_within(outer: range, inner: range) -> range:
    if not inner:
        return range(0)
    first, step = outer[inner[0]], outer.step * inner.step
    return range(first, first + step * len(inner), step)


def _before_broadcast(tensor: Tensor, patch: Patch) -> Tensor:
    earlier = patch.made_by(tensor, Broadcast)
    return earlier.input if earlier and same_encoding(earlier.input, tensor) else tensor
