"""Reductions, rankings and running totals."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .....graph import Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.movement import Pad
from .....graph.ops.reduction import ArgReduce, CumSum, ReduceFunction as R, TopK
from .....graph.ops.unary import UnaryFunction as U
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode, resolve_axis
from .table import expanded, operator

_Reduction = Callable[[Emitter, Tensor, Sequence[int]], Tensor]
_LARGEST = float(np.finfo(FLOAT).max)


def _between(before: U | None, function: R, after: U | None = None) -> _Reduction:
    def reduction(emit: Emitter, data: Tensor, axes: Sequence[int]) -> Tensor:
        total = emit.reduce(function, emit.unary(before, data) if before else data, axes)
        return emit.cast(emit.unary(after, emit.cast(total, FLOAT)), data.dtype) if after else total

    return reduction


def _log_sum_exp(emit: Emitter, data: Tensor, axes: Sequence[int]) -> Tensor:
    real = emit.cast(data, FLOAT)
    peak = emit.clip(emit.reduce(R.MAX, real, axes), -_LARGEST, _LARGEST)
    shifted = _between(U.EXP, R.SUM, U.LOG)(emit, emit.minus(real, peak), axes)
    return emit.cast(emit.plus(shifted, peak), data.dtype)


_REDUCTIONS = {
    "ReduceL1": _between(U.ABS, R.SUM),
    "ReduceL2": _between(U.SQUARE, R.SUM, U.SQRT),
    "ReduceLogSum": _between(None, R.SUM, U.LOG),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": _between(None, R.MAX),
    "ReduceMean": _between(None, R.MEAN),
    "ReduceMin": _between(None, R.MIN),
    "ReduceProd": _between(None, R.PROD),
    "ReduceSum": _between(None, R.SUM),
    "ReduceSumSquare": _between(U.SQUARE, R.SUM),
}

expanded("LogCumSumExp", limits="unrolled along its axis")
expanded("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")


@operator(*_REDUCTIONS, limits="constant axes")
def reduce(node: SourceNode, emit: Emitter) -> Tensor:
    every = () if node.flag("noop_with_empty_axes") else range(node.rank)
    axes = sorted({resolve_axis(axis, node.rank) for axis in node.listed("axes", 1) or every})
    result = _REDUCTIONS[node.op_type](emit, node.data, axes)
    if node.flag("keepdims", True):
        return result
    return emit.reshape(
        result, (size for axis, size in enumerate(result.shape) if axis not in axes)
    )


@operator("ArgMax", "ArgMin")
def arg_reduce(node: SourceNode, emit: Emitter) -> Tensor:
    op = ArgReduce(
        node.axis(0),
        largest=node.op_type == "ArgMax",
        keep_dims=node.flag("keepdims", True),
        last=node.flag("select_last_index"),
    )
    return emit.add(op, node.data)


@operator("TopK", limits="constant k")
def top_k(node: SourceNode, emit: Emitter) -> list[Tensor]:
    node.ignore("sorted")
    count = node.integer("k") if node.opset < 10 else int(node.constant(1, "k").item())
    return list(emit.add_all(TopK(count, node.axis(-1), node.flag("largest", True)), node.data))


@operator("CumSum", limits="constant axis")
def running_sum(node: SourceNode, emit: Emitter) -> Tensor:
    axis = resolve_axis(node.constant(1, "axis").item(), node.rank)
    return emit.add(CumSum(axis, node.flag("exclusive"), node.flag("reverse")), node.data)


@operator("CumProd", limits="constant axis")
def running_product(node: SourceNode, emit: Emitter) -> Tensor:
    axis = resolve_axis(node.constant(1, "axis").item(), node.rank)
    length, reverse = node.data.shape[axis], node.flag("reverse")

    def delayed(tensor: Tensor, steps: int) -> Tensor:
        margins = [(0, 0)] * node.rank
        margins[axis] = (0, steps) if reverse else (steps, 0)
        kept = range(steps, length + steps) if reverse else range(length)
        return emit.slice_along(emit.add(Pad(tuple(margins), value=1), tensor), axis, kept)

    # Each round doubles the number of factors in every product.
    result = delayed(node.data, 1) if node.flag("exclusive") else node.data
    for doubling in range((length - 1).bit_length()):
        result = emit.binary(B.MUL, result, delayed(result, 1 << doubling))
    return result
