import sys
from dataclasses import replace

import numpy as np
import pytest
from sketches import Sketch, assert_same_results, kinds, random_graph

from picoinfer.converters.passes import optimize
from picoinfer.graph import State, Tensor
from picoinfer.graph.ops.clamp import RELU
from picoinfer.graph.ops.conversion import Convert
from picoinfer.graph.ops.convolution import Filter
from picoinfer.graph.ops.movement import Pad
from picoinfer.graph.ops.pooling import GlobalMean, Pool
from picoinfer.graph.ops.primitive import has_integer_kernel
from picoinfer.graph.ops.unary import Clip

SEEDS = range(250)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8])
def test_random_graphs_keep_their_results_and_suit_the_kernels(dtype):
    for seed in SEEDS:
        source = random_graph(seed, dtype)
        graph = optimize(source)
        assert_same_results(source, graph, runs=1)
        written = [tensor for node in graph.nodes for tensor in node.outputs]
        assert len(written) == len(set(written))
        for node in graph.nodes:
            assert has_integer_kernel(node)
            if isinstance(node.op, Filter | Pool | GlobalMean):
                assert node.inputs[0].shape[0] == 1
                assert getattr(node.op, "groups", 1) == 1
            if node.output.dtype == np.uint8 and node.output not in graph.outputs:
                assert isinstance(node.op, Convert) or not kinds(replace(graph, nodes=(node,)))


def test_optimizing_is_repeatable():
    def listing(graph):
        return [(node.op, node.name, [each.name for each in node.inputs]) for node in graph.nodes]

    for seed in range(20):
        first, second = (optimize(random_graph(seed, np.int8)) for _ in range(2))
        assert listing(first) == listing(second)


def test_states_survive():
    sketch = Sketch()
    x = sketch.input(1, 4, 3, 2)
    current = Tensor("state", x.shape, x.dtype)
    following = sketch.add(Clip(RELU), sketch.nchw_conv(sketch.binary("ADD", x, current)))
    state = State(current, following, np.ones(x.shape, np.float32))
    source = replace(sketch.finish(sketch.unary("TANH", following)), states=(state,))
    graph = optimize(source)
    assert graph.states == source.states
    assert_same_results(source, graph, runs=4)


def test_outputs_may_be_inputs_constants_or_each_other():
    sketch = Sketch()
    x = sketch.input(2, 3)
    y = sketch.unary("EXP", x)
    constant = sketch.unary("NEG", sketch.constant(2))
    source = sketch.finish(x, sketch.reshape(x, 2, 3), y, sketch.reshape(y, 2, 3), y, constant)
    assert_same_results(source, optimize(source))


def test_untouched_weights_are_not_copied():
    sketch = Sketch(np.int8)
    padded = sketch.add(Pad(((0, 0), (1, 1), (1, 1), (0, 0))), sketch.input(1, 5, 5, 3))
    source = sketch.finish(sketch.add(Clip(RELU), sketch.conv(padded, 4, 3)))
    (node,) = optimize(source).nodes
    assert node.inputs[1].value is source.nodes[1].inputs[1].value


def test_work_grows_in_step_with_depth():
    def calls(depth):
        sketch = Sketch()
        x = sketch.input(1, 4, 3, 3)
        for _ in range(depth):
            y = sketch.nchw_conv(sketch.add(Pad(((0, 0), (0, 0), (1, 1), (1, 1))), x), 4, 3)
            y = sketch.add(Clip(RELU), sketch.binary("MUL", y, sketch.constant(4, 1, 1)))
            x = sketch.binary("ADD", x, y)
        count = 0

        def tally(*_):
            nonlocal count
            count += 1

        sys.setprofile(tally)
        try:
            optimize(sketch.finish(x))
        finally:
            sys.setprofile(None)
        return count

    assert calls(100) < 11 * calls(10)
