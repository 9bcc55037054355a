"""TFLite Micro's quantized LSTM: 8-bit weights, and 16-bit gates and cell."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor
from . import sigmoid16
from .primitive import INT8, INT16, INT32, centred, on_plain_grids, stored_steps

# Gate sums have 12 fraction bits, and gates have 15.
_SUM_BITS = 12
_GATE_SCALE = 2.0**-15
# The sigmoid's table counts in thirds of a gate sum's step.
_THIRDS = 3


@dataclass(frozen=True)
class LstmArithmetic:
    """`inputs` and `recurrent` give each row's sum, `admit` the new cell, `emit` the output.

    The cell's tanh reads (cell * `tanh_multiplier`) >> `tanh_shift`.
    """

    inputs: Rescale
    recurrent: Rescale
    keep: Rescale
    admit: Rescale
    emit: Rescale
    cell_range: tuple[int, int]
    tanh_multiplier: int
    tanh_shift: int


@dataclass(frozen=True)
class IntegerLstm(Op):
    """Gates: input, forget, candidate, output. Inputs:

    - an int8 sequence, [steps, batch, depth];
    - int8 weights for it, [4 * units, depth], and for the hidden state, [4 * units, units];
    - an int32 bias, [4 * units];
    - the int8 hidden state and the int16 cell, both [batch, units].

    Outputs: every step's hidden state, [steps, batch, units], then the two final states.
    """

    # In real units; zero for none.
    cell_limit: float = 0.0

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        sequence, weights, recurrent, bias, hidden, cell = inputs
        types = [tensor.dtype for tensor in inputs]
        if types != [INT8, INT8, INT8, INT32, INT8, INT16]:
            raise GraphError("a quantized LSTM needs int8 values and weights, and an int16 cell")
        if not on_plain_grids(sequence, hidden, cell) or not -24 <= _power_of_two(cell) <= 0:
            raise GraphError("the scales do not suit a quantized LSTM")
        steps, batch, depth = sequence.shape
        units = hidden.shape[-1]
        shapes = [weights.value.shape, recurrent.value.shape, bias.value.shape]
        if shapes != [(4 * units, depth), (4 * units, units), (4 * units,)]:
            raise GraphError(f"the shapes {shapes} do not suit {depth} inputs and {units} units")
        if not hidden.shape == cell.shape == (batch, units):
            raise GraphError(f"each state must have the shape {(batch, units)}")
        return [(steps, batch, units), hidden.shape, cell.shape]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [INT8, INT8, INT16]

    def macs(self, node: Node) -> int:
        steps, batch, _ = node.output.shape
        return steps * batch * (node.inputs[1].size + node.inputs[2].size)

    def arithmetic(self, node: Node) -> LstmArithmetic:
        sequence, weights, recurrent, bias, hidden, cell = node.inputs

        def to_sum(source: Tensor, matrix: Tensor) -> Rescale:
            scales = np.broadcast_to(matrix.grid.scales, bias.shape)
            return Rescale.of(scales * source.grid.scale * 2**_SUM_BITS)

        limit = min(int(self.cell_limit / cell.grid.scale), 2**15 - 1)
        surplus = _power_of_two(cell) + _SUM_BITS
        return LstmArithmetic(
            inputs=to_sum(sequence, weights),
            recurrent=to_sum(hidden, recurrent),
            keep=Rescale.of(_GATE_SCALE),
            admit=Rescale.of(_GATE_SCALE**2 / cell.grid.scale),
            emit=Rescale.of(_GATE_SCALE**2 / hidden.grid.scale),
            cell_range=(-limit, limit) if self.cell_limit > 0 else (-(2**15), 2**15 - 1),
            tanh_multiplier=_THIRDS << max(surplus, 0),
            tanh_shift=max(-surplus, 0),
        )

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        sequence, weights, recurrent, bias, hidden, cell = inputs
        own = self.arithmetic(node)
        shares = _saturate(own.inputs.apply(centred(node.inputs[0], sequence) @ weights.T + bias))
        outputs = np.empty(node.output.shape, INT8)
        for step, share in enumerate(shares):
            recalled = own.recurrent.apply(centred(node.inputs[4], hidden) @ recurrent.T)
            sums = np.split(_saturate(share + _saturate(recalled)), 4, axis=1)
            admit, keep, emit = (sigmoid16.sigmoid(sums[gate], _THIRDS, 0) for gate in (0, 1, 3))
            admitted = _saturate(own.admit.apply(admit * sigmoid16.tanh(sums[2], _THIRDS, 0)))
            cell = np.clip(_saturate(own.keep.apply(keep * cell)) + admitted, *own.cell_range)
            squashed = sigmoid16.tanh(cell, own.tanh_multiplier, own.tanh_shift)
            hidden = outputs[step] = stored_steps(own.emit.apply(emit * squashed), node.inputs[4])
        return [outputs, hidden, cell]


def _power_of_two(cell: Tensor) -> int:
    return round(math.log2(cell.grid.scale))


def _saturate(values: Array) -> Array:
    return np.asarray(np.clip(values, -(2**15), 2**15 - 1))
