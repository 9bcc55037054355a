"""Operators on tensors of any rank."""

from __future__ import annotations

import math

import numpy as np

from ....graph import Node, Op, Quantization
from ....graph.ops.binary import Binary, BinaryFunction
from ....graph.ops.conversion import Convert
from ....graph.ops.indexing import Gather
from ....graph.ops.matmul import MatMul
from ....graph.ops.movement import Broadcast, Concat, Pad, PadMode, Slice, Transpose
from ....graph.ops.normalization import Norm, NormKind, Softmax
from ....graph.ops.reduction import Reduce, ReduceFunction
from ....graph.ops.reshape import Reshape
from ....graph.ops.unary import Clip, Unary, UnaryFunction
from ..backend import RefusalError
from .qdq import QdqModel, port_shape, unsigned_grid
from .spatial import Rule

_B, _R, _U = BinaryFunction, ReduceFunction, UnaryFunction
_BINARY = {
    _B.ADD: "Add",
    _B.SUB: "Sub",
    _B.MUL: "Mul",
    _B.DIV: "Div",
    _B.MIN: "Min",
    _B.MAX: "Max",
    _B.PRELU: "PRelu",
}
_REDUCE = {_R.SUM: "ReduceSum", _R.MEAN: "ReduceMean", _R.MAX: "ReduceMax", _R.MIN: "ReduceMin"}
# These have the same name in ONNX, and no attributes.
_PLAIN_UNARY = frozenset(
    {_U.ABS, _U.NEG, _U.SIGN, _U.RECIPROCAL, _U.SQRT, _U.EXP, _U.LOG, _U.ERF, _U.GELU}
    | {_U.SIN, _U.COS, _U.TAN, _U.ASIN, _U.ACOS, _U.ATAN, _U.TANH}
    | {_U.FLOOR, _U.CEIL, _U.ROUND, _U.SIGMOID, _U.HARD_SWISH, _U.SOFTPLUS}
)
_UNIT_INTERVAL = Quantization.of(1 / 256)


def _binary(model: QdqModel, node: Node, op: Binary) -> str:
    if op.function not in _BINARY:
        raise RefusalError(f"it has no {op.function.name}")
    return model.add(_BINARY[op.function], *map(model.read, node.inputs))


def _unary(model: QdqModel, node: Node, op: Unary) -> str:
    source = node.inputs[0]
    values = model.read(source)
    if op.function in _PLAIN_UNARY:
        return model.add(op.function.name.title().replace("_", ""), values)
    match op.function:
        case _U.SQUARE:
            return model.add("Mul", values, model.read(source))
        case _U.SWISH if op.alpha > 0:
            gate = model.add("Sigmoid", model.read(source, op.alpha))
            return model.add("Mul", values, model.through(gate, _UNIT_INTERVAL))
        case _U.GELU_TANH:
            return model.add("Gelu", values, approximate="tanh")
        case _U.HARD_SIGMOID:
            return model.add("HardSigmoid", values, alpha=float(op.alpha), beta=float(op.beta))
        case _U.LEAKY_RELU:
            return model.add("LeakyRelu", values, alpha=float(op.alpha))
        case _U.ELU:
            return model.add("Elu", values, alpha=float(op.alpha))
    raise RefusalError(f"it has no {op.function.name}")


def _regrid(model: QdqModel, node: Node, op: Clip | Convert) -> str:
    source = node.inputs[0]
    is_copy = unsigned_grid(source) == unsigned_grid(node.output)
    return _reshape(model, node, op) if is_copy else model.read(source)


def _softmax(model: QdqModel, node: Node, op: Softmax) -> str:
    operator = "LogSoftmax" if op.log else "Softmax"
    return model.add(operator, model.read(node.inputs[0], op.beta), axis=op.axis)


def _norm(model: QdqModel, node: Node, op: Norm) -> str:
    source = node.inputs[0]
    if op.kind is not NormKind.L2 or len(node.inputs) > 1 or op.axis != len(source.shape) - 1:
        raise RefusalError("its only norm is L2, over the last axis")
    return model.add("LpNormalization", model.read(source), axis=op.axis, p=2)


