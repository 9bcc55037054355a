"""Functions of one or two elements, selection, and changes of type."""

from __future__ import annotations

from functools import reduce

import numpy as np

from ....graph import Quantization, Tensor
from ....graph.ops.binary import Binary, BinaryFunction, Select
from ....graph.ops.clamp import Clamp
from ....graph.ops.conversion import Cast, Convert
from ....graph.ops.primitive import FLOAT32, INT32
from ....graph.ops.reduction import Reduce, ReduceFunction
from ....graph.ops.unary import Clip, Unary, UnaryFunction
from ....graph.tensor import round_half_away
from .call import CLAMPS, Call, UnsupportedError
from .rules import rule

_UNARY = {
    "ABS": UnaryFunction.ABS,
    "CEIL": UnaryFunction.CEIL,
    "COS": UnaryFunction.COS,
    "ELU": UnaryFunction.ELU,
    "EXP": UnaryFunction.EXP,
    "FLOOR": UnaryFunction.FLOOR,
    "HARD_SWISH": UnaryFunction.HARD_SWISH,
    "LOG": UnaryFunction.LOG,
    "LOGICAL_NOT": UnaryFunction.NOT,
    "LOGISTIC": UnaryFunction.SIGMOID,
    "NEG": UnaryFunction.NEG,
    "ROUND": UnaryFunction.ROUND,
    "RSQRT": UnaryFunction.RSQRT,
    "SIGN": UnaryFunction.SIGN,
    "SIN": UnaryFunction.SIN,
    "SQRT": UnaryFunction.SQRT,
    "SQUARE": UnaryFunction.SQUARE,
    "TANH": UnaryFunction.TANH,
}
# TensorFlow's own operators, which its converter leaves in for want of a builtin.
_UNARY |= {
    f"Flex{name}": UnaryFunction[name.upper()]
    for name in [
        "Acos",
        "Acosh",
        "Asin",
        "Asinh",
        "Atan",
        "Atanh",
        "Cosh",
        "Erf",
        "Reciprocal",
        "Sinh",
        "Softplus",
        "Tan",
    ]
}
_BINARY = {
    "ADD": BinaryFunction.ADD,
    "ATAN2": BinaryFunction.ATAN2,
    "BITWISE_XOR": BinaryFunction.XOR,
    "DIV": BinaryFunction.DIV,
    "EQUAL": BinaryFunction.EQUAL,
    "FLOOR_DIV": BinaryFunction.FLOOR_DIV,
    "FLOOR_MOD": BinaryFunction.FLOOR_MOD,
    "GREATER": BinaryFunction.GREATER,
    "GREATER_EQUAL": BinaryFunction.GREATER_EQUAL,
    "LESS": BinaryFunction.LESS,
    "LESS_EQUAL": BinaryFunction.LESS_EQUAL,
    "LOGICAL_AND": BinaryFunction.AND,
    "LOGICAL_OR": BinaryFunction.OR,
    "MAXIMUM": BinaryFunction.MAX,
    "MINIMUM": BinaryFunction.MIN,
    "MUL": BinaryFunction.MUL,
    "NOT_EQUAL": BinaryFunction.NOT_EQUAL,
    "POW": BinaryFunction.POW,
    "PRELU": BinaryFunction.PRELU,
    "RIGHT_SHIFT": BinaryFunction.SHIFT_RIGHT,
    "SQUARED_DIFFERENCE": BinaryFunction.SQUARED_DIFFERENCE,
    "SUB": BinaryFunction.SUB,
}


@rule(*_UNARY)
def _unary(call: Call) -> Tensor:
    return call.result(Unary(_UNARY[call.kind]), call[0])


@rule("LEAKY_RELU")
def _leaky_relu(call: Call) -> Tensor:
    return call.result(Unary(UnaryFunction.LEAKY_RELU, call.option("alpha")), call[0])


@rule("GELU")
def _gelu(call: Call) -> Tensor:
    function = UnaryFunction.GELU_TANH if call.option("approximate") else UnaryFunction.GELU
    return call.result(Unary(function), call[0])


