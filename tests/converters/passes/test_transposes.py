import numpy as np
import pytest
from sketches import Sketch, kinds, optimized

from picoinfer.converters.passes import optimize
from picoinfer.graph import Reference, Tensor
from picoinfer.graph.ops.clamp import RELU
from picoinfer.graph.ops.indexing import Gather
from picoinfer.graph.ops.matmul import MatMul
from picoinfer.graph.ops.movement import Concat, Pad, Slice
from picoinfer.graph.ops.normalization import Softmax
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.graph.ops.unary import Clip
from picoinfer.runtime.errors import ConversionError


def residual(sketch, x):
    return sketch.add(Clip(RELU), sketch.binary("ADD", x, sketch.nchw_conv(x, 6, 3, margin=1)))


def branches(sketch, x):
    half = sketch.add(Slice.along(x.shape, 1, range(3)), x)
    padded = sketch.add(Pad(((0, 0), (1, 1), (0, 0), (0, 0))), half)
    return sketch.add(Softmax(1), sketch.add(Concat(1), padded, sketch.nchw_conv(x)))


def squeeze_excite(sketch, x):
    mean = sketch.add(Reduce(ReduceFunction.MEAN, (2, 3)), x)
    gate = sketch.unary("SIGMOID", sketch.conv(sketch.reshape(mean, 1, 1, 1, 6), 6))
    return sketch.binary("MUL", sketch.reshape(gate, 1, 6, 1, 1), x)


def channel_shuffle(sketch, x):
    shuffled = sketch.transpose(sketch.reshape(x, 1, 2, 3, 5, 4), 0, 2, 1, 3, 4)
    return sketch.reshape(shuffled, *x.shape)


def even_and_odd_channels(sketch, x):
    pairs = sketch.reshape(sketch.transpose(sketch.reshape(x, 3, 2, 20), 1, 0, 2), 2, 1, 3, 5, 4)
    even, odd = (sketch.add(Gather(), pairs, Tensor.constant("i", np.array(i))) for i in (0, 1))
    return sketch.add(Concat(1), even, sketch.nchw_conv(odd))


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize(
    "block", [residual, branches, squeeze_excite, channel_shuffle, even_and_odd_channels]
)
def test_a_cnn_is_transposed_only_at_its_edges(dtype, block):
    sketch = Sketch(dtype)
    x = block(sketch, sketch.nchw_conv(sketch.input(1, 3, 5, 4), 6))
    source = sketch.finish(sketch.nchw_conv(x))
    assert kinds(optimized(source))["Transpose"] == 2

    graph = optimize(source, io_layout="nhwc")
    assert "Transpose" not in kinds(graph)
    image = sketch.constant(1, 3, 5, 4).value
    (expected,) = Reference(source).run(image)
    (actual,) = Reference(graph).run(image.transpose(0, 2, 3, 1))
    np.testing.assert_allclose(actual.transpose(0, 3, 1, 2), expected, atol=1e-5)
    assert [each.name for each in graph.outputs] == [each.name for each in source.outputs]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_flattening_reorders_the_weights_of_the_fully_connected_layer(dtype):
    sketch = Sketch(dtype)
    x = sketch.add(Clip(RELU), sketch.nchw_conv(sketch.input(1, 1, 5, 4), 6))
    source = sketch.finish(sketch.conv(sketch.reshape(sketch.reshape(x, 1, 120), 1, 1, 1, 120)))
    assert kinds(optimized(source)) == {"Conv": 2}


def test_even_and_odd_channels_are_sliced_from_the_image():
    sketch = Sketch()
    x = even_and_odd_channels(sketch, sketch.nchw_conv(sketch.input(1, 3, 5, 4), 6))
    slices = [node.op for node in optimized(sketch.finish(x)).nodes if type(node.op) is Slice]
    assert [op.ranges[3] for op in slices] == [range(0, 6, 2), range(1, 6, 2)]


def test_padding_of_the_input_reaches_the_first_convolution():
    sketch = Sketch()
    padded = sketch.add(Pad(((0, 0), (0, 0), (0, 1), (0, 1))), sketch.input(1, 3, 6, 6))
    source = sketch.finish(sketch.nchw_conv(padded, 4, 3, stride=2))
    assert kinds(optimized(source)) == {"Transpose": 2, "Conv": 1}


def test_a_matrix_product_swaps_its_own_operand():
    sketch = Sketch()
    keys = sketch.transpose(sketch.input(2, 5, 3), 0, 2, 1)
    source = sketch.finish(sketch.add(MatMul(), sketch.input(2, 4, 3), keys))
    assert kinds(optimized(source)) == {"MatMul": 1}


def test_nhwc_turns_a_grey_image_and_leaves_what_is_no_nchw_image():
    sketch = Sketch()
    grey, turned_already = sketch.input(1, 1, 5, 4), sketch.input(1, 5, 4, 3)
    scores = sketch.reshape(sketch.nchw_conv(grey), 1, 80)
    graph = optimize(sketch.finish(scores, sketch.conv(turned_already)), io_layout="nhwc")
    assert [each.shape for each in graph.inputs] == [(1, 5, 4, 1), (1, 5, 4, 3)]
    assert [each.shape for each in graph.outputs] == [(1, 80), (1, 5, 4, 4)]
    assert graph.notes == ("'input0' is NHWC: [1, 5, 4, 1].",)


def test_an_unknown_layout_is_refused():
    sketch = Sketch()
    with pytest.raises(ConversionError, match="'hwc' is not an I/O layout"):
        optimize(sketch.finish(sketch.input(2)), io_layout="hwc")
