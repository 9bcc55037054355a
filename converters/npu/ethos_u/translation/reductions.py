"""Operators that combine the elements along axes."""

from __future__ import annotations

from .....graph import Quantization, Tensor
from .....graph.ops.matmul import MatMul
from .....graph.ops.normalization import Softmax
from .....graph.ops.pooling import GlobalMean
from .....graph.ops.primitive import INT8, INT32, with_axis
from .....graph.ops.reduction import ArgReduce, Reduce, ReduceFunction
from .draft import Draft, integers, require, translates
from .elementwise import require_grid, require_signed
from .movement import transposed


@translates(GlobalMean)
def _global_mean(draft: Draft, op: GlobalMean) -> Tensor:
    return _reduce(draft, Reduce(ReduceFunction.MEAN, (1, 2), keep_dims=True))


@translates(Reduce)
def _reduce(draft: Draft, op: Reduce) -> Tensor:
    require(op.axes, "it has no axis")
    kind = op.function.name
    require_signed(draft)
    if op.function not in (ReduceFunction.SUM, ReduceFunction.MEAN):
        kind = f"REDUCE_{kind}"
        require(draft.source.quantization == draft.output.quantization, "TFLite needs one grid")
    return draft.add(kind, draft.source, integers(sorted(op.axes)), keep_dims=op.keep_dims)


@translates(ArgReduce)
def _arg_max(draft: Draft, op: ArgReduce) -> Tensor:
    source = draft.source
    require(op.largest and not op.last, "the NPU finds only the first of the largest")
    require((source.dtype, draft.output.dtype) == (INT8, INT32), "it is not from int8 to int32")
    shape = with_axis(source.shape, op.axis)
    found = draft.add("ARG_MAX", source, integers(op.axis), shape=shape, output_type="INT32")
    if not op.keep_dims:
        return found
    return draft.add("RESHAPE", found, integers(draft.output.shape), new_shape=draft.output.shape)


@translates(Softmax)
def _softmax(draft: Draft, op: Softmax) -> Tensor:
    require_signed(draft)
    require(not op.log, "the NPU has no log-softmax")
    source = draft.source
    grid = Quantization.of(2**-8, -128) if source.dtype == INT8 else Quantization.of(2**-15)
    require_grid(draft, "SOFTMAX", grid)
    order = list(range(len(source.shape)))
    if op.axis == order[-1]:
        return draft.add("SOFTMAX", source, beta=op.beta)
    order[op.axis], order[-1] = order[-1], op.axis
    lines = transposed(draft, source, order)
    return transposed(draft, draft.add("SOFTMAX", lines, shape=lines.shape, beta=op.beta), order)


@translates(MatMul)
def _matmul(draft: Draft, op: MatMul) -> Tensor:
    require_signed(draft)
    left, right = draft.node.inputs
    return draft.add("BATCH_MATMUL", left, right, adj_x=op.transpose_left, adj_y=op.transpose_right)
