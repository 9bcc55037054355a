import math

import numpy as np
import pytest
from sketches import Sketch, kinds, optimized

from picoinfer.graph.ops.clamp import RELU6, Clamp
from picoinfer.graph.ops.normalization import Norm, NormKind
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.graph.ops.unary import Clip, Unary, UnaryFunction


class Formula(Sketch):
    def plus(self, left, right):
        return self.binary("ADD", left, right)

    def times(self, left, right):
        return self.binary("MUL", left, right)

    def over(self, left, right):
        return self.binary("DIV", left, right)

    def mean(self, x, axes):
        return self.add(Reduce(ReduceFunction.MEAN, axes, keep_dims=True), x)


def torch_gelu(f, x):
    return f.times(f.times(x, f.plus(f.unary("ERF", f.over(x, math.sqrt(2))), 1)), 0.5)


def keras_gelu(f, x):
    return f.times(f.times(0.5, x), f.plus(1, f.unary("ERF", f.times(x, 0.70711))))


def tanh_gelu(f, x):
    cubic = f.plus(x, f.times(0.044715, f.binary("POW", x, 3)))
    return f.times(x, f.times(0.5, f.plus(1, f.unary("TANH", f.times(0.7978846, cubic)))))


def paddle_hard_swish(f, x):
    return f.over(f.times(x, f.add(Clip(RELU6), f.plus(x, 3))), 6)


def torch_hard_swish(f, x):
    return f.times(x, f.add(Unary(UnaryFunction.HARD_SIGMOID, 1 / 6, 0.5), x))


def hard_sigmoid(f, x):
    return f.over(f.add(Clip(RELU6), f.plus(x, 3)), 6)


def swish(f, x):
    return f.times(f.unary("SIGMOID", x), x)


@pytest.mark.parametrize(
    ("spelling", "function"),
    [
        (torch_gelu, "GELU"),
        (keras_gelu, "GELU"),
        (tanh_gelu, "GELU_TANH"),
        (paddle_hard_swish, "HARD_SWISH"),
        (torch_hard_swish, "HARD_SWISH"),
        (hard_sigmoid, "HARD_SIGMOID"),
        (swish, "SWISH"),
    ],
)
def test_a_spelled_out_activation_becomes_one_node(spelling, function):
    f = Formula()
    graph = optimized(f.finish(spelling(f, f.times(f.input(4, 50), 7))))
    assert [node.op.function.name for node in graph.nodes] == ["MUL", function]


@pytest.mark.parametrize(
    "lookalike",
    [
        lambda f, x: f.over(f.times(x, f.add(Clip(RELU6), f.plus(x, 3))), 6.01),
        lambda f, x: f.times(f.unary("SIGMOID", x), f.add(Clip(Clamp(high=500)), x)),
        lambda f, x: f.times(f.unary("SIGMOID", x), f.input(4, 50)),
    ],
)
def test_what_only_resembles_an_activation_is_left(lookalike):
    f = Formula()
    source = f.finish(lookalike(f, f.times(f.input(4, 50), 1000)))
    assert kinds(optimized(source))["Unary"] == kinds(source)["Unary"]


def torch_layer_norm(f, x, axes):
    centred = f.binary("SUB", x, f.mean(x, axes))
    variance = f.mean(f.binary("POW", centred, 2), axes)
    return f.over(centred, f.unary("SQRT", f.plus(variance, 1e-3)))


def layer_norm_that_centres_twice(f, x, axes):
    first, second = (f.binary("SUB", x, f.mean(x, axes)) for _ in range(2))
    variance = f.mean(f.times(first, first), axes)
    return f.times(f.unary("RSQRT", f.plus(1e-3, variance)), second)


def keras_layer_norm(f, x, axes):
    mean = f.mean(x, axes)
    variance = f.mean(f.binary("SQUARED_DIFFERENCE", x, mean), axes)
    factor = f.times(f.unary("RSQRT", f.plus(variance, 1e-3)), f.constant(8))
    return f.plus(f.times(x, factor), f.binary("SUB", f.constant(8), f.times(mean, factor)))


def llama_rms_norm(f, x, axes):
    squares = f.mean(f.binary("POW", x, 2), axes)
    return f.times(x, f.over(1, f.unary("SQRT", f.plus(squares, 1e-3))))


@pytest.mark.parametrize("axes", [(2,), (1, 2)])
@pytest.mark.parametrize(
    ("spelling", "kind"),
    [
        (torch_layer_norm, NormKind.LAYER),
        (layer_norm_that_centres_twice, NormKind.LAYER),
        (keras_layer_norm, NormKind.LAYER),
        (llama_rms_norm, NormKind.RMS),
    ],
)
def test_a_spelled_out_norm_becomes_one_node_with_its_gain_and_bias(spelling, kind, axes):
    f = Formula()
    normal = spelling(f, f.input(2, 3, 8), axes)
    (node,) = optimized(f.finish(f.plus(f.times(f.constant(8), normal), f.constant(8)))).nodes
    assert node.op == Norm(kind, axes[0], float(np.float32(1e-3)))


def test_a_norm_over_a_middle_axis_is_left():
    f = Formula()
    assert "Norm" not in kinds(optimized(f.finish(torch_layer_norm(f, f.input(2, 3, 8), (1,)))))
