"""Functions of one element. On 8-bit tensors each is a table of 256 entries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node
from ..tensor import Array, DType, Shape, Tensor, round_half_away
from . import activation_tables, sigmoid16
from .clamp import Clamp
from .primitive import BOOL, INT16, Primitive, centred, on_plain_grids, regrid, stored_steps


class UnaryFunction(Enum):
    ABS = auto()
    NEG = auto()
    SIGN = auto()
    SQUARE = auto()
    NOT = auto()  # logical on bool, bitwise on integers
    RECIPROCAL = auto()
    SQRT = auto()
    RSQRT = auto()
    EXP = auto()
    LOG = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    SINH = auto()
    COSH = auto()
    TANH = auto()
    ASINH = auto()
    ACOSH = auto()
    ATANH = auto()
    ERF = auto()
    FLOOR = auto()
    CEIL = auto()
    ROUND = auto()  # halves to even
    SIGMOID = auto()
    SWISH = auto()  # x * sigmoid(alpha * x)
    GELU = auto()
    GELU_TANH = auto()
    HARD_SIGMOID = auto()  # alpha * x + beta, clipped to [0, 1]
    HARD_SWISH = auto()  # x * relu6(x + 3) / 6
    LEAKY_RELU = auto()  # alpha * x below zero
    ELU = auto()  # alpha * (exp(x) - 1) below zero
    SOFTPLUS = auto()
    IS_NAN = auto()
    IS_INF = auto()


_F = UnaryFunction
INTEGER_FUNCTIONS = frozenset({_F.ABS, _F.NEG, _F.SIGN, _F.SQUARE, _F.NOT})


def _erf(x: Array) -> Array:
    from scipy.special import erf  # slow to import, and few models need it

    return np.asarray(erf(x))


_FORMULAS: dict[UnaryFunction, Callable[[Array], Array]] = {
    _F.ABS: np.abs,
    _F.NEG: np.negative,
    _F.SIGN: np.sign,
    _F.SQUARE: np.square,
    _F.NOT: np.invert,
    _F.RECIPROCAL: np.reciprocal,
    _F.SQRT: np.sqrt,
    _F.RSQRT: lambda x: 1 / np.sqrt(x),
    _F.EXP: np.exp,
    _F.LOG: np.log,
    _F.SIN: np.sin,
    _F.COS: np.cos,
    _F.TAN: np.tan,
    _F.ASIN: np.arcsin,
    _F.ACOS: np.arccos,
    _F.ATAN: np.arctan,
    _F.SINH: np.sinh,
    _F.COSH: np.cosh,
    _F.TANH: np.tanh,
    _F.ASINH: np.arcsinh,
    _F.ACOSH: np.arccosh,
    _F.ATANH: np.arctanh,
    _F.ERF: _erf,
    _F.FLOOR: np.floor,
    _F.CEIL: np.ceil,
    _F.ROUND: np.rint,
    _F.SIGMOID: lambda x: 1 / (1 + np.exp(-x)),
    _F.GELU: lambda x: x / 2 * (1 + _erf(x / np.sqrt(2))),
    _F.GELU_TANH: lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    _F.HARD_SWISH: lambda x: x * np.clip(x + 3, 0, 6) / 6,
    _F.SOFTPLUS: lambda x: np.logaddexp(x, 0),
    _F.IS_NAN: np.isnan,
    _F.IS_INF: np.isinf,
}

_EIGHT_BIT_ARITHMETIC = {
    _F.SIGMOID: activation_tables.sigmoid,
    _F.TANH: activation_tables.tanh,
    _F.HARD_SWISH: activation_tables.hard_swish,
    _F.RSQRT: activation_tables.rsqrt,
}
_SIXTEEN_BIT_ARITHMETIC = {_F.SIGMOID: sigmoid16.sigmoid, _F.TANH: sigmoid16.tanh}


@dataclass(frozen=True)
class Slopes:
    """A function that is linear on each side of zero, between two grids."""

    below: Rescale
    above: Rescale

    def apply(self, values: Array) -> Array:
        return np.where(values < 0, self.below.apply(values), self.above.apply(values))


@dataclass(frozen=True)
class Unary(Primitive):
    function: UnaryFunction
    alpha: float = 1.0
    beta: float = 0.0

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [inputs[0].shape]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [BOOL if self.function in (_F.IS_NAN, _F.IS_INF) else inputs[0].dtype]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        x = inputs[0]
        if x.dtype.kind == "f" or self.function not in INTEGER_FUNCTIONS:
            x = x.astype(np.float64)
        match self.function:
            case _F.SWISH:
                return [x / (1 + np.exp(-self.alpha * x))]
            case _F.HARD_SIGMOID:
                return [np.clip(self.alpha * x + self.beta, 0, 1)]
            case _F.LEAKY_RELU:
                return [np.where(x < 0, self.alpha * x, x)]
            case _F.ELU:
                return [np.where(x < 0, self.alpha * np.expm1(x), x)]
        return [_FORMULAS[self.function](x)]

    def runs_quantized(self, node: Node) -> bool:
        source, target = node.inputs[0], node.output
        if self.function is _F.NOT or not on_plain_grids(source, target):
            return False
        if self.function in _SIXTEEN_BIT_ARITHMETIC and source.dtype == target.dtype == INT16:
            is_centred = source.grid.zero_point == target.grid.zero_point == 0
            return is_centred and source.grid.scale < 2 and target.grid.scale == 2.0**-15
        return source.dtype.itemsize == target.dtype.itemsize == 1 or bool(self.slopes(node))

    def slopes(self, node: Node) -> Slopes | None:
        match self.function:
            case _F.LEAKY_RELU:
                below, above = float(np.float32(self.alpha)), 1.0
            case _F.ABS:
                below, above = -1.0, 1.0
            case _F.NEG:
                below, above = -1.0, -1.0
            case _:
                return None
        source, target = node.inputs[0], node.output
        return Slopes(regrid(source, target, below), regrid(source, target, above))

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        source, target = node.inputs[0], node.output
        values = centred(source, inputs[0])
        if slopes := self.slopes(node):
            return [stored_steps(slopes.apply(values), target)]
        if source.dtype == INT16:
            factor = sigmoid16.input_factor(source.grid.scale)
            return [_SIXTEEN_BIT_ARITHMETIC[self.function](values, *factor)]
        arithmetic = _EIGHT_BIT_ARITHMETIC.get(self.function)
        if arithmetic and (steps := arithmetic(values, source, target)) is not None:
            return [stored_steps(steps, target)]
        # TFLite fills its tables in float32, with the reciprocal of the scale.
        real = np.asarray(self.compute([source.grid.dequantize(inputs[0])])[0], np.float32)
        ratios = np.nan_to_num(real * (1 / np.float32(target.grid.scale)))
        return [stored_steps(round_half_away(ratios), target)]


@dataclass(frozen=True)
class Clip(Primitive):
    """ReLU and its kin. A quantized output may have a grid of its own."""

    clamp: Clamp

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [inputs[0].shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [clip(inputs[0], self.clamp)]

    def runs_quantized(self, node: Node) -> bool:
        return on_plain_grids(node.inputs[0], node.output)

    def slopes(self, node: Node) -> Slopes:
        rescale = regrid(node.inputs[0], node.output)
        return Slopes(rescale, rescale)

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        steps = self.slopes(node).apply(centred(node.inputs[0], inputs[0]))
        return [self.clamp.apply(steps + node.output.grid.zero_point, node.output)]


def integer_bounds(clamp: Clamp, dtype: DType) -> tuple[int, int]:
    """The bounds for plain integers, which do not all survive a trip through float."""
    limits = np.iinfo(dtype)
    low, high = (min(max(bound, limits.min), limits.max) for bound in (clamp.low, clamp.high))
    return int(low), int(high)


def clip(values: Array, clamp: Clamp) -> Array:
    if values.dtype.kind == "b":
        return values
    is_float = values.dtype.kind == "f"
    low, high = (clamp.low, clamp.high) if is_float else integer_bounds(clamp, values.dtype)
    return np.asarray(np.minimum(np.maximum(values, low), high))
