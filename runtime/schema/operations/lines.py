"""Softmax, norms, reductions and ranking along an axis: opcodes 64 to 79."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from ..record import Operation, Record, member
from .elementwise import OutputRange
from .spatial import Scale


class Reduction(IntEnum):
    """What a line comes down to."""

    SUM = 0
    MEAN = 1
    MAX = 2
    MIN = 3
    PROD = 4
    ANY = 5
    ALL = 6


class NormKind(IntEnum):
    """What a line is divided by: its deviation, its root mean square or its length."""

    LAYER = 0
    RMS = 1
    L2 = 2


@dataclass(frozen=True)
class Lines(Record):
    """Each input row is [blocks][length][stride], and a line runs along the middle axis."""

    blocks: int = member("uint32_t", "in a row")
    length: int = member("uint32_t", "elements in a line")
    stride: int = member("uint32_t", "lines in a block")
    input_type: int = member("uint8_t", "an `ElementType`")
    output_type: int = member("uint8_t", "the last output's `ElementType`")


@dataclass(frozen=True)
class ByteSoftmax(Record):
    """The weights hold exp(-i steps) with 31 fraction bits, for 256 values of i."""

    lines: Lines = member(Lines, "of 8-bit inputs, and outputs of 8 or 16 bits")
    multiplier: int = member("uint32_t", "1 / the output's scale is multiplier / 2 ^ shift")
    shift: int = member("uint32_t", "up to 31")
    output: OutputRange = member(OutputRange, "the output's grid")


@dataclass(frozen=True)
class SoftmaxI8(Operation):
    """Softmax of 8-bit inputs."""

    opcode: ClassVar[int] = 64
    softmax: ByteSoftmax = member(ByteSoftmax, "its lines and grids")


@dataclass(frozen=True)
class LogSoftmaxI8(Operation):
    """Its logarithm. The weights go on with the 256 exponents, with 26 fraction bits."""

    opcode: ClassVar[int] = 65
    softmax: ByteSoftmax = member(ByteSoftmax, "its lines and grids")


@dataclass(frozen=True)
class SoftmaxI16(Operation):
    """The weights hold 513 samples of exp(x) from -10 to 0, then 513 of 1 / (1 + x) from 0 to 1."""

    opcode: ClassVar[int] = 66
    lines: Lines = member(Lines, "of int16")
    scale: Scale = member(Scale, "from input steps to units of 10 / 65535")


@dataclass(frozen=True)
class SoftmaxF32(Operation):
    """Softmax of floats, or its logarithm."""

    opcode: ClassVar[int] = 67
    lines: Lines = member(Lines, "of floats")
    beta: float = member("float", "multiplies the inputs")
    log: int = member("uint8_t", "1 for the logarithm")


@dataclass(frozen=True)
class NormF32(Operation):
    """A second input holds a gain for each position in a line, and a third a bias."""

    opcode: ClassVar[int] = 68
    lines: Lines = member(Lines, "of floats, with a stride of 1")
    epsilon: float = member("float", "added to the variance; for `L2`, the least divisor")
    kind: int = member("uint8_t", "a `NormKind`")


@dataclass(frozen=True)
class L2NormI8(Operation):
    """Lines of length one, in steps of 1 / 128."""

    opcode: ClassVar[int] = 69
    lines: Lines = member(Lines, "of int8, with a stride of 1")
    input_zero_point: int = member("int16_t", "subtracted first")
    output_zero_point: int = member("int16_t", "added last")


@dataclass(frozen=True)
class ReduceF32(Operation):
    """One float for each line."""

    opcode: ClassVar[int] = 70
    lines: Lines = member(Lines, "of floats")
    function: int = member("uint8_t", "a `Reduction` up to `PROD`")


@dataclass(frozen=True)
class ReduceInteger(Operation):
    """One plain integer for each line."""

    opcode: ClassVar[int] = 71
    lines: Lines = member(Lines, "of one integer type")
    function: int = member("uint8_t", "a `Reduction`")


@dataclass(frozen=True)
class ReduceQuantized(Operation):
    """One quantized value for each line."""

    opcode: ClassVar[int] = 72
    lines: Lines = member(Lines, "of one type of 8 or 16 bits")
    scale: Scale = member(Scale, "to the output's grid, with a mean's division")
    output: OutputRange = member(OutputRange, "the output's grid")
    input_zero_point: int = member("int32_t", "subtracted from each input")
    function: int = member("uint8_t", "a `Reduction` up to `MIN`")


@dataclass(frozen=True)
class ArgReduce(Operation):
    """The index of each line's best element. NaN is larger than any number."""

    opcode: ClassVar[int] = 73
    lines: Lines = member(Lines, "of any type")
    largest: int = member("uint8_t", "1 if larger is better")
    last: int = member("uint8_t", "1 for the last of equals, 0 for the first")


@dataclass(frozen=True)
class TopK(Operation):
    """The best elements of each line, and their indices. Scratch holds 16 bytes for each."""

    opcode: ClassVar[int] = 74
    lines: Lines = member(Lines, "of any type")
    count: int = member("uint32_t", "elements kept")
    largest: int = member("uint8_t", "1 if larger is better")


@dataclass(frozen=True)
class CumSum(Operation):
    """Running sums."""

    opcode: ClassVar[int] = 75
    lines: Lines = member(Lines, "of one type")
    exclusive: int = member("uint8_t", "1 leaves each element out of its own sum")
    reverse: int = member("uint8_t", "1 starts at the end")
