"""Each translation to QDQ ONNX, compiled and emulated, against the NumPy reference."""

from itertools import islice

import numpy as np
import onnx
import pytest
from graphs import add_filter, image, random_array, random_filter_graph, random_grid, random_window
from hexagon import shared_backend, steps_between
from onnx_models import session
from primitive_cases import MAKERS

from picoinfer.converters.npu import Accepted
from picoinfer.converters.npu.qnn.qdq import from_unsigned, to_unsigned
from picoinfer.converters.npu.qnn.translation import translate
from picoinfer.graph import Builder, Reference
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.conversion import Convert
from picoinfer.graph.ops.movement import Transpose
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.unary import Unary, UnaryFunction
from picoinfer.graph.ops.window import Slide, Window

WINDOW = Window(Slide(3, 2, 1, 1, 1), Slide(2, 1, 1, 0, 1))
GENERAL = (
    *("binary_quantized", "broadcast", "change_sign", "clip", "concat", "gather", "matmul"),
    *("norm", "pad", "reduce", "resize", "slice_", "softmax", "transpose"),
)
UNARY = "ABS NEG SQUARE TANH SIGMOID SWISH GELU GELU_TANH HARD_SIGMOID HARD_SWISH LEAKY_RELU ELU"


def is_accepted(graph):
    verdicts = shared_backend().survey(graph).values()
    return bool(graph.inputs) and all(isinstance(each, Accepted) for each in verdicts)


def emulated_error(graph, rng, inputs=None):
    """The emulator has faults of its own, so ONNX Runtime's CPU judges the translation first."""
    backend = shared_backend()
    inputs = inputs or [random_array(tensor, rng) for tensor in graph.inputs]
    expected = Reference(graph.rewritten(lambda node: [backend.as_compiled(node)])).run(*inputs)
    feeds = {f"i{at}": to_unsigned(np.atleast_1d(values)) for at, values in enumerate(inputs)}
    on_cpu = session(onnx.load_from_string(translate(graph))).run(None, feeds)
    on_cpu = map(from_unsigned, on_cpu, graph.outputs)
    assert max(map(steps_between, on_cpu, expected)) <= 2, graph.nodes[0].op
    (on_npu,) = backend.emulate(graph, backend.compile(graph, None), [inputs])
    return max(map(steps_between, on_npu, expected))


def assert_within_tolerance(graph, rng):
    assert emulated_error(graph, rng) <= shared_backend().tolerance


def assert_most_within_tolerance(cases, rng, count):
    """The converter's check moves the odd one out to the CPU."""
    accepted = islice((case for case in cases if is_accepted(case[0])), count)
    errors = sorted(emulated_error(graph, rng, inputs) for graph, inputs in accepted)
    assert len(errors) == count
    assert errors[-2] <= shared_backend().tolerance


def one_operator(op, rng, keeps_grid=False):
    source, builder = image(rng, (1, 9, 7, 5)), Builder()
    grid = source.grid if keeps_grid else random_grid(rng)
    return builder.graph([source], [builder.add(op, source, quantization=grid)])


@pytest.mark.parametrize("name", GENERAL)
def test_general_primitives(name):
    rng = np.random.default_rng(2)
    cases = (MAKERS[name](rng) for _ in range(400))
    assert_most_within_tolerance(cases, rng, 5)


@pytest.mark.parametrize("depthwise", [False, True])
def test_convolutions_with_awkward_windows_and_clamps(depthwise):
    rng = np.random.default_rng(3)
    cases = [(random_filter_graph(rng, depthwise=depthwise), None) for _ in range(14)]
    assert_most_within_tolerance(cases, rng, 10)


@pytest.mark.parametrize("name", UNARY.split())
def test_activations(name):
    rng = np.random.default_rng(4)
    assert_within_tolerance(one_operator(Unary(UnaryFunction[name], 0.3, 0.4), rng), rng)


@pytest.mark.parametrize("op", [MaxPool(WINDOW), AveragePool(WINDOW), GlobalMean(), Convert()])
def test_pooling_and_a_change_of_grid(op):
    rng = np.random.default_rng(5)
    assert_within_tolerance(one_operator(op, rng, isinstance(op, MaxPool | AveragePool)), rng)


@pytest.mark.parametrize("permutation", [(0, 2, 3, 1), (0, 3, 1, 2)])
def test_a_change_of_layout(permutation):
    rng = np.random.default_rng(5)
    assert emulated_error(one_operator(Transpose(permutation), rng, keeps_grid=True), rng) == 0


@pytest.mark.parametrize("depthwise", [False, True])
def test_weights_with_a_zero_point_move_by_less_than_a_step_and_only_if_they_must(depthwise):
    rng = np.random.default_rng(7)
    source, builder = image(rng, (1, 8, 8, 24)), Builder()
    window = Window(Slide(3), Slide(3 if depthwise else 1))
    output = add_filter(builder, rng, source, 24, window, depthwise=depthwise, weight_zero=20)
    (node,) = builder.nodes
    axis = 3 if depthwise else 0
    node.inputs[1].value.swapaxes(axis, 0)[:12] //= 2
    rounded = shared_backend().as_compiled(node).inputs[1]
    before, after = (
        np.moveaxis(each.grid.dequantize(each.value), axis, 0).reshape(24, -1)
        for each in (node.inputs[1], rounded)
    )
    steps = (after - before) / np.array(rounded.grid.scales)[:, None]
    assert not steps[:12].any()
    assert 0 < np.abs(steps).max() < 1
    assert np.abs(steps.sum(1)).max() <= 0.51
    assert_within_tolerance(builder.graph([source], [output]), rng)


def test_an_output_may_also_be_read_inside_the_partition():
    rng = np.random.default_rng(6)
    source, builder = image(rng, (1, 8, 8, 4)), Builder()
    first = add_filter(builder, rng, source, 4, random_window(rng, source))
    doubled = builder.add(Binary(BinaryFunction.ADD), first, first, quantization=random_grid(rng))
    assert_within_tolerance(builder.graph([source], [doubled, first]), rng)
