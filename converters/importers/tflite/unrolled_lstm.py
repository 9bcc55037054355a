"""The float LSTMs that the cell's kernel does not cover, spelled out step by step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....graph import Array, Tensor
from ....graph.ops.binary import BinaryFunction
from ....graph.ops.clamp import Clamp
from ....graph.ops.movement import Concat
from ....graph.ops.normalization import Norm, NormKind
from ....graph.ops.recurrent import TANH, Lstm
from ....graph.ops.unary import Clip, Unary, UnaryFunction
from .call import Call
from .filters import float_dense

_NORM_EPSILON = 1e-8
_ADD, _MUL = BinaryFunction.ADD, BinaryFunction.MUL


@dataclass(frozen=True, eq=False)
class Projection:
    weights: Array
    bias: Array
    clamp: Clamp


@dataclass(frozen=True, eq=False)
class UnrolledLstm:
    """An LSTM with a projection or layer norm. Gates: input, forget, candidate, output."""

    cell: Lstm
    input_weights: Array
    recurrent_weights: Array
    bias: Array
    peepholes: Array | None
    gains: Array | None
    projection: Projection | None

    def build(self, call: Call, steps: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        """Gives what `Lstm` does: the sequence, the hidden state and the cell."""
        hidden, cell = states
        count, batch, _ = steps.shape
        no_bias = call.literal(np.zeros(self.bias.size))
        shares = float_dense(call, steps, call.literal(self.input_weights), no_bias)
        recurrent = call.literal(self.recurrent_weights)
        outputs = {}
        for step in range(count)[:: -1 if self.cell.reverse else 1]:
            share = call.reshape(call.slice(shares, 0, range(step, step + 1)), batch, -1)
            sums = call.binary(_ADD, share, float_dense(call, hidden, recurrent, no_bias))
            hidden, cell = self._step(call, sums, cell)
            outputs[step] = call.reshape(hidden, 1, *hidden.shape)
        return [call.add(Concat(0), *(outputs[step] for step in range(count))), hidden, cell]

    def _step(self, call: Call, sums: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        def gate(index: int, peephole: int, watched: Tensor) -> Tensor:
            own = self._share(call, sums, index)
            if self.peepholes is not None:
                own = call.binary(_ADD, own, call.binary(_MUL, watched, self.peepholes[peephole]))
            return call.add(Unary(UnaryFunction.SIGMOID), self._biased(call, own, index))

        candidate = self._squash(call, self._biased(call, self._share(call, sums, 2), 2))
        admitted = call.binary(_MUL, gate(0, 0, cell), candidate)
        kept = call.binary(_MUL, gate(1, 1, cell), cell)
        cell = call.add(Clip(self.cell.cell_clamp), call.binary(_ADD, kept, admitted))
        hidden = call.binary(_MUL, gate(3, 2, cell), self._squash(call, cell))
        if projection := self.projection:
            operands = call.literal(projection.weights), call.literal(projection.bias)
            hidden = call.add(Clip(projection.clamp), float_dense(call, hidden, *operands))
        return hidden, cell

    def _share(self, call: Call, sums: Tensor, gate: int) -> Tensor:
        units = self.bias.size // 4
        return call.slice(sums, 1, range(gate * units, (gate + 1) * units))

    def _biased(self, call: Call, sums: Tensor, gate: int) -> Tensor:
        bias = call.literal(self.bias.reshape(4, -1)[gate])
        if self.gains is None:
            return call.binary(_ADD, sums, bias)
        gain = call.literal(self.gains.reshape(4, -1)[gate])
        return call.add(Norm(NormKind.LAYER, 1, _NORM_EPSILON), sums, gain, bias)

    def _squash(self, call: Call, values: Tensor) -> Tensor:
        curve = self.cell.candidate
        return call.add(Unary(UnaryFunction.TANH) if curve == TANH else Clip(curve.clamp), values)
