"""Float recurrent cells: opcodes 160 to 162."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from ..record import Operation, Record, member


class CellCurve(IntEnum):
    """The curve of a cell's activation."""

    LINEAR = 0
    SIGMOID = 1
    TANH = 2


@dataclass(frozen=True)
class CellActivation(Record):
    """clamp(curve(slope * x + offset))."""

    curve: int = member("uint32_t", "a `CellCurve`")
    slope: float = member("float", "applied before the curve")
    offset: float = member("float", "applied before the curve")
    low: float = member("float", "the least result")
    high: float = member("float", "the greatest result")


@dataclass(frozen=True)
class FloatCell(Record):
    """A row is one step of one batch item, and a channel is a unit.

    Inputs: the inputs' share of the gates, then the initial states. Outputs: the sequence, then the
    final states. The table holds the cell's vectors, then the weights as units x gates x units.
    """

    batch: int = member("uint32_t", "rows in each step")
    reverse: int = member("uint32_t", "1 runs from the last step to the first")
    sum_low: float = member("float", "the least sum that an activation sees")
    sum_high: float = member("float", "the greatest sum that an activation sees")
    gate: CellActivation = member(CellActivation, "of the gates")
    candidate: CellActivation = member(CellActivation, "of the candidate state")


@dataclass(frozen=True)
class RnnF32(Operation):
    """A plain recurrent cell."""

    opcode: ClassVar[int] = 160
    cell: FloatCell = member(FloatCell, "one gate and no vector")


@dataclass(frozen=True)
class GruF32(Operation):
    """A GRU. Gates: update, reset, candidate. Vector: the candidate's recurrent bias."""

    opcode: ClassVar[int] = 161
    cell: FloatCell = member(FloatCell, "three gates and one vector")
    reset_after: int = member("uint32_t", "1 resets the recurrent product, 0 the state")


@dataclass(frozen=True)
class LstmF32(Operation):
    """An LSTM. Gates: input, forget, candidate, output. Vectors: the three peepholes."""

    opcode: ClassVar[int] = 162
    cell: FloatCell = member(FloatCell, "four gates and three vectors")
    output: CellActivation = member(CellActivation, "of the cell state")
    cell_low: float = member("float", "the least cell state")
    cell_high: float = member("float", "the greatest cell state")
