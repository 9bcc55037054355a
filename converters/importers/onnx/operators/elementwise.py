"""Arithmetic, comparisons, activations and casts."""

from __future__ import annotations

import math
from functools import partial, reduce

import numpy as np
from onnx import TensorProto

from .....graph import GraphError, Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.unary import Unary, UnaryFunction as U
from ..emitter import Emitter
from ..reading import FLOAT, computing_dtype, type_name
from ..source_node import SourceNode
from .table import expanded, operator

_UNARY = {
    "Abs": U.ABS,
    "Acos": U.ACOS,
    "Acosh": U.ACOSH,
    "Asin": U.ASIN,
    "Asinh": U.ASINH,
    "Atan": U.ATAN,
    "Atanh": U.ATANH,
    "BitwiseNot": U.NOT,
    "Ceil": U.CEIL,
    "Cos": U.COS,
    "Cosh": U.COSH,
    "Erf": U.ERF,
    "Exp": U.EXP,
    "Floor": U.FLOOR,
    "HardSwish": U.HARD_SWISH,
    "IsNaN": U.IS_NAN,
    "Log": U.LOG,
    "Neg": U.NEG,
    "Not": U.NOT,
    "Reciprocal": U.RECIPROCAL,
    "Round": U.ROUND,
    "Sigmoid": U.SIGMOID,
    "Sign": U.SIGN,
    "Sin": U.SIN,
    "Sinh": U.SINH,
    "Softplus": U.SOFTPLUS,
    "Sqrt": U.SQRT,
    "Tan": U.TAN,
    "Tanh": U.TANH,
}
# Each with the default of its alpha.
_SLOPED = {"Elu": (U.ELU, 1.0), "LeakyRelu": (U.LEAKY_RELU, 0.01), "Swish": (U.SWISH, 1.0)}
_BINARY = {
    "Add": B.ADD,
    "And": B.AND,
    "BitwiseAnd": B.AND,
    "BitwiseOr": B.OR,
    "BitwiseXor": B.XOR,
    "Div": B.DIV,
    "Equal": B.EQUAL,
    "Greater": B.GREATER,
    "GreaterOrEqual": B.GREATER_EQUAL,
    "Less": B.LESS,
    "LessOrEqual": B.LESS_EQUAL,
    "Max": B.MAX,
    "Min": B.MIN,
    "Mul": B.MUL,
    "Or": B.OR,
    "PRelu": B.PRELU,
    "Sub": B.SUB,
    "Sum": B.ADD,
    "Xor": B.XOR,
}

expanded("Celu", "GeGLU", "Mish", "Shrink", "Softsign", "SwiGLU", "ThresholdedRelu")


