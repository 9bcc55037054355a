"""Sums, extremes, rankings and normalizations along axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....graph import Tensor
from ....graph.ops.binary import Binary, BinaryFunction
from ....graph.ops.normalization import Norm, NormKind, Softmax
from ....graph.ops.pooling import GlobalMean
from ....graph.ops.primitive import FLOAT32
from ....graph.ops.reduction import ArgReduce, CumSum, Reduce, ReduceFunction, TopK
from ....graph.ops.reshape import Reshape
from ....graph.ops.unary import Unary, UnaryFunction
from .call import Call, resolve_axis
from .filters import float_dense
from .rules import rule

_REDUCTIONS = {
    "MEAN": ReduceFunction.MEAN,
    "REDUCE_ALL": ReduceFunction.ALL,
    "REDUCE_ANY": ReduceFunction.ANY,
    "REDUCE_MAX": ReduceFunction.MAX,
    "REDUCE_MIN": ReduceFunction.MIN,
    "REDUCE_PROD": ReduceFunction.PROD,
    "SUM": ReduceFunction.SUM,
}
_L2_EPSILON = 1e-6


@rule(*_REDUCTIONS, note="constant axes")
def _reduce(call: Call) -> Tensor:
    source = call[0]
    rank = len(source.shape)
    axes = sorted({resolve_axis(axis, rank) for axis in call.integers(1, "axes")} if rank else ())
    op = Reduce(_REDUCTIONS[call.kind], tuple(axes), call.option("keep_dims"))
    is_image = rank == 4 and (source.dtype == FLOAT32 or source.quantization is not None)
    if call.kind == "MEAN" and axes == [1, 2] and is_image and source.size:
        if op.keep_dims:
            return call.result(GlobalMean(), source)
        mean = call.add(GlobalMean(), source, like=call.declared)
        return call.result(Reshape(op.output_shapes([source])[0]), mean)
    return call.result(op, source)


@rule("ARG_MAX", "ARG_MIN", note="constant axis")
def _arg_reduce(call: Call) -> Tensor:
    axis = resolve_axis(call.integer(1, "an axis"), len(call[0].shape))
    return call.result(ArgReduce(axis, call.kind == "ARG_MAX", dtype=call.declared.dtype), call[0])


@rule("TOPK_V2", note="constant k")
def _top_k(call: Call) -> Sequence[Tensor]:
    indices = call.operator.outputs[1]
    op = TopK(call.integer(1, "k"), len(call[0].shape) - 1, dtype=indices.dtype)
    return call.add_all(op, call[0], like=[None, indices], name=call.name)


@rule("CUMSUM", note="constant axis")
def _cumulative_sum(call: Call) -> Tensor:
    axis = resolve_axis(call.integer(1, "an axis"), len(call[0].shape))
    return call.result(CumSum(axis, call.option("exclusive"), call.option("reverse")), call[0])


@rule("SOFTMAX")
def _softmax(call: Call) -> Tensor:
    return call.result(Softmax(len(call[0].shape) - 1, call.option("beta")), call[0])


@rule("LOG_SOFTMAX")
def _log_softmax(call: Call) -> Tensor:
    return call.result(Softmax(len(call[0].shape) - 1, log=True), call[0])


@rule("L2_NORMALIZATION")
def _l2_normalization(call: Call) -> Tensor:
    return call.result(Norm(NormKind.L2, len(call[0].shape) - 1, _L2_EPSILON), call[0])


@rule("LOCAL_RESPONSE_NORMALIZATION")
def _local_response_normalization(call: Call) -> Tensor:
    source = call.real(call[0])
    call.reserve(source.shape[-1], source.shape[-1])
    channels = np.arange(source.shape[-1])
    near = np.abs(channels[:, None] - channels) <= call.option("radius")
    weights = call.literal(near * call.option("alpha"))
    bias = call.literal(np.full(channels.size, call.option("bias")))
    energy = float_dense(call, call.add(Unary(UnaryFunction.SQUARE), source), weights, bias)
    gain = call.binary(BinaryFunction.POW, energy, -call.option("beta"))
    return call.result(Binary(BinaryFunction.MUL), source, gain)