@rule("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")
def _relu(call: Call) -> Tensor:
    return call.result(Clip(CLAMPS[call.kind]), call[0])


@rule(*_BINARY)
def _binary(call: Call) -> Tensor:
    return call.result(Binary(_BINARY[call.kind], call.clamp), call[0], call[1])


@rule("ADD_N")
def _add_n(call: Call) -> Tensor:
    terms = map(call.real, call.inputs)
    return call.stored(reduce(lambda a, b: call.binary(BinaryFunction.ADD, a, b), terms))


@rule("SELECT", "SELECT_V2")
def _select(call: Call) -> Tensor:
    condition = call[0]
    if call.kind == "SELECT" and len(condition.shape) == 1:
        condition = call.reshape(condition, -1, *[1] * (len(call[1].shape) - 1))
    return call.result(Select(), condition, *(on_output_grid(call, call[i]) for i in (1, 2)))


def on_output_grid(call: Call, tensor: Tensor) -> Tensor:
    grid = call.declared.quantization
    if grid is None or tensor.quantization is None:
        return call.draft.relabel(tensor, grid, tensor.name)
    return tensor if tensor.grid == grid else call.add(Convert(), tensor, like=call.declared)


@rule("QUANTIZE", "DEQUANTIZE")
def _convert(call: Call) -> Tensor:
    source, target = call[0], call.declared
    if (source.dtype, source.quantization) == (target.dtype, target.quantization):
        return source
    if target.dtype != FLOAT32 and target.quantization is None:
        raise UnsupportedError(f"to {target.dtype} without a scale")
    return call.result(Convert(), source)


@rule("DENSIFY", note="expanded on conversion")
def _densify(call: Call) -> Tensor:
    return call[0]


@rule("CAST")
def _cast(call: Call) -> Tensor:
    if call[0].dtype == call.declared.dtype:
        return call[0]
    return call.result(Cast(call.declared.dtype), call[0])


@rule("BITCAST", note="between integers of one width, or on constants")
def _bitcast(call: Call) -> Tensor:
    source, dtype = call[0], call.declared.dtype
    if source.dtype.itemsize == dtype.itemsize and {source.dtype.kind, dtype.kind} <= set("iu"):
        return call.result(Cast(dtype), source)
    values = call.constant(0, f"{source.dtype} values for {dtype}").value
    if dtype.itemsize > source.dtype.itemsize:
        return call.literal(np.ascontiguousarray(values).view(dtype)[..., 0], dtype)
    parts = np.ascontiguousarray(values[..., None]).view(dtype)
    return call.literal(parts[..., 0] if parts.shape[-1] == 1 else parts, dtype)


@rule("FAKE_QUANT")
def _fake_quant(call: Call) -> Tensor:
    """Round to a grid whose range is nudged so that zero lies on it."""
    low, high = np.float32(call.option("min")), np.float32(call.option("max"))
    first, last = int(call.option("narrow_range")), 2 ** min(call.option("num_bits"), 16) - 1
    scale = (high - low) / np.float32(last - first)
    zero = float(np.clip(round_half_away(np.asarray(first - low / scale)), first, last))
    step = Quantization.of(scale).scale
    clipped = call.add(Clip(Clamp((first - zero) * step, (last - zero) * step)), call[0])
    steps = call.binary(BinaryFunction.MUL, clipped, 1 / step)
    whole = call.add(Unary(UnaryFunction.FLOOR), call.binary(BinaryFunction.ADD, steps, 0.5))
    return call.result(Binary(BinaryFunction.MUL), whole, call.literal(step))


@rule("BUCKETIZE")
def _bucketize(call: Call) -> Tensor:
    values = call.add(Cast(FLOAT32), call.reshape(call[0], *call[0].shape, 1))
    passed = call.binary(BinaryFunction.GREATER_EQUAL, values, call.option("boundaries"))
    count = Reduce(ReduceFunction.SUM, (len(call[0].shape),))
    return call.result(count, call.add(Cast(INT32), passed))
