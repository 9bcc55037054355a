"""Functions of two elements, and the choice between two, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..fixed_point import Rescale, high_product, rounding_shift
from ..graph import Node
from ..tensor import Array, DType, GraphError, Shape, Tensor
from .clamp import NO_CLAMP, Clamp
from .fixed_functions import bit_length, reciprocal
from .primitive import (
    BOOL,
    INT8,
    Movement,
    Primitive,
    broadcast_shape,
    centred,
    on_plain_grids,
    regrid,
    require_one_type,
)
from .unary import clip


class BinaryFunction(Enum):
    """Integers wrap, and an integer divided by zero gives zero."""

    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()  # integers round toward zero
    FLOOR_DIV = auto()
    MOD = auto()  # has the dividend's sign, as C's fmod
    FLOOR_MOD = auto()  # has the divisor's sign, as Python's %
    POW = auto()
    MIN = auto()
    MAX = auto()
    SQUARED_DIFFERENCE = auto()
    PRELU = auto()  # the right operand is the slope below zero
    ATAN2 = auto()
    AND = auto()  # these three are logical on bool and bitwise on integers
    OR = auto()
    XOR = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    EQUAL = auto()
    NOT_EQUAL = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    GREATER = auto()
    GREATER_EQUAL = auto()


_F = BinaryFunction
COMPARISONS = frozenset(
    {_F.EQUAL, _F.NOT_EQUAL, _F.LESS, _F.LESS_EQUAL, _F.GREATER, _F.GREATER_EQUAL}
)
BITWISE = frozenset({_F.AND, _F.OR, _F.XOR, _F.SHIFT_LEFT, _F.SHIFT_RIGHT})
_QUANTIZED = frozenset({_F.ADD, _F.SUB, _F.MUL, _F.MIN, _F.MAX, _F.SQUARED_DIFFERENCE, _F.PRELU})


def _divide(left: Array, right: Array) -> Array:
    if left.dtype.kind == "f":
        return np.asarray(left / right)
    return np.asarray((left - np.fmod(left, right)) // right)


def _floor_divide(left: Array, right: Array) -> Array:
    return np.asarray(np.floor(left / right) if left.dtype.kind == "f" else left // right)


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        return np.asarray(np.power(base.astype(np.float64), exponent))
    # A negative power of an integer is a fraction, which truncates, unless the base is 1 or -1.
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, power)


def _quotient(left: Array, right: Array, rescale: Rescale) -> Array:
    """Centred 8-bit operands, by a reciprocal. Division by zero saturates."""
    dividend, divisor = np.where(right < 0, -left, left), np.maximum(np.abs(right), 1)
    headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
    raised = high_product(dividend << headroom, reciprocal(divisor))
    shift = np.clip(bit_length(divisor) - 1 + headroom - rescale.shift, 0, 62)
    steps = rounding_shift(high_product(raised, rescale.multiplier), shift)
    return np.where(right == 0, np.sign(left) * 255, steps)


FORMULAS: dict[BinaryFunction, Callable[[Array, Array], Array]] = {
    _F.ADD: np.add,
    _F.SUB: np.subtract,
    _F.MUL: np.multiply,
    _F.DIV: _divide,
    _F.FLOOR_DIV: _floor_divide,
    _F.MOD: np.fmod,
    _F.FLOOR_MOD: np.mod,
    _F.POW: _power,
    _F.MIN: np.minimum,
    _F.MAX: np.maximum,
    _F.SQUARED_DIFFERENCE: lambda left, right: np.square(left - right),
    _F.PRELU: lambda left, right: np.where(left < 0, left * right, left),
    _F.ATAN2: np.arctan2,
    _F.AND: np.bitwise_and,
    _F.OR: np.bitwise_or,
    _F.XOR: np.bitwise_xor,
    _F.SHIFT_LEFT: np.left_shift,
    _F.SHIFT_RIGHT: np.right_shift,
    _F.EQUAL: np.equal,
    _F.NOT_EQUAL: np.not_equal,
    _F.LESS: np.less,
    _F.LESS_EQUAL: np.less_equal,
    _F.GREATER: np.greater,
    _F.GREATER_EQUAL: np.greater_equal,
}


@dataclass(frozen=True)
class BinaryRescales:
    """output(function(left(a << headroom), right(b << headroom))), for centred a and b.

    A product or quotient uses only `output`. PReLU uses `left` from zero up, and `output` below it.
    """

    headroom: int
    left: Rescale
    right: Rescale
    output: Rescale


@dataclass(frozen=True)
class Binary(Primitive):
    """Both operands have one type. Comparisons give bool."""

    function: BinaryFunction
    clamp: Clamp = NO_CLAMP

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        left, right = inputs
        require_one_type(left, right)
        if self.function in BITWISE and left.dtype.kind == "f":
            raise GraphError(f"{self.function.name} needs integers or bool, not {left.dtype}")
        return [broadcast_shape(left.shape, right.shape)]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [BOOL if self.function in COMPARISONS else inputs[0].dtype]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [clip(np.asarray(FORMULAS[self.function](*inputs)), self.clamp)]

    def runs_quantized(self, node: Node) -> bool:
        left, right = node.inputs
        if self.function in COMPARISONS:
            tensors = [left, right]
        elif self.function in _QUANTIZED or (self.function is _F.DIV and left.dtype == INT8):
            tensors = [left, right, node.output]
        else:
            return False
        if not on_plain_grids(*tensors) or any(tensor.dtype != left.dtype for tensor in tensors):
            return False
        # 16-bit operands leave no room in 32 bits for a zero point.
        return left.dtype.itemsize == 1 or left.grid.zero_point == right.grid.zero_point == 0

    def rescales(self, node: Node) -> BinaryRescales:
        """TFLite Micro's fixed-point parameters."""
        left, right = (tensor.grid.scale for tensor in node.inputs)
        is_narrow = node.inputs[0].dtype.itemsize == 1
        one = Rescale.of(1.0)
        if self.function in (_F.MUL, _F.PRELU):
            upper = regrid(node.inputs[0], node.output) if self.function is _F.PRELU else one
            return BinaryRescales(0, upper, one, Rescale.of(left * right / node.output.grid.scale))
        if self.function is _F.DIV:
            return BinaryRescales(0, one, one, Rescale.of(left / (right * node.output.grid.scale)))
        if self.function in COMPARISONS and is_narrow and max(left, right) < 1:
            return BinaryRescales(8, Rescale.of(left), Rescale.of(right), one)
        shared = 2 * max(left, right)
        if self.function is _F.SQUARED_DIFFERENCE:
            headroom = 7 if is_narrow else 0
            unit = shared * shared / 4**headroom
        else:
            headroom = 20 if is_narrow else 15
            unit = shared / 2**headroom
        output = one if self.function in COMPARISONS else Rescale.of(unit / node.output.grid.scale)
        return BinaryRescales(
            headroom, Rescale.of(left / shared), Rescale.of(right / shared), output
        )

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        left, right = map(centred, node.inputs, inputs)
        rescales = self.rescales(node)
        if self.function is _F.MUL:
            steps = rescales.output.apply(left * right)
        elif self.function is _F.DIV:
            steps = _quotient(left, right, rescales.output)
        elif self.function is _F.PRELU:
            below = rescales.output.apply(left * right)
            steps = np.where(left < 0, below, rescales.left.apply(left))
        else:
            combined = FORMULAS[self.function](
                rescales.left.apply(left << rescales.headroom),
                rescales.right.apply(right << rescales.headroom),
            )
            if self.function in COMPARISONS:
                return [combined]
            steps = rescales.output.apply(combined)
        return [self.clamp.apply(steps + node.output.grid.zero_point, node.output)]


@dataclass(frozen=True)
class Select(Movement):
    """Inputs: a bool condition, the values where it holds, and the values where it does not."""

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        if inputs[0].dtype != BOOL:
            raise GraphError(f"the condition must be bool, not {inputs[0].dtype}")
        require_one_type(*inputs[1:])
        return [broadcast_shape(*(tensor.shape for tensor in inputs))]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [inputs[1].dtype]

    def carried(self, node: Node) -> Sequence[Tensor]:
        return node.inputs[1:]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [np.where(inputs[0], inputs[1], inputs[2])]
