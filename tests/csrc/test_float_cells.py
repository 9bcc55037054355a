import numpy as np
import pytest
from graphs import assert_matches_reference, compiled, random_array

from picoinfer.converters.budget import SMALLEST
from picoinfer.converters.importers.recurrent_layer import RecurrentLayer
from picoinfer.graph import Builder, Tensor
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU6, Clamp
from picoinfer.graph.ops.recurrent import SIGMOID, TANH, Activation, Curve, Gru, Lstm, Rnn
from picoinfer.runtime import Model

FLOAT = np.dtype(np.float32)
HARD_SIGMOID = Activation(Curve.LINEAR, 0.2, 0.5, Clamp(0.0, 1.0))


def random_cell(kind, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    own = {
        Rnn: {},
        Gru: {"reset_after": pick(False, True)},
        Lstm: {"output": pick(TANH, SIGMOID), "cell_clamp": pick(NO_CLAMP, Clamp(-0.7, 0.7))},
    }
    gate, candidate = pick(SIGMOID, HARD_SIGMOID), pick(TANH, Activation(Curve.LINEAR, clamp=RELU6))
    return kind(pick(False, True), pick(NO_CLAMP, Clamp(-1.0, 1.0)), gate, candidate, **own[kind])


def layer_graph(cell, rng, steps, batch, units):
    width = cell.gates * units
    shapes = [(width, 5), (width, units), (width,), (cell.vectors, units)]
    layer = RecurrentLayer(cell, *(rng.standard_normal(shape) / units**0.5 for shape in shapes))
    sequence = Tensor("sequence", (steps, batch, 5), FLOAT)
    states = [Tensor(f"state{index}", (batch, units), FLOAT) for index in range(cell.states)]
    builder = Builder()
    return builder.graph([sequence, *states], layer.build(builder, sequence, states, name="cell"))


@pytest.mark.parametrize("kind", [Rnn, Gru, Lstm])
@pytest.mark.parametrize("seed", range(12))
def test_cells_match_the_reference(kind, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, [7, 4, 22]).tolist()
    assert_matches_reference(layer_graph(random_cell(kind, rng), rng, *sizes), rng)


@pytest.mark.parametrize("cell", [Rnn(), Gru(), Lstm(), Lstm(reverse=True)])
def test_the_smallest_budget_gives_the_same_bits(cell):
    rng = np.random.default_rng(0)
    graph = layer_graph(cell, rng, steps=40, batch=2, units=16)
    inputs = [random_array(tensor, rng) for tensor in graph.inputs]
    plain, small = Model(compiled(graph)), Model(compiled(graph, ram=SMALLEST))
    for first, second in zip(plain.run(*inputs), small.run(*inputs), strict=True):
        np.testing.assert_array_equal(first, second)
    assert cell.reverse or small.describe().ram_bytes < plain.describe().ram_bytes
