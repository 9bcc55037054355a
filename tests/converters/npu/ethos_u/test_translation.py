"""The .tflite that Vela gets must give our bits in TFLite Micro."""

from dataclasses import replace

import numpy as np
import pytest
from graphs import add_filter, assert_same, image, random_array, random_filter_graph, random_grid
from networks import random_network
from peers import LiteRT, TFLiteMicro
from primitive_cases import MAKERS

from picoinfer.converters.npu.ethos_u.translation import NoEquivalentError, operators_of, translate
from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.clamp import Clamp
from picoinfer.graph.ops.conversion import Convert
from picoinfer.graph.ops.movement import Concat
from picoinfer.graph.ops.normalization import Softmax
from picoinfer.graph.ops.pooling import AveragePool, MaxPool
from picoinfer.graph.ops.reduction import ArgReduce, Reduce, ReduceFunction
from picoinfer.graph.ops.unary import Clip, Unary, UnaryFunction
from picoinfer.graph.ops.window import Slide, Window

F = UnaryFunction
NOT_IN_MICRO = {"EXP", "GELU", "LOG"}  # on int8
PROBABILITIES = Quantization.of(1 / 256, -128)
SAME_3X3 = Slide(3, before=1, after=1)
# PyTorch pads before the image, where TFLite's SAME pads after it.
PYTORCH_3X3 = Slide(3, stride=2, before=1, after=1)


@pytest.fixture(autouse=True)
def small_arena(monkeypatch):
    monkeypatch.setattr("peers.ARENA_BYTES", 1 << 20)


def kinds_of(graph):
    return [operator.kind for node in graph.nodes for operator in operators_of(node)]


def assert_exact(graph, inputs):
    content = translate(graph.nodes, graph.inputs, graph.outputs).content
    peer = LiteRT if NOT_IN_MICRO.intersection(kinds_of(graph)) else TFLiteMicro
    assert_same(peer(content).run(*inputs), Reference(graph).run(*inputs))


def assert_exact_on_noise(graph, rng):
    assert_exact(graph, [random_array(tensor, rng) for tensor in graph.inputs])


def one_node(rng, op, count=1, shape=(1, 12, 10, 16), **output):
    source, builder = image(rng, shape), Builder()
    result = builder.add(op, *[source] * count, **output)
    return builder.graph([source], [result])


@pytest.mark.parametrize(
    "maker",
    [
        *("unary", "unary_int16", "clip", "change_sign", "binary_bool", "binary_quantized"),
        *("select", "transpose", "slice_", "broadcast", "concat", "pad", "reduce", "softmax"),
        *("matmul", "resize"),
    ],
)
def test_a_primitive_is_exact_or_has_no_equivalent(maker):
    exact = 0
    for seed in range(100):
        graph, inputs = MAKERS[maker](np.random.default_rng(seed))
        try:
            assert_exact(graph, inputs)
            exact += 1
        except NoEquivalentError:
            pass
    assert exact >= 5


@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_convolutions_are_exact_with_any_padding(dtype, depthwise):
    rng = np.random.default_rng(0)
    for _ in range(40):
        graph = random_filter_graph(rng, dtype, depthwise=depthwise)
        # TFLite Micro ignores the zero point of weights; test_vela.py covers that.
        if not any(graph.nodes[0].inputs[1].grid.zero_points):
            assert_exact_on_noise(graph, rng)


def test_zero_points_leave_weights_that_fit_without_them():
    rng = np.random.default_rng(0)
    source, builder = image(rng, (1, 6, 6, 8)), Builder()
    result = add_filter(builder, rng, source, 8, Window(), gain=2, weight_zero=30)
    assert_exact_on_noise(builder.graph([source], [result]), rng)


def test_networks_are_exact():
    exact = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        graph = random_network(rng)
        graph = replace(graph, outputs=graph.outputs[:1]).pruned()
        try:
            assert_exact_on_noise(graph, rng)
            exact += 1
        except NoEquivalentError:
            pass
    assert exact >= 20


@pytest.mark.parametrize(
    ("op", "grid"),
    [
        (Unary(F.SIGMOID), PROBABILITIES),
        (Unary(F.TANH), Quantization.of(1 / 128)),
        *(
            (Unary(f), None)
            for f in (F.ABS, F.NEG, F.HARD_SWISH, F.ELU, F.GELU, F.GELU_TANH, F.EXP)
        ),
        (Unary(F.LEAKY_RELU, alpha=0.1), None),
        (Clip(Clamp(-0.5, 1.5)), None),
        (Convert(), None),
        (Softmax(axis=1), PROBABILITIES),
        (Reduce(ReduceFunction.SUM, (2,)), None),
        (Reduce(ReduceFunction.MEAN, (1,), keep_dims=True), None),
    ],
    ids=str,
)
def test_operators_are_exact_between_any_grids(op, grid):
    rng = np.random.default_rng(0)
    for _ in range(10):
        assert_exact_on_noise(one_node(rng, op, quantization=grid or random_grid(rng)), rng)


@pytest.mark.parametrize("function", [F.RSQRT, F.LOG])
def test_functions_of_positive_numbers_are_exact(function):
    source = Tensor("x", (256,), np.dtype(np.int8), Quantization.of(0.03, -128))
    builder = Builder()
    result = builder.add(Unary(function), source, quantization=Quantization.of(0.025, 10))
    assert_exact(builder.graph([source], [result]), [np.arange(-128, 128, dtype=np.int8)])


@pytest.mark.parametrize(
    ("op", "count", "kinds"),
    [
        (MaxPool(Window(PYTORCH_3X3, PYTORCH_3X3)), 1, ["PADV2", "MAX_POOL_2D"]),
        (AveragePool(Window(SAME_3X3, SAME_3X3)), 1, ["AVERAGE_POOL_2D"]),
        (MaxPool(Window(Slide(2)), Clamp(0.3, 1.1)), 1, ["MAX_POOL_2D", "MAXIMUM", "MINIMUM"]),
        (Concat(3), 12, ["CONCATENATION"] * 2),
        (ArgReduce(3, keep_dims=True, dtype=np.dtype(np.int32)), 1, ["ARG_MAX", "RESHAPE"]),
    ],
)
def test_what_one_tflite_operator_cannot_say_takes_several(op, count, kinds):
    rng = np.random.default_rng(1)
    graph = one_node(rng, op, count)
    assert kinds_of(graph) == kinds
    assert_exact_on_noise(graph, rng)


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        (AveragePool(Window(PYTORCH_3X3, PYTORCH_3X3)), "leave this padding out"),
        (Unary(F.SIGMOID), "output scale of 1/256 and a zero point of -128"),
        (Unary(F.SWISH), "no such int8 swish"),
    ],
)
def test_a_node_with_no_exact_equivalent_is_refused_with_the_reason(op, reason):
    with pytest.raises(NoEquivalentError, match=reason):
        kinds_of(one_node(np.random.default_rng(0), op))
