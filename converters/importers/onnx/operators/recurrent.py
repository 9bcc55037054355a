"""LSTM, GRU and RNN: a recurrent layer for each direction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .....graph import Array, GraphError, Tensor
from .....graph.ops.clamp import NO_CLAMP, RELU, Clamp
from .....graph.ops.recurrent import SIGMOID, TANH, Activation, Curve, Gru, Lstm, Recurrent, Rnn
from ...recurrent_layer import RecurrentLayer
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode
from .table import operator

# Whether each of the node's directions runs backwards.
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_DEFAULT_ACTIVATIONS = {
    "RNN": ["Tanh"],
    "GRU": ["Sigmoid", "Tanh"],
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
}
# ONNX orders an LSTM's gates input, output, forget, candidate, and its peepholes likewise.
_LSTM_GATES = [0, 2, 3, 1]
_LSTM_PEEPHOLES = [0, 2, 1]


@operator(
    *_DEFAULT_ACTIVATIONS,
    limits="constant weights; constant sequence_lens, all equal; Sigmoid, Tanh, Relu, HardSigmoid "
    "and Affine activations",
)
def recurrent(node: SourceNode, emit: Emitter) -> list[Tensor]:
    node.ignore("hidden_size")
    batch_first = node.flag("layout")

    def swapped(tensor: Tensor) -> Tensor:
        return emit.move_axis(tensor, 0, 1) if batch_first else tensor

    sequence = swapped(node.data)
    steps, batch, _ = sequence.shape
    sequence = emit.slice_along(sequence, 0, range(_used_steps(node, steps)))
    directions = []
    for index, cell in enumerate(_cells(node)):
        layer = _layer(node, cell, index)
        zeros = emit.filled((batch, layer.recurrent_weights.shape[1]), 0, FLOAT)
        given = [node.optional(5 + state) for state in range(cell.states)]
        states = [emit.take(swapped(state), 0, index) if state else zeros for state in given]
        directions.append(layer.build(emit, sequence, states, name=emit.fresh_name()))
    hidden, *finals = zip(*directions, strict=True)
    output = emit.stack(hidden, 1)
    unused = emit.filled((steps - output.shape[0], *output.shape[1:]), 0, FLOAT)
    output = emit.concat([output, unused], 0)
    return [
        emit.move_axis(output, 2, 0) if batch_first else output,
        *(swapped(emit.stack(final, 0)) for final in finals),
    ]


def _used_steps(node: SourceNode, steps: int) -> int:
    lengths = node.optional_constant(4, "sequence_lens")
    if lengths is None:
        return steps
    if lengths.min() != lengths.max() or lengths.min() < 1:
        raise GraphError("sequence_lens that differ, or are zero, are not supported")
    return int(lengths.min())


def _cells(node: SourceNode) -> Iterator[Recurrent]:
    directions = node.choice("direction", "forward", _DIRECTIONS)
    defaults = _DEFAULT_ACTIVATIONS[node.op_type]
    activations = _activations(node, node.texts("activations", defaults * len(directions)))
    limit = node.number("clip", 0)
    clamp = Clamp(-limit, limit) if limit > 0 else NO_CLAMP
    for index, reverse in enumerate(directions):
        own = activations[index * len(defaults) :]
        if node.op_type == "LSTM":
            yield Lstm(reverse, clamp, gate=own[0], candidate=own[1], output=own[2])
        elif node.op_type == "GRU":
            yield Gru(reverse, clamp, own[0], own[1], reset_after=node.flag("linear_before_reset"))
        else:
            yield Rnn(reverse, clamp, candidate=own[0])


def _activations(node: SourceNode, names: Sequence[str]) -> list[Activation]:
    """Only the activations that have parameters use up an alpha and a beta."""
    alphas, betas = (iter(node.numbers(f"activation_{name}", ())) for name in ("alpha", "beta"))
    activations = []
    for name in names:
        match name.lower():
            case "sigmoid":
                activation = SIGMOID
            case "tanh":
                activation = TANH
            case "relu":
                activation = Activation(Curve.LINEAR, clamp=RELU)
            case "hardsigmoid":
                line = Activation(Curve.LINEAR, next(alphas, 0.2), next(betas, 0.5))
                activation = replace(line, clamp=Clamp(0.0, 1.0))
            case "affine":
                activation = Activation(Curve.LINEAR, next(alphas, 1.0), next(betas, 0.0))
            case _:
                raise GraphError(f"the activation {name} is not supported")
        activations.append(activation)
    return activations


def _layer(node: SourceNode, cell: Recurrent, direction: int) -> RecurrentLayer:
    weights, recurrent = (node.constant(index, "weights")[direction] for index in (1, 2))
    units = recurrent.shape[1]
    biases = node.optional_constant(3, "bias")
    own = np.zeros(2 * cell.gates * units, FLOAT) if biases is None else biases[direction]
    input_bias, recurrent_bias = own.reshape(2, cell.gates, units)
    if isinstance(cell, Gru):
        bias = input_bias + recurrent_bias * np.array([[1], [1], [0]])
        return RecurrentLayer(cell, weights, recurrent, bias.ravel(), recurrent_bias[2:])
    bias = (input_bias + recurrent_bias).ravel()
    if isinstance(cell, Rnn):
        return RecurrentLayer(cell, weights, recurrent, bias)
    peepholes = node.optional_constant(7, "peepholes")
    vectors = np.zeros(3 * units, FLOAT) if peepholes is None else peepholes[direction]
    is_coupled = node.flag("input_forget")
    if is_coupled and cell.gate != SIGMOID:
        raise GraphError("input_forget is supported only with Sigmoid gates")

    def ordered(array: Array, order: Sequence[int]) -> Array:
        gates = array.reshape(len(order), units, -1)[list(order)]
        if is_coupled:
            # The forget gate is one minus the input gate, and 1 - sigmoid(x) = sigmoid(-x).
            gates[1] = -gates[0]
        return gates.reshape(array.shape)

    matrices = (ordered(array, _LSTM_GATES) for array in (weights, recurrent))
    vectors = ordered(vectors, _LSTM_PEEPHOLES).reshape(3, units)
    return RecurrentLayer(cell, next(matrices), next(matrices), ordered(bias, _LSTM_GATES), vectors)