def _reduce(model: QdqModel, node: Node, op: Reduce) -> str:
    if op.function not in _REDUCE or not op.axes:
        raise RefusalError(f"it cannot reduce by {op.function.name} over {op.axes}")
    keep = op.keep_dims or not node.output.shape
    values = model.read(node.inputs[0])
    result = model.add(_REDUCE[op.function], values, model.constant(op.axes), keepdims=int(keep))
    if node.output.shape:
        return result
    return model.add(
        "Reshape", model.through(result, unsigned_grid(node.output)), model.constant([1])
    )


def _matmul(model: QdqModel, node: Node, op: MatMul) -> str:
    operands = []
    for tensor, swap in zip(node.inputs, (op.transpose_left, op.transpose_right), strict=True):
        values, rank = model.read(tensor), len(tensor.shape)
        if swap:
            values = model.add("Transpose", values, perm=(*range(rank - 2), rank - 1, rank - 2))
            values = model.through(values, unsigned_grid(tensor))
        operands.append(values)
    return model.add("MatMul", *operands)


def _reshape(model: QdqModel, node: Node, op: Op) -> str:
    shape = model.constant(port_shape(node.output))
    return model.add("Reshape", model.read(node.inputs[0]), shape)


def _transpose(model: QdqModel, node: Node, op: Transpose) -> str:
    source = node.inputs[0]
    if op.permutation not in ((0, 2, 3, 1), (0, 3, 1, 2)):
        return model.add("Transpose", model.read(source), perm=op.permutation or (0,))
    # ONNX Runtime would move a change of layout out of its QDQ pair, and the NPU then refuse it.
    rows = math.prod(source.shape[1 : op.permutation[1]])
    grid = unsigned_grid(source)
    matrices = model.add("Reshape", model.read(source), model.constant((source.shape[0], rows, -1)))
    swapped = model.add("Transpose", model.through(matrices, grid), perm=(0, 2, 1))
    return model.add("Reshape", model.through(swapped, grid), model.constant(node.output.shape))


def _slice(model: QdqModel, node: Node, op: Slice) -> str:
    ranges = op.ranges or (range(1),)
    starts = [kept[0] for kept in ranges]
    # An end of -1 would count from the back.
    ends = [kept[-1] + 1 if kept.step > 0 else kept[-1] - 1 for kept in ranges]
    ends = [end if end >= 0 else -(2**31) for end in ends]
    operands = (starts, ends, range(len(ranges)), [kept.step for kept in ranges])
    return model.add("Slice", model.read(node.inputs[0]), *map(model.constant, operands))


def _broadcast(model: QdqModel, node: Node, op: Broadcast) -> str:
    return model.add("Expand", model.read(node.inputs[0]), model.constant(port_shape(node.output)))


def _concat(model: QdqModel, node: Node, op: Concat) -> str:
    return model.add("Concat", *map(model.read, node.inputs), axis=op.axis)


def _pad(model: QdqModel, node: Node, op: Pad) -> str:
    if op.mode is PadMode.SYMMETRIC:
        raise RefusalError("it has no symmetric padding")
    operands = [model.read(node.inputs[0]), model.constant(np.array(op.margins).T.ravel())]
    if op.mode is PadMode.CONSTANT:
        value = node.output.grid.dequantize(op.stored_value(node.output))
        operands.append(model.constant(value, np.float32))
    return model.add("Pad", *operands, mode=op.mode.name.lower())


def _gather(model: QdqModel, node: Node, op: Gather) -> str:
    values, indices = node.inputs
    if op.batch_dims or not indices.is_constant:
        raise RefusalError("it gathers only by constant indices, without batches")
    places = model.constant(indices.value % values.shape[op.axis], np.int32)
    return model.add("Gather", model.read(values), places, axis=op.axis)


RULES: dict[type[Op], Rule] = {
    Binary: _binary,
    Unary: _unary,
    Clip: _regrid,
    Convert: _regrid,
    Softmax: _softmax,
    Norm: _norm,
    Reduce: _reduce,
    MatMul: _matmul,
    Reshape: _reshape,
    Transpose: _transpose,
    Slice: _slice,
    Broadcast: _broadcast,
    Concat: _concat,
    Pad: _pad,
    Gather: _gather,
}