@operator(*_UNARY)
def unary(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.unary(_UNARY[node.op_type], node.data)


@operator(*_SLOPED)
def sloped(node: SourceNode, emit: Emitter) -> Tensor:
    function, alpha = _SLOPED[node.op_type]
    return emit.add(Unary(function, node.number("alpha", alpha)), node.data)


@operator(*_BINARY)
def binary(node: SourceNode, emit: Emitter) -> Tensor:
    return reduce(partial(emit.binary, _BINARY[node.op_type]), node.tensors)


@operator("Mean")
def mean(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.divide(reduce(emit.plus, node.tensors), len(node.tensors))


@operator("Mod")
def remainder(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.binary(B.MOD if node.flag("fmod") else B.FLOOR_MOD, *node.tensors)


@operator("BitShift")
def bit_shift(node: SourceNode, emit: Emitter) -> Tensor:
    function = node.choice("direction", None, {"LEFT": B.SHIFT_LEFT, "RIGHT": B.SHIFT_RIGHT})
    return emit.binary(function, *node.tensors)


@operator("Pow")
def power(node: SourceNode, emit: Emitter) -> Tensor:
    base, exponent = node.tensors
    if exponent.data is not None and exponent.size == 1 and len(exponent.shape) <= node.rank:
        if exponent.data.item() == 2:
            return emit.unary(U.SQUARE, base)
        if exponent.data.item() == 0.5 and base.dtype == FLOAT:
            return emit.unary(U.SQRT, base)
    dtype = FLOAT if exponent.dtype == FLOAT else base.dtype
    result = emit.binary(B.POW, emit.cast(base, dtype), emit.cast(exponent, dtype))
    return emit.cast(result, base.dtype)


@operator("Expm1")
def exp_minus_one(node: SourceNode, emit: Emitter) -> Tensor:
    # tanh(x / 2) * (exp(x) + 1) does not cancel near zero.
    half = emit.unary(U.TANH, emit.times(node.data, 0.5))
    return emit.times(half, emit.plus(emit.unary(U.EXP, node.data), 1))


@operator("Log1p")
def log_of_one_plus(node: SourceNode, emit: Emitter) -> Tensor:
    # 2 * atanh(x / (x + 2)) does not cancel near zero.
    x = node.data
    near = emit.times(emit.unary(U.ATANH, emit.divide(x, emit.plus(x, 2))), 2)
    is_near = emit.binary(B.LESS, emit.unary(U.ABS, x), 0.5)
    return emit.select(is_near, near, emit.unary(U.LOG, emit.plus(x, 1)))


@operator("Relu")
def relu(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.clip(node.data, 0.0)


@operator("Clip")
def clip(node: SourceNode, emit: Emitter) -> Tensor:
    result = node.data
    if node.opset < 11:
        return emit.clip(result, node.number("min", -math.inf), node.number("max", math.inf))
    bounds = {B.MAX: node.optional(1), B.MIN: node.optional(2)}
    if all(bound is None or bound.is_constant for bound in bounds.values()):
        low, high = (None if bound is None else bound.value.item() for bound in bounds.values())
        high = math.inf if high is None else high
        return emit.clip(result, -math.inf if low is None else min(low, high), high)
    for function, bound in bounds.items():
        if bound is not None:
            result = emit.binary(function, result, emit.reshape(bound, ()))
    return result


@operator("HardSigmoid")
def hard_sigmoid(node: SourceNode, emit: Emitter) -> Tensor:
    op = Unary(U.HARD_SIGMOID, node.number("alpha", 0.2), node.number("beta", 0.5))
    return emit.add(op, node.data)


@operator("Selu")
def selu(node: SourceNode, emit: Emitter) -> Tensor:
    unscaled = emit.add(Unary(U.ELU, node.number("alpha", 1.6732632)), node.data)
    return emit.times(unscaled, node.number("gamma", 1.050701))


@operator("Gelu", "com.microsoft.Gelu")
def gelu(node: SourceNode, emit: Emitter) -> Tensor:
    function = node.choice("approximate", "none", {"none": U.GELU, "tanh": U.GELU_TANH})
    return emit.unary(function, node.data)


@operator("com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def gelu_after_bias(node: SourceNode, emit: Emitter) -> Tensor:
    bias = node.optional(1)
    total = node.data if bias is None else emit.plus(node.data, bias)
    return emit.unary(U.GELU if node.op_type == "BiasGelu" else U.GELU_TANH, total)


@operator("com.microsoft.QuickGelu")
def quick_gelu(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.add(Unary(U.SWISH, node.number("alpha", 1.702)), node.data)


@operator("IsInf")
def is_infinite(node: SourceNode, emit: Emitter) -> Tensor:
    positive, negative = node.flag("detect_positive", True), node.flag("detect_negative", True)
    if positive and negative:
        return emit.unary(U.IS_INF, node.data)
    if positive or negative:
        return emit.binary(B.EQUAL, node.data, math.inf if positive else -math.inf)
    return emit.filled(node.data.shape, False, np.dtype(bool))


@operator("Where")
def where(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.select(*node.tensors)


@operator("Cast", limits="float16 and double values are held as float32; no strings or float8")
def cast(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("saturate", "round_mode")
    target = node.integer("to")
    if target == TensorProto.BFLOAT16:
        raise GraphError("the type bfloat16 is not supported")
    if target in (TensorProto.FLOAT16, TensorProto.DOUBLE) and not node.data.is_constant:
        emit.note(f"The model's {type_name(target)} arithmetic runs in float32.")
    return emit.cast(node.data, computing_dtype(target))


@operator("CastLike", limits="as Cast")
def cast_like(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("saturate", "round_mode")
    return emit.cast(node.data, node.input(1).dtype)


@operator("Dropout", limits="not in training mode")
def dropout(node: SourceNode, emit: Emitter) -> list[Tensor]:
    node.ignore("ratio", "seed")
    if node.optional_constant(2, "training_mode") and node.optional_constant(1, "ratio") != 0:
        raise GraphError("training_mode is not supported: export the model in evaluation mode")
    if not node.wants(1):
        return [node.data]
    mask_dtype = np.dtype(bool) if node.opset >= 10 else node.data.dtype
    return [node.data, emit.filled(node.data.shape, 1, mask_dtype)]
