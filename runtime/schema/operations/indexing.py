"""Gathering, scattering, resizing and matrix products: opcodes 80 to 95."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..container import Format
from ..record import Operation, Record, member
from .elementwise import OutputRange
from .spatial import Scale


@dataclass(frozen=True)
class Axis(Record):
    """An axis of the data."""

    length: int = member("uint32_t", "positions along it")
    step: int = member("uint32_t", "bytes between them")


@dataclass(frozen=True)
class Addressing(Record):
    """The slice at each position of `loops` is moved further along `indexed` by its indices."""

    loops: tuple[Axis, ...] = member(
        Axis, "innermost first; a length of 0 ends them", Format.MAX_RANK
    )
    indexed: tuple[Axis, ...] = member(Axis, "the first `depth` count", Format.MAX_RANK)
    slices: int = member("uint32_t", "positions in the loops")
    slice_bytes: int = member("uint32_t", "the length of a slice")
    depth: int = member("uint8_t", "indices for each slice")
    index_type: int = member("uint8_t", "an `ElementType`")


@dataclass(frozen=True)
class Resampling(Record):
    """The weights hold `row_taps` taps for each output row, then `column_taps` for each column.

    A tap is a 32-bit input index and a 32-bit weight.
    """

    input_columns: int = member("uint32_t", "the input's width")
    row_taps: int = member("uint16_t", "for each output row")
    column_taps: int = member("uint16_t", "for each output column")


@dataclass(frozen=True)
class Matrices(Record):
    """The operator's rows are batches x `height`. The right operand is [depth][columns].

    The weights hold two 32-bit numbers for each batch: its left and its right matrix.
    """

    height: int = member("uint32_t", "rows in a product")
    depth: int = member("uint32_t", "terms in a sum")
    left_count: int = member("uint32_t", "matrices in the left operand")
    right_count: int = member("uint32_t", "matrices in the right operand")


@dataclass(frozen=True)
class Gather(Operation):
    """Each data row is [blocks][length] slices, of which the second input picks `count`."""

    opcode: ClassVar[int] = 80
    blocks: int = member("uint32_t", "in a row")
    length: int = member("uint32_t", "slices in a block")
    slice_bytes: int = member("uint32_t", "the length of a slice")
    count: int = member("uint32_t", "indices for each batch")
    batches: int = member("uint32_t", "sets of indices")
    batch_blocks: int = member("uint32_t", "blocks that share a set")
    index_type: int = member("uint8_t", "an `ElementType`")


@dataclass(frozen=True)
class GatherSlices(Operation):
    """Inputs: data and indices."""

    opcode: ClassVar[int] = 81
    addressing: Addressing = member(Addressing, "where each output slice comes from")


@dataclass(frozen=True)
class ScatterSlices(Operation):
    """Inputs: data, indices and updates."""

    opcode: ClassVar[int] = 82
    addressing: Addressing = member(Addressing, "where each update goes")
    type: int = member("uint8_t", "the `ElementType` in which updates are joined; 0 to replace")
    function: int = member("uint8_t", "the `Arithmetic` that joins: `ADD`, `MUL`, `MIN` or `MAX`")


@dataclass(frozen=True)
class PickPixels(Operation):
    """The weights hold a 32-bit input index for each output row, then for each column.

    The operator's channels are a pixel's bytes.
    """

    opcode: ClassVar[int] = 83
    input_columns: int = member("uint32_t", "the input's width")


@dataclass(frozen=True)
class ResizeF32(Operation):
    """Interpolation with float weights."""

    opcode: ClassVar[int] = 84
    resampling: Resampling = member(Resampling, "the taps")


@dataclass(frozen=True)
class ResizeInteger(Operation):
    """Interpolation with fixed-point weights. Halves round away from zero."""

    opcode: ClassVar[int] = 85
    resampling: Resampling = member(Resampling, "the taps")
    weight_bits: int = member("uint8_t", "fraction bits, 1 to 20")
    type: int = member("uint8_t", "an `ElementType` of 8 or 16 bits")


@dataclass(frozen=True)
class MatmulF32(Operation):
    """Products of float matrices."""

    opcode: ClassVar[int] = 86
    matrices: Matrices = member(Matrices, "their sizes")


@dataclass(frozen=True)
class MatmulI8(Operation):
    """Products of quantized matrices."""

    opcode: ClassVar[int] = 87
    matrices: Matrices = member(Matrices, "their sizes")
    input_zero_points: tuple[int, ...] = member("int16_t", "subtracted first", 2)
    output_scale: Scale = member(Scale, "from a sum to the output's grid")
    output: OutputRange = member(OutputRange, "the output's grid")


@dataclass(frozen=True)
class MatmulInteger(Operation):
    """Products of plain integer matrices, which wrap."""

    opcode: ClassVar[int] = 88
    matrices: Matrices = member(Matrices, "their sizes")
    type: int = member("uint8_t", "an `ElementType`")
