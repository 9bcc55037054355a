"""The limits of the Helium kernels' own arithmetic, on an emulated Cortex-M55."""

import numpy as np
import pytest
from firmware import assert_firmware_matches_reference, emulate_many
from graphs import add_filter, assert_same, compiled, image, random_grid
from narrow_graphs import random_narrow_graph

from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.convolution import DepthwiseConv
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean
from picoinfer.graph.ops.window import Slide, Window

TARGET = "cortex-m55"


def kernels_that_match(cases):
    """Runs (graph, input) pairs, and gives the kernel of each."""
    jobs = [(compiled(graph, TARGET), [values]) for graph, values in cases]
    results = emulate_many(jobs, "mps3-an547")
    for (graph, values), result in zip(cases, results, strict=True):
        assert_same(result.outputs, Reference(graph).run(values))
    return [result.layers[0].kernel for result in results]


def constant_depthwise(rows, columns, value, weight_zero):
    """Each channel has one weight, and a bias that leaves the sum's last bits in the output."""
    source = Tensor("x", (1, rows, columns + 1, 256), np.dtype(np.int8), Quantization.of(1.0))
    levels = np.arange(-128, 128)
    weights = np.broadcast_to(levels.astype(np.int8), (1, rows, columns, 256))
    bias = levels // 2 - rows * columns * value * (levels - weight_zero)
    builder = Builder()
    output = builder.add(
        DepthwiseConv(Window(Slide(rows), Slide(columns))),
        source,
        Tensor.constant("w", weights.copy(), Quantization.of(1.0, weight_zero)),
        Tensor.constant("b", bias.astype(np.int32)),
        quantization=Quantization.of(1.0),
    )
    return builder.graph([source], [output]), np.full(source.shape, value, np.int8)


@pytest.mark.parametrize(
    ("rows", "columns", "kernel"),
    [(3, 3, "helium"), (7, 7, "helium"), (8, 16, "helium"), (3, 43, "portable")],
)
def test_depthwise_sums_in_16_bits_are_exact_at_their_extremes(rows, columns, kernel):
    cases = [
        constant_depthwise(rows, columns, value, weight_zero)
        for value in (-128, -1, 1, 127)
        for weight_zero in (0, -128, 127)
    ]
    assert all(name.endswith(kernel) for name in kernels_that_match(cases))


def test_the_unrolled_depth_loop_is_entered_at_every_step():
    rng = np.random.default_rng(0)
    graphs = []
    for groups in range(1, 20):
        builder, source = Builder(), image(rng, (1, 1, 3, 16 * groups - groups % 3))
        graphs.append(builder.graph([source], [add_filter(builder, rng, source, 9, Window())]))
    assert_firmware_matches_reference(graphs, rng, TARGET)


def test_large_averages_round_as_the_reference_does():
    rng = np.random.default_rng(0)
    cases = []
    for side in (2, 17, 62, 64):
        source = image(rng, (1, side, side + 1, 6))
        values = np.resize(np.array([-128, 126, -1, 0, -127, 100], np.int8), source.shape)
        values[:, ::2] += 1
        for op, grid in [
            (AveragePool(Window(Slide(side), Slide(side))), source.quantization),
            (GlobalMean(), random_grid(rng)),
        ]:
            builder = Builder()
            output = builder.add(op, source, quantization=grid)
            cases.append((builder.graph([source], [output]), values))
    assert all(name.endswith("helium") for name in kernels_that_match(cases))


@pytest.mark.parametrize("bits", [4, 2])
def test_sub_byte_weights_match_the_reference(bits):
    rng = np.random.default_rng(bits)
    graphs = [random_narrow_graph(rng, bits) for _ in range(40)]
    kernels = assert_firmware_matches_reference(graphs, rng, TARGET)
    assert all(name.endswith("helium") for name in kernels)
