import math

import numpy as np
import pytest
from sketches import Sketch, kinds, optimized, square_window

from picoinfer.converters.passes.fold_constants import LARGEST_GROWTH
from picoinfer.graph import Quantization, Tensor
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU, RELU6, Clamp
from picoinfer.graph.ops.conversion import Cast, Convert
from picoinfer.graph.ops.movement import Broadcast, Concat, Pad, PadMode, Slice
from picoinfer.graph.ops.pooling import AveragePool, MaxPool
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.graph.ops.reshape import Reshape
from picoinfer.graph.ops.unary import Clip

BORDER = ((0, 0), (1, 2), (0, 1), (0, 0))
both_types = pytest.mark.parametrize("dtype", [np.float32, np.int8])


def test_constants_are_computed_once():
    sketch = Sketch()
    half = Tensor.constant("half", np.array([1.5, 2.5], np.float16))
    offset = sketch.unary("EXP", sketch.add(Cast(np.dtype(np.float32)), half))
    graph = optimized(sketch.finish(sketch.binary("ADD", sketch.input(2), offset)))
    assert kinds(graph) == {"Binary": 1}


def test_a_huge_broadcast_does_not_enter_the_file():
    sketch = Sketch()
    filled = sketch.add(Broadcast((2 * LARGEST_GROWTH,)), sketch.constant(1))
    graph = optimized(sketch.finish(sketch.add(Concat(0), sketch.input(2), filled)))
    assert kinds(graph) == {"Broadcast": 1, "Concat": 1}


@both_types
def test_nodes_that_change_nothing_go(dtype):
    sketch = Sketch(dtype)
    x = sketch.add(Pad(((0, 0),) * 3), sketch.input(1, 4, 3))
    x = sketch.add(Slice.along(x.shape, 1, range(4)), sketch.transpose(x, 0, 1, 2))
    x = sketch.add(Concat(0), sketch.transpose(x, 1, 0, 2))
    x = sketch.add(Clip(NO_CLAMP), sketch.reshape(sketch.reshape(x, 12), 1, 4, 3))
    assert len(optimized(sketch.finish(sketch.unary("TANH", x))).nodes) == 1


def test_a_reshape_that_lends_a_new_grid_stays_in_force():
    sketch = Sketch(np.uint8)
    x = sketch.unary("TANH", sketch.input(6))

    regridded = sketch.add(Reshape((6,)), x, quantization=Quantization.of(0.5, 3))
    optimized(sketch.finish(sketch.dequantize(regridded), sketch.add(Cast(np.dtype("i4")), x)))


@both_types
def test_padding_joins_every_window_that_reads_it(dtype):
    sketch = Sketch(dtype)
    padded = sketch.add(Pad(BORDER), sketch.add(Pad(BORDER), sketch.input(1, 5, 6, 4)))
    source = sketch.finish(sketch.conv(padded, 4, 3, margin=1), sketch.conv(padded, 8, groups=4))
    assert kinds(optimized(source)) == {"Conv": 1, "DepthwiseConv": 1}


def test_padding_joins_a_one_dimensional_convolution():
    sketch = Sketch()
    padded = sketch.add(Pad(((0, 0), (0, 0), (2, 0))), sketch.input(1, 3, 8))
    source = sketch.finish(sketch.nchw_conv(sketch.reshape(padded, 1, 3, 10, 1)))
    assert "Pad" not in kinds(optimized(source))


@both_types
@pytest.mark.parametrize(
    "pad", [Pad(BORDER, value=0.5), Pad(BORDER, PadMode.EDGE), Pad(((0, 0),) * 3 + ((0, 1),))]
)
def test_other_padding_stays(dtype, pad):
    sketch = Sketch(dtype)
    source = sketch.finish(sketch.conv(sketch.add(pad, sketch.input(1, 5, 6, 4)), 4, 3))
    assert kinds(optimized(source))["Pad"] == 1


@both_types
@pytest.mark.parametrize(
    ("pool", "clamp", "value", "pads_left"),
    [
        (MaxPool, NO_CLAMP, -math.inf, 0),
        (MaxPool, RELU, 0, 0),
        (MaxPool, NO_CLAMP, 0, 1),
        (AveragePool, RELU, -1, 1),
    ],
)
def test_padding_joins_a_pool_only_where_it_never_counts(dtype, pool, clamp, value, pads_left):
    sketch = Sketch(dtype)
    padded = sketch.add(
        Pad(BORDER, value=value), sketch.conv(sketch.input(1, 5, 6, 4), clamp=clamp)
    )
    source = sketch.finish(sketch.add(pool(square_window(3, 2)), padded))
    assert kinds(optimized(source))["Pad"] == pads_left


@pytest.mark.parametrize(
    ("dtype", "left"), [(np.float32, {"DepthwiseConv"}), (np.int8, {"Pad", "AveragePool"})]
)
def test_an_average_that_counts_zeros_becomes_a_convolution_unless_bits_change(dtype, left):
    sketch = Sketch(dtype)
    padded = sketch.add(Pad(BORDER), sketch.input(1, 5, 6, 4))
    source = sketch.finish(sketch.add(AveragePool(square_window(3, 2)), padded))
    assert kinds(optimized(source)).keys() == left


