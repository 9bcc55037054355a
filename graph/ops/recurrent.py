"""Float recurrent cells, run over a sequence in one direction.

The inputs' share of every gate does not depend on the state, so it comes in ready made: a 1x1
`Conv` computes it for the whole sequence at once.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

import numpy as np

from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor
from .clamp import NO_CLAMP, Clamp


class Curve(Enum):
    LINEAR = auto()
    SIGMOID = auto()
    TANH = auto()


@dataclass(frozen=True)
class Activation:
    """clamp(curve(slope * x + offset)). ReLU and the hard sigmoid are clamped lines."""

    curve: Curve
    slope: float = 1.0
    offset: float = 0.0
    clamp: Clamp = NO_CLAMP

    def apply(self, values: Array) -> Array:
        values = values * self.slope + self.offset
        if self.curve is Curve.SIGMOID:
            values = 1 / (1 + np.exp(-values))
        elif self.curve is Curve.TANH:
            values = np.tanh(values)
        return _clamped(values, self.clamp)


SIGMOID = Activation(Curve.SIGMOID)
TANH = Activation(Curve.TANH)


@dataclass(frozen=True)
class Recurrent(Op):
    """Inputs, all float32:

    - the inputs' share of the gates, bias included, [steps, batch, gates * units];
    - constant recurrent weights, [gates * units, units];
    - constant vectors that the cell defines, [vectors, units];
    - each initial state, [batch, units], the hidden one first.

    Outputs: every step's hidden state, [steps, batch, units], then each final state.
    """

    gates: ClassVar[int]
    vectors: ClassVar[int]
    states: ClassVar[int]

    reverse: bool = False
    # Bounds each gate's sum before its activation.
    sum_clamp: Clamp = NO_CLAMP
    gate: Activation = SIGMOID
    candidate: Activation = TANH

    @abstractmethod
    def _step(
        self, shares: Array, weights: Array, vectors: Array, states: Sequence[Array]
    ) -> list[Array]: ...

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shares, weights, vectors, *states = inputs
        if any(tensor.dtype != np.float32 for tensor in inputs):
            raise GraphError("a recurrent cell computes in float32 only")
        if len(shares.shape) != 3 or shares.shape[2] % self.gates:
            raise GraphError(f"the shape {shares.shape} does not hold {self.gates} gates")
        steps, batch, width = shares.shape
        units = width // self.gates
        if (weights.value.shape, vectors.value.shape) != ((width, units), (self.vectors, units)):
            raise GraphError(f"the recurrent weights do not suit {units} units")
        if [state.shape for state in states] != [(batch, units)] * self.states:
            raise GraphError(f"each initial state must have the shape {(batch, units)}")
        return [(steps, batch, units), *(state.shape for state in states)]

    def macs(self, node: Node) -> int:
        return node.inputs[0].size * node.output.shape[2]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        shares, weights, vectors, *states = (np.asarray(value, np.float64) for value in inputs)
        sequence = np.empty(node.output.shape)
        for step in range(len(shares))[:: -1 if self.reverse else 1]:
            states = self._step(shares[step], weights, vectors, states)
            sequence[step] = states[0]
        return [sequence, *states]

    def _gate(self, sums: Array) -> Array:
        return self.gate.apply(_clamped(sums, self.sum_clamp))

    def _candidate(self, sums: Array) -> Array:
        return self.candidate.apply(_clamped(sums, self.sum_clamp))


@dataclass(frozen=True)
class Rnn(Recurrent):
    """One gate, the candidate, which is the new state."""

    gates = 1
    vectors = 0
    states = 1

    def _step(
        self, shares: Array, weights: Array, vectors: Array, states: Sequence[Array]
    ) -> list[Array]:
        return [self._candidate(shares + states[0] @ weights.T)]


@dataclass(frozen=True)
class Gru(Recurrent):
    """Gates: update, reset, candidate. Vector: the bias of the candidate's recurrent product."""

    gates = 3
    vectors = 1
    states = 1

    # PyTorch and Keras reset the recurrent product; the original cell resets the state before it.
    reset_after: bool = True

    def _step(
        self, shares: Array, weights: Array, vectors: Array, states: Sequence[Array]
    ) -> list[Array]:
        hidden = states[0]
        update_share, reset_share, candidate_share = np.split(shares, 3, axis=1)
        update_weights, reset_weights, candidate_weights = np.split(weights, 3)
        update = self._gate(update_share + hidden @ update_weights.T)
        reset = self._gate(reset_share + hidden @ reset_weights.T)
        if self.reset_after:
            recalled = reset * (hidden @ candidate_weights.T + vectors[0])
        else:
            recalled = (reset * hidden) @ candidate_weights.T + vectors[0]
        return [update * hidden + (1 - update) * self._candidate(candidate_share + recalled)]


@dataclass(frozen=True)
class Lstm(Recurrent):
    """Gates: input, forget, candidate, output. States: hidden, cell.

    Vectors: the peepholes of the input, forget and output gates, zeros where there are none.
    """

    gates = 4
    vectors = 3
    states = 2

    output: Activation = TANH
    cell_clamp: Clamp = NO_CLAMP

    def _step(
        self, shares: Array, weights: Array, vectors: Array, states: Sequence[Array]
    ) -> list[Array]:
        hidden, cell = states
        admit, keep, candidate, emit = np.split(shares + hidden @ weights.T, 4, axis=1)
        admitted = self._gate(admit + vectors[0] * cell) * self._candidate(candidate)
        cell = _clamped(self._gate(keep + vectors[1] * cell) * cell + admitted, self.cell_clamp)
        return [self._gate(emit + vectors[2] * cell) * self.output.apply(cell), cell]


def _clamped(values: Array, clamp: Clamp) -> Array:
    return np.asarray(np.clip(values, clamp.low, clamp.high))
