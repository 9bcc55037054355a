"""Strided copies and broadcasting arithmetic: opcodes 48 to 63."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from ..container import Format
from ..record import Operation, Record, member
from .elementwise import OutputRange
from .spatial import Scale


class Arithmetic(IntEnum):
    """A function of two elements. Comparisons come last, and give a byte of 0 or 1."""

    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3
    MIN = 4
    MAX = 5
    SQUARED_DIFFERENCE = 6
    PRELU = 7
    FLOOR_DIV = 8
    MOD = 9
    FLOOR_MOD = 10
    POW = 11
    ATAN2 = 12
    AND = 13
    OR = 14
    XOR = 15
    SHIFT_LEFT = 16
    SHIFT_RIGHT = 17
    EQUAL = 64
    NOT_EQUAL = 65
    LESS = 66
    LESS_EQUAL = 67
    GREATER = 68
    GREATER_EQUAL = 69


@dataclass(frozen=True)
class Loops(Record):
    """Nested loops. The operator's row y is position (y / lengths[1], y mod lengths[1])."""

    lengths: tuple[int, ...] = member("uint32_t", "outermost first", Format.MAX_RANK)


@dataclass(frozen=True)
class Strides(Record):
    """Where an operand's element lies, for a position in the loops of row y."""

    first_row: int = member("int32_t", "it lies in row first_row + y * row_step")
    row_step: int = member("uint32_t", "0 for an operand that is one row")
    offset: int = member("uint32_t", "in that row, for position 0")
    steps: tuple[int, ...] = member("int32_t", "bytes, for each loop", Format.MAX_RANK)


@dataclass(frozen=True)
class CopyWalk(Record):
    """A copy of `run_bytes` at each position of the loops."""

    loops: Loops = member(Loops, "the positions")
    strides: tuple[Strides, ...] = member(Strides, "the input's and the output's", 2)
    run_bytes: int = member("uint32_t", "bytes that lie together in both")


@dataclass(frozen=True)
class BinaryWalk(Record):
    """Two inputs and an output. In the last loop, one input may stand still; the rest are dense."""

    loops: Loops = member(Loops, "the positions")
    strides: tuple[Strides, ...] = member(Strides, "the inputs' and the output's", 3)
    function: int = member("uint8_t", "an `Arithmetic`")
    type: int = member("uint8_t", "the inputs' `ElementType`")


@dataclass(frozen=True)
class Copy(Operation):
    """A transpose, slice or broadcast."""

    opcode: ClassVar[int] = 48
    walk: CopyWalk = member(CopyWalk, "what is copied")


@dataclass(frozen=True)
class Pad(Operation):
    """Fills each output row, then copies into it if its input row exists."""

    opcode: ClassVar[int] = 49
    walk: CopyWalk = member(CopyWalk, "what is copied")
    fill: tuple[int, ...] = member("uint8_t", "the padding's bytes, repeated to make 8", 8)


@dataclass(frozen=True)
class Concat(Operation):
    """Each output row is `blocks` blocks, and each block is a piece of every input in turn."""

    opcode: ClassVar[int] = 50
    blocks: int = member("uint32_t", "in a row")
    piece_bytes: tuple[int, ...] = member("uint32_t", "for each input", Format.MAX_OPERANDS - 1)


@dataclass(frozen=True)
class Select(Operation):
    """The second input where the first is not 0, and the third elsewhere."""

    opcode: ClassVar[int] = 51
    loops: Loops = member(Loops, "the positions")
    strides: tuple[Strides, ...] = member(Strides, "the inputs' and the output's", 4)
    element_bytes: int = member("uint32_t", "of the values")


@dataclass(frozen=True)
class BinaryF32(Operation):
    """Float arithmetic from `ADD` to `PRELU`."""

    opcode: ClassVar[int] = 52
    walk: BinaryWalk = member(BinaryWalk, "the function and its operands")
    low: float = member("float", "the least output")
    high: float = member("float", "the greatest output")


@dataclass(frozen=True)
class BinaryMathF32(Operation):
    """Float arithmetic from `FLOOR_DIV` to `ATAN2`, and comparisons."""

    opcode: ClassVar[int] = 53
    walk: BinaryWalk = member(BinaryWalk, "the function and its operands")


@dataclass(frozen=True)
class BinaryInteger(Operation):
    """Arithmetic on plain integers, which wrap. Division by zero gives zero."""

    opcode: ClassVar[int] = 54
    walk: BinaryWalk = member(BinaryWalk, "the function and its operands")


@dataclass(frozen=True)
class BinaryQuantized(Operation):
    """Quantized arithmetic from `ADD` to `PRELU`, and comparisons."""

    opcode: ClassVar[int] = 55
    walk: BinaryWalk = member(BinaryWalk, "the function and its operands")
    input_zero_points: tuple[int, ...] = member("int16_t", "subtracted first", 2)
    headroom: int = member("uint32_t", "bits by which inputs are raised, except in products")
    input_scales: tuple[Scale, ...] = member(Scale, "to a shared grid; `PRELU`: from 0 up", 2)
    output_scale: Scale = member(Scale, "from the result to the output's grid")
    output: OutputRange = member(OutputRange, "the output's grid")


@dataclass(frozen=True)
class MultiplyI8(Operation):
    """The int8 product, as in swish and squeeze-and-excite."""

    opcode: ClassVar[int] = 56
    walk: BinaryWalk = member(BinaryWalk, "the operands; only the second may stand still")
    input_zero_points: tuple[int, ...] = member("int16_t", "subtracted first", 2)
    output_scale: Scale = member(Scale, "from the product to the output's grid")
    output: OutputRange = member(OutputRange, "the output's grid")