@both_types
def test_clips_join_the_clamp_before_them(dtype):
    sketch = Sketch(dtype)
    x = sketch.reshape(sketch.conv(sketch.input(1, 3, 3, 4), clamp=RELU6), 9, 4)
    x = sketch.add(Clip(Clamp(0.25, 9)), sketch.add(Clip(Clamp(-1, 0.5)), x))
    graph = optimized(sketch.finish(x))
    assert kinds(graph) == {"Conv": 1}
    assert graph.nodes[0].op.clamp == Clamp(0.25, 0.5)


def test_a_clip_stays_if_it_rescales_or_its_input_is_shared():
    sketch = Sketch(np.int8)
    first, second = (sketch.conv(sketch.input(1, 3, 3, 4)) for _ in range(2))
    rescaled = sketch.add(Clip(RELU), first, quantization=Quantization.of(0.01, -128))
    source = sketch.finish(rescaled, sketch.add(Clip(RELU), second), second)
    assert kinds(optimized(source))["Clip"] == 2


@pytest.mark.parametrize("groups", [1, 4])
def test_batch_norm_joins_the_convolution(groups):
    sketch = Sketch()
    x = sketch.nchw_conv(sketch.input(1, 4, 5, 5), 8, 3, groups=groups)
    for function in ("SUB", "DIV", "MUL", "ADD"):
        x = sketch.binary(function, x, sketch.constant(8, 1, 1))
    graph = optimized(sketch.finish(sketch.add(Clip(RELU), x)))
    assert kinds(graph).keys() <= {"Transpose", "Conv", "DepthwiseConv"}


@pytest.mark.parametrize(("shape", "clamp"), [((4, 1), NO_CLAMP), ((4,), RELU)])
def test_scaling_stays_if_it_varies_by_pixel_or_follows_a_clamp(shape, clamp):
    sketch = Sketch()
    x = sketch.conv(sketch.input(1, 4, 4, 4), clamp=clamp)
    source = sketch.finish(sketch.binary("MUL", x, sketch.constant(*shape)))
    assert kinds(optimized(source))["Binary"] == 1


@both_types
@pytest.mark.parametrize(
    ("shape", "axes", "kind"),
    [
        ((1, 5, 3, 4), (1, 2), "GlobalMean"),
        ((1, 7, 4), (1,), "GlobalMean"),
        ((1, 5, 3, 4), (2,), "Reduce"),
    ],
)
def test_a_mean_over_all_pixels_is_global(dtype, shape, axes, kind):
    sketch = Sketch(dtype)
    op = Reduce(ReduceFunction.MEAN, axes)
    source = sketch.finish(sketch.add(op, sketch.input(*shape), quantization=sketch.grid()))
    assert kinds(optimized(source)) == {kind: 1}


@both_types
def test_a_batch_is_split_and_joined_once(dtype):
    sketch = Sketch(dtype)
    source = sketch.finish(sketch.conv(sketch.conv(sketch.input(3, 6, 6, 2), 4, 3), 4, 3))
    assert kinds(optimized(source)) == {"Slice": 3, "Conv": 6, "Concat": 1}


@both_types
def test_a_pointwise_convolution_takes_a_batch_as_rows(dtype):
    sketch = Sketch(dtype)
    assert kinds(optimized(sketch.finish(sketch.conv(sketch.input(3, 2, 2, 2))))) == {"Conv": 1}


@both_types
def test_groups_become_separate_convolutions(dtype):
    sketch = Sketch(dtype)
    source = sketch.finish(sketch.conv(sketch.input(1, 4, 4, 6), 9, 3, groups=3))
    assert kinds(optimized(source)) == {"Slice": 3, "Conv": 3, "Concat": 1}


def test_uint8_is_left_only_at_the_edges():
    sketch = Sketch(np.uint8)
    x = sketch.conv(sketch.input(1, 4, 4, 3))
    graph = optimized(sketch.finish(sketch.binary("ADD", x, sketch.conv(x))))
    assert kinds(graph) == {"Convert": 2, "Conv": 2, "Binary": 1}
    for node in graph.nodes[1:-1]:
        assert all(tensor.dtype != np.uint8 for tensor in (*node.inputs, *node.outputs))


def test_requantizing_uint8_edges_need_no_more_conversions():
    sketch = Sketch(np.int8)
    sketch.inputs.append(Tensor("image", (1, 8, 8, 4), np.dtype("u1"), Quantization.of(0.01, 99)))
    x = sketch.add(Convert(), *sketch.inputs, quantization=sketch.grid(), dtype=sketch.dtype)
    grid = Quantization.of(0.03, 120)
    y = sketch.add(Convert(), sketch.conv(x), quantization=grid, dtype=np.dtype("u1"))
    assert kinds(optimized(sketch.finish(y))) == {"Convert": 2, "Conv": 1}


def test_an_operator_without_an_integer_kernel_runs_in_float_and_says_so():
    sketch = Sketch(np.int8)
    graph = optimized(sketch.finish(sketch.binary("ATAN2", sketch.input(9), sketch.input(9))))
    assert kinds(graph) == {"Convert": 3, "Binary": 1}
    assert graph.notes == ("These have no integer kernel and run in float: Binary 'binary_0'.",)


def test_a_concatenation_of_different_grids_stays_integer():
    sketch = Sketch(np.int8)
    source = sketch.finish(sketch.add(Concat(0), sketch.input(40), sketch.input(50)))
    graph = optimized(source, steps=1)
    assert all(node.output.dtype == np.int8 for node in graph.nodes)
    assert not graph.notes
