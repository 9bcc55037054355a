"""The operators that can work on tensors whose axes are stored in another order."""

from __future__ import annotations

from dataclasses import replace

from ...graph import Node, Op, Tensor
from ...graph.ops.binary import Binary, Select
from ...graph.ops.conversion import Cast, Convert
from ...graph.ops.indexing import Gather
from ...graph.ops.movement import Broadcast, Concat, Pad, Slice
from ...graph.ops.normalization import Norm, Softmax
from ...graph.ops.reduction import ArgReduce, CumSum, Reduce, TopK
from ...graph.ops.unary import Clip, Unary
from .axis_order import Order, natural, permuted


def reordered(node: Node, order: Order) -> Op | None:
    """The operator that does `node`'s work when its tensors are all held in `order`."""
    op = node.op
    match op:
        case Unary() | Clip() | Binary() | Select() | Cast() | Convert():
            return op
        case Concat() | Softmax() | CumSum() | TopK() | ArgReduce(keep_dims=True):
            return replace(op, axis=order.index(op.axis))
        case Gather(batch_dims=0) if len(node.inputs[1].shape) == 1:
            return replace(op, axis=order.index(op.axis))
        case Reduce(keep_dims=True):
            return replace(op, axes=tuple(sorted(map(order.index, op.axes))))
        case Slice():
            return Slice(tuple(op.ranges[axis] for axis in order))
        case Pad():
            return replace(op, margins=tuple(op.margins[axis] for axis in order))
        case Broadcast():
            return Broadcast(permuted(op.shape, order))
        case Norm() if order[op.axis :] == natural(len(order))[op.axis :]:
            return op
    return None


def ordered_inputs(node: Node) -> tuple[Tensor, ...]:
    """The leading inputs, whose axes go with the output's. Indices and gains are not among them."""
    return node.inputs[:1] if isinstance(node.op, Gather | Norm) else node.inputs
