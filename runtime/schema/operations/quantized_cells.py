"""Quantized layers with memory: opcodes 200 to 207."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation, member
from .spatial import Scale


@dataclass(frozen=True)
class LstmI8(Operation):
    """An LSTM over a sequence. Inputs: sequence, hidden state, cell. Outputs: the same three.

    Its table holds 256 16-bit sigmoids, then for the 4 x units rows a 32-bit bias for the input
    and one for the hidden state, then each row's input weights and recurrent weights.
    """

    opcode: ClassVar[int] = 200
    steps: int = member("uint32_t", "the sequence's length")
    batch: int = member("uint32_t", "sequences")
    depth: int = member("uint32_t", "inputs at each step")
    units: int = member("uint32_t", "outputs at each step")
    input_scales: tuple[Scale, ...] = member(Scale, "input, forget, candidate and output gates", 4)
    recurrent_scales: tuple[Scale, ...] = member(Scale, "the same, for the hidden state", 4)
    keep_scale: Scale = member(Scale, "forget gate times cell")
    admit_scale: Scale = member(Scale, "input gate times candidate")
    emit_scale: Scale = member(Scale, "output gate times the cell's tanh")
    tanh_multiplier: int = member("uint16_t", "takes the cell to the sigmoid table's units")
    tanh_shift: int = member("uint16_t", "a right shift after `tanh_multiplier`")
    cell_low: int = member("int16_t", "the least cell value")
    cell_high: int = member("int16_t", "the greatest cell value")
    hidden_zero_point: int = member("int16_t", "added last")


@dataclass(frozen=True)
class SvdfI8(Operation):
    """A low-rank filter over time. Inputs: values, past features. Outputs: results, features.

    Its table holds a 32-bit bias for each unit and each filter, then the time weights, then the
    feature weights.
    """

    opcode: ClassVar[int] = 201
    batch: int = member("uint32_t", "rows of input")
    depth: int = member("uint32_t", "inputs in a row")
    units: int = member("uint32_t", "outputs in a row")
    rank: int = member("uint32_t", "filters for each unit")
    memory: int = member("uint32_t", "features that a filter keeps")
    feature_scale: Scale = member(Scale, "rescales a new feature")
    output_scale: Scale = member(Scale, "rescales a unit's sum")
    feature_zero_point: int = member("int16_t", "added to a new feature")
    output_zero_point: int = member("int8_t", "added last")
    feature_bytes: int = member("uint8_t", "1 or 2: of a feature, and of a time weight")
