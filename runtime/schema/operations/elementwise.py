"""Functions of one element: opcodes 32 to 47."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from ..record import Operation, Record, member
from .spatial import Scale


class Activation(IntEnum):
    """A float function that vectorizes."""

    ABS = 0
    NEG = 1
    SQUARE = 2
    RECIPROCAL = 3
    EXP = 4
    TANH = 5
    ERF = 6
    SIGMOID = 7
    SWISH = 8
    GELU = 9
    GELU_TANH = 10
    HARD_SIGMOID = 11
    HARD_SWISH = 12
    LEAKY_RELU = 13
    ELU = 14
    SOFTPLUS = 15


class Math(IntEnum):
    """A rarer float function."""

    SIGN = 0
    SQRT = 1
    RSQRT = 2
    LOG = 3
    ATANH = 4
    FLOOR = 5
    CEIL = 6
    ROUND = 7
    SIN = 8
    COS = 9
    TAN = 10
    ASIN = 11
    ACOS = 12
    ATAN = 13
    SINH = 14
    COSH = 15
    ASINH = 16
    ACOSH = 17


@dataclass(frozen=True)
class OutputRange(Record):
    """The last step of a quantized result."""

    zero_point: int = member("int32_t", "added to it")
    low: int = member("int32_t", "the least output")
    high: int = member("int32_t", "the greatest output")


@dataclass(frozen=True)
class Grids(Record):
    """Flat element i has grid (i / run) mod count. The weights hold each grid's `GridEntry`."""

    run: int = member("uint32_t", "elements in a row that share a grid")
    count: int = member("uint32_t", "grids")
    type: int = member("uint8_t", "the integers' `ElementType`")


@dataclass(frozen=True)
class GridEntry(Record):
    """real = scale * (stored - zero_point)."""

    scale: float = member("float", "the length of a step")
    zero_point: int = member("int32_t", "the stored value of 0")


@dataclass(frozen=True)
class FlipSign(Operation):
    """Flips the top bit of each byte: uint8 to int8 and back."""

    opcode: ClassVar[int] = 32


@dataclass(frozen=True)
class Lookup(Operation):
    """Replaces each byte with its entry in the weights, a table of 256."""

    opcode: ClassVar[int] = 33


@dataclass(frozen=True)
class Requantize(Operation):
    """From one grid to another, with a slope for each side of zero."""

    opcode: ClassVar[int] = 34
    below: Scale = member(Scale, "for negative values; its multiplier may be negative")
    above: Scale = member(Scale, "for the others")
    output: OutputRange = member(OutputRange, "the output's grid")
    input_zero_point: int = member("int32_t", "subtracted first")
    input_type: int = member("uint8_t", "an `ElementType`")
    output_type: int = member("uint8_t", "an `ElementType`")


@dataclass(frozen=True)
class Quantize(Operation):
    """From float to integers of 8 or 16 bits, which saturate. NaN counts as 0."""

    opcode: ClassVar[int] = 35
    grids: Grids = member(Grids, "the output's")
    half_even: int = member("uint8_t", "1 rounds halves to even, 0 away from zero")


@dataclass(frozen=True)
class Dequantize(Operation):
    """From integers of up to 32 bits to float."""

    opcode: ClassVar[int] = 36
    grids: Grids = member(Grids, "the input's")


@dataclass(frozen=True)
class Cast(Operation):
    """Values in another type. Floats are truncated and saturate at 64 bits; integers wrap."""

    opcode: ClassVar[int] = 37
    input_type: int = member("uint8_t", "an `ElementType`")
    output_type: int = member("uint8_t", "an `ElementType`")


@dataclass(frozen=True)
class ClipF32(Operation):
    """Floats held between two bounds."""

    opcode: ClassVar[int] = 38
    low: float = member("float", "the least output")
    high: float = member("float", "the greatest output")


@dataclass(frozen=True)
class ActivationF32(Operation):
    """An everyday function of a float."""

    opcode: ClassVar[int] = 39
    function: int = member("uint32_t", "an `Activation`")
    alpha: float = member("float", "the slope, for the functions that have one")
    beta: float = member("float", "the offset of `HARD_SIGMOID`")


@dataclass(frozen=True)
class MathF32(Operation):
    """A rarer function of a float."""

    opcode: ClassVar[int] = 40
    function: int = member("uint32_t", "a `Math`")


@dataclass(frozen=True)
class SigmoidI16(Operation):
    """Sigmoid or tanh, from the weights: sigmoid(i / 24) in 16 bits, for 256 values of i."""

    opcode: ClassVar[int] = 41
    multiplier: int = member("int16_t", "with `shift`, takes an input to units of 1 / 12288")
    shift: int = member("uint8_t", "to the right, rounding")
    tanh: int = member("uint8_t", "1 for tanh, 0 for sigmoid")
