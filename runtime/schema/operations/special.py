"""Spectra, detections and custom operators: opcodes 208 to 215."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..container import Format
from ..record import Operation, Record, member

CUSTOM_NAME_BYTES = 64
CUSTOM_RANK = 8


@dataclass(frozen=True)
class RealFftF32(Operation):
    """The spectrum of each row. Outputs: real and imaginary parts.

    Its table holds the cosine and sine of -2 pi k / length, for each k below length / 2.
    """

    opcode: ClassVar[int] = 208
    length: int = member("uint32_t", "samples in a row, a power of two")


@dataclass(frozen=True)
class SuppressF32(Operation):
    """Non-maximum suppression. Inputs: corners, scores. Outputs: boxes, classes, scores, count."""

    opcode: ClassVar[int] = 209
    boxes: int = member("uint32_t", "candidate boxes")
    classes: int = member("uint32_t", "scores for each box")
    count: int = member("uint32_t", "the most detections")
    count_per_class: int = member("uint32_t", "the most detections of one class")
    lowest_score: float = member("float", "the least score that counts")
    most_overlap: float = member("float", "the greatest intersection over union that is kept")


@dataclass(frozen=True)
class CustomOperand(Record):
    """What a custom operator is told of an input or output."""

    shape: tuple[int, ...] = member("uint32_t", "the length of each axis", CUSTOM_RANK)
    scale: float = member("float", "0 without quantization")
    zero_point: int = member("int32_t", "0 without quantization")
    type: int = member("uint8_t", "an `ElementType`")
    rank: int = member("uint8_t", "axes")


@dataclass(frozen=True)
class Custom(Operation):
    """A call of the application's `custom` callback. Its table holds the options."""

    opcode: ClassVar[int] = 210
    operands: tuple[CustomOperand, ...] = member(
        CustomOperand, "inputs, then outputs", int(Format.MAX_OPERANDS)
    )
    options_bytes: int = member("uint32_t", "the length of the options")
    name: tuple[int, ...] = member("uint8_t", "UTF-8, ending in a zero", CUSTOM_NAME_BYTES)
