import numpy as np
import pytest
from graphs import add_filter, assert_matches_reference, compiled, image
from narrow_graphs import narrowed, random_narrow_graph

from picoinfer.graph import Builder, Node, Quantization, Tensor
from picoinfer.graph.ops.window import Window
from picoinfer.runtime import Model

DEPTH, CHANNELS = 256, 16
HEADER_BYTES = 12


def wide_layer(rng):
    builder = Builder()
    source = image(rng, (1, 3, 3, DEPTH))
    return builder.graph([source], [add_filter(builder, rng, source, CHANNELS, Window())])


def with_weights(graph, values, zero_point=0):
    (node,) = graph.nodes
    weights = Tensor.constant("w", values.astype(np.int8), Quantization.of(0.01, zero_point))
    changed = Node(node.op, (node.inputs[0], weights, node.inputs[2]), node.outputs, node.name)
    return graph.rewritten(lambda _: [changed])


def weight_bytes(graph):
    return Model(compiled(graph)).describe().weight_bytes


@pytest.mark.parametrize("target", ["cpu", "cortex-m0", "cortex-m4", "cortex-m55", "rv32"])
@pytest.mark.parametrize("bits", [4, 2])
def test_packed_weights_give_the_reference_bits(bits, target):
    rng = np.random.default_rng(bits)
    for _ in range(60 if target == "cpu" else 15):
        assert_matches_reference(random_narrow_graph(rng, bits), rng, target)


@pytest.mark.parametrize("stepped", [False, True])
@pytest.mark.parametrize("bits", [4, 2])
def test_weights_on_a_narrow_grid_take_their_bits_in_the_file(bits, stepped):
    rng = np.random.default_rng(1)
    graph = narrowed(wide_layer(rng), rng, bits, stepped=stepped)
    least = CHANNELS * (DEPTH * bits // 8 + HEADER_BYTES + 1)
    assert least <= weight_bytes(graph) < least + 64


def test_a_narrow_grid_around_a_zero_point_is_packed():
    rng = np.random.default_rng(2)
    graph = with_weights(wide_layer(rng), rng.integers(0, 16, (CHANNELS, 1, 1, DEPTH)), 8)
    assert weight_bytes(graph) < 0.6 * CHANNELS * DEPTH
    assert_matches_reference(graph, rng)


def test_one_weight_off_the_grid_keeps_the_layer_at_eight_bits():
    rng = np.random.default_rng(3)
    values = rng.integers(-8, 8, (CHANNELS, 1, 1, DEPTH))
    values[-1, 0, 0, -1] = 8
    graph = with_weights(wide_layer(rng), values)
    assert weight_bytes(graph) > CHANNELS * DEPTH
    assert_matches_reference(graph, rng)
