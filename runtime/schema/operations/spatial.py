"""Convolution, pooling, addition, input rows and state: opcodes 1 to 31."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from ..record import Operation, Record, member


class Rounding(IntEnum):
    """How an accumulator is rescaled. `DOUBLE` is TFLite Micro's way."""

    DOUBLE = 0


@dataclass(frozen=True)
class Slide(Record):
    """A window along one axis: tap t of output i reads i * stride - before + t * dilation."""

    size: int = member("uint16_t", "taps")
    stride: int = member("uint16_t", "input positions between outputs")
    dilation: int = member("uint16_t", "input positions between taps")
    before: int = member("uint16_t", "padding before the input")


@dataclass(frozen=True)
class Geometry(Record):
    """A window over an image whose rows hold columns x channels elements."""

    rows: Slide = member(Slide, "down the image")
    columns: Slide = member(Slide, "across the image")
    input_columns: int = member("uint32_t", "the input's width")
    input_channels: int = member("uint32_t", "the input's channels")


@dataclass(frozen=True)
class IntegerFilter(Record):
    """An integer convolution. A panel holds each channel's bias, multiplier, shift and weights."""

    geometry: Geometry = member(Geometry, "the window")
    input_zero_point: int = member("int16_t", "what padding holds; its products are in the bias")
    weight_zero_point: int = member("int16_t", "subtracted from each weight")
    output_zero_point: int = member("int16_t", "added after rescaling")
    low: int = member("int16_t", "the least output")
    high: int = member("int16_t", "the greatest output")
    greatest_shift: int = member("int8_t", "the greatest shift of any channel")
    rounding: int = member("uint8_t", "a `Rounding`")


@dataclass(frozen=True)
class FloatFilter(Record):
    """A float window. A convolution's panel holds each channel's bias and weights."""

    geometry: Geometry = member(Geometry, "the window")
    low: float = member("float", "the least output")
    high: float = member("float", "the greatest output")


@dataclass(frozen=True)
class Scale(Record):
    """Multiplication by multiplier * 2 ^ (shift - 31)."""

    multiplier: int = member("int32_t", "not negative")
    shift: int = member("int32_t", "-31 to 30")


@dataclass(frozen=True)
class ReadInput(Operation):
    """Asks the caller for rows of an input."""

    opcode: ClassVar[int] = 1
    input: int = member("uint32_t", "which input")


@dataclass(frozen=True)
class ConvI8(Operation):
    """Convolution and fully connected layers."""

    opcode: ClassVar[int] = 2
    filter: IntegerFilter = member(IntegerFilter, "window and grids")


@dataclass(frozen=True)
class DepthwiseI8(Operation):
    """Depthwise convolution, with any channel multiplier."""

    opcode: ClassVar[int] = 3
    filter: IntegerFilter = member(IntegerFilter, "window and grids")


@dataclass(frozen=True)
class ConvI16(Operation):
    """Convolution of 16-bit activations, with a 64-bit bias and accumulator."""

    opcode: ClassVar[int] = 4
    filter: IntegerFilter = member(IntegerFilter, "window and grids")


@dataclass(frozen=True)
class DepthwiseI16(Operation):
    """Depthwise convolution of 16-bit activations, with a 64-bit bias and accumulator."""

    opcode: ClassVar[int] = 5
    filter: IntegerFilter = member(IntegerFilter, "window and grids")


@dataclass(frozen=True)
class ConvF32(Operation):
    """Convolution and fully connected layers."""

    opcode: ClassVar[int] = 6
    filter: FloatFilter = member(FloatFilter, "window and bounds")


@dataclass(frozen=True)
class DepthwiseF32(Operation):
    """Depthwise convolution, with any channel multiplier."""

    opcode: ClassVar[int] = 7
    filter: FloatFilter = member(FloatFilter, "window and bounds")


@dataclass(frozen=True)
class IntegerPool(Record):
    """Pooling of integers. Padding takes no part."""

    geometry: Geometry = member(Geometry, "the window")
    low: int = member("int16_t", "the least output")
    high: int = member("int16_t", "the greatest output")


@dataclass(frozen=True)
class MaxPoolI8(Operation):
    """The greatest value in each window."""

    opcode: ClassVar[int] = 8
    pool: IntegerPool = member(IntegerPool, "window and bounds")


@dataclass(frozen=True)
class AveragePoolI8(Operation):
    """The mean of each window, with halves rounded away from zero."""

    opcode: ClassVar[int] = 9
    pool: IntegerPool = member(IntegerPool, "window and bounds")


@dataclass(frozen=True)
class MaxPoolI16(Operation):
    """The greatest value in each window."""

    opcode: ClassVar[int] = 10
    pool: IntegerPool = member(IntegerPool, "window and bounds")


@dataclass(frozen=True)
class AveragePoolI16(Operation):
    """The mean of each window, with halves rounded away from zero."""

    opcode: ClassVar[int] = 11
    pool: IntegerPool = member(IntegerPool, "window and bounds")


@dataclass(frozen=True)
class MaxPoolF32(Operation):
    """The greatest value in each window."""

    opcode: ClassVar[int] = 12
    pool: FloatFilter = member(FloatFilter, "window and bounds")


@dataclass(frozen=True)
class AveragePoolF32(Operation):
    """The mean of each window, padding left out."""

    opcode: ClassVar[int] = 13
    pool: FloatFilter = member(FloatFilter, "window and bounds")


@dataclass(frozen=True)
class IntegerMean(Record):
    """The mean of an image, summed as its rows arrive. Outputs: the mean, and the 32-bit sums."""

    start: int = member("int32_t", "what each sum starts from")
    divisor: int = member("int32_t", "divides the sum, halves away from zero; 0 to use `scale`")
    scale: Scale = member(Scale, "rescales the sum")
    output_zero_point: int = member("int16_t", "added last")
    low: int = member("int16_t", "the least output")
    high: int = member("int16_t", "the greatest output")


@dataclass(frozen=True)
class MeanI8(Operation):
    """Global average pooling. Its rows and columns are the input's."""

    opcode: ClassVar[int] = 14
    mean: IntegerMean = member(IntegerMean, "how sums become outputs")


@dataclass(frozen=True)
class MeanI16(Operation):
    """Global average pooling. Its rows and columns are the input's."""

    opcode: ClassVar[int] = 15
    mean: IntegerMean = member(IntegerMean, "how sums become outputs")


@dataclass(frozen=True)
class MeanF32(Operation):
    """Global average pooling, summed in its output. Its rows and columns are the input's."""

    opcode: ClassVar[int] = 16
    low: float = member("float", "the least output")
    high: float = member("float", "the greatest output")


@dataclass(frozen=True)
class AddI8(Operation):
    """The sum of two tensors of one shape, whose rows hold `columns` elements."""

    opcode: ClassVar[int] = 17
    input_scales: tuple[Scale, ...] = member(Scale, "applied to centred inputs << 20", 2)
    output_scale: Scale = member(Scale, "applied to the sum; no shift here is above 0")
    input_zero_points: tuple[int, ...] = member("int8_t", "subtracted first", 2)
    output_zero_point: int = member("int8_t", "added last")
    low: int = member("int8_t", "the least output")
    high: int = member("int8_t", "the greatest output")


@dataclass(frozen=True)
class KeepState(Operation):
    """Copies a whole tensor, to or from the state."""

    opcode: ClassVar[int] = 18
