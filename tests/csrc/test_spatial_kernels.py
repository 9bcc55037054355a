import numpy as np
import pytest
from edge_filters import edge_filter_graph
from graphs import (
    assert_matches_reference,
    compiled,
    image,
    random_array,
    random_filter_graph,
    random_grid,
    random_window,
)

from picoinfer.graph import Builder, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.platforms.targets import all_targets
from picoinfer.runtime import Model

DTYPES = [np.int8, np.int16, np.float32]


@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize(("dtype", "cases"), [(np.int8, 200), (np.int16, 60), (np.float32, 100)])
def test_convolutions_match_the_reference(dtype, cases, depthwise):
    for seed in range(cases):
        rng = np.random.default_rng(seed)
        assert_matches_reference(random_filter_graph(rng, dtype, depthwise=depthwise), rng)


def test_filters_match_the_reference_at_every_edge():
    for seed in range(400):
        assert_matches_reference(edge_filter_graph(seed), np.random.default_rng(seed))


def test_threads_change_no_bit_of_a_float_filter():
    for seed in range(2, 200, 4):
        for graph in map(edge_filter_graph, (seed, seed + 1)):
            data = compiled(graph)
            frame = random_array(graph.inputs[0], np.random.default_rng(seed))
            assert len({Model(data, threads).run(frame)[0].tobytes() for threads in (1, 2, 5)}) == 1


@pytest.mark.parametrize("target", [name for name in all_targets() if name != "cpu"])
def test_the_host_reads_every_target_s_layout(target):
    for seed in range(36):
        rng = np.random.default_rng(seed)
        graph = random_filter_graph(rng, [np.int8, *DTYPES][seed % 4], depthwise=seed % 3 == 0)
        assert_matches_reference(graph, rng, target)


@pytest.mark.parametrize("kind", [MaxPool, AveragePool])
@pytest.mark.parametrize("dtype", DTYPES)
def test_pools_match_the_reference(kind, dtype):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        source = image(rng, (1, *rng.integers(5, 12, 2), rng.integers(1, 70)), dtype)
        whole = Window(Slide(source.shape[1]), Slide(source.shape[2]))
        builder = Builder()
        op = kind(random_window(rng, source) if seed % 3 else whole, [NO_CLAMP, RELU][seed % 2])
        output = builder.add(op, source)
        assert_matches_reference(builder.graph([source], [output]), rng)


@pytest.mark.parametrize("dtype", DTYPES)
def test_global_means_match_the_reference(dtype):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        source = image(rng, (1, *rng.integers(1, 12, 2), rng.integers(1, 200)), dtype)
        builder = Builder()
        output = builder.add(GlobalMean(), source, quantization=random_grid(rng, dtype))
        assert_matches_reference(builder.graph([source], [output]), rng)


def test_additions_match_the_reference_for_every_pair_of_values():
    values = np.arange(-128, 128, dtype=np.int8)
    pairs = [np.resize(side, (1, 3, 7, 3121)) for side in np.meshgrid(values, values)]
    for seed in range(25):
        rng = np.random.default_rng(seed)
        inputs = [Tensor(name, pairs[0].shape, values.dtype, random_grid(rng)) for name in "ab"]
        builder = Builder()
        op = Binary(BinaryFunction.ADD, [NO_CLAMP, RELU][seed % 2])
        output = builder.add(op, *inputs, quantization=random_grid(rng))
        assert_matches_reference(builder.graph(inputs, [output]), rng, inputs=pairs)
