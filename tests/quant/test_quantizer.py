import numpy as np
import pytest
from graphs import assert_matches_reference
from quantizing import draw, outputs_of, quantized, snr, snr_between
from sketches import Sketch, kinds, random_graph, square_window

from picoinfer.graph import Graph, GraphError, State, Tensor
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU, RELU6
from picoinfer.graph.ops.convolution import Conv, DepthwiseConv, Filter
from picoinfer.graph.ops.indexing import Gather
from picoinfer.graph.ops.movement import Concat, Pad
from picoinfer.graph.ops.normalization import Norm, NormKind, Softmax
from picoinfer.graph.ops.pooling import MaxPool
from picoinfer.graph.ops.reduction import ArgReduce
from picoinfer.graph.ops.unary import Unary, UnaryFunction
from picoinfer.quant.quantizer import Mode


def layer(sketch, image, weights, bias=0, clamp=NO_CLAMP, depthwise=False):
    """A 1x1 convolution by the matrix `weights`, or a depthwise one by the vector."""
    weights = np.asarray(weights, np.float32)
    shape = (1, 1, 1, -1) if depthwise else (len(weights), 1, 1, -1)
    operands = (
        Tensor.constant("w", weights.reshape(shape)),
        Tensor.constant("b", np.full(len(weights), bias, np.float32)),
    )
    return sketch.add((DepthwiseConv if depthwise else Conv)(clamp=clamp), image, *operands)


def one_layer(weights, bias=0):
    sketch = Sketch()
    return sketch.finish(layer(sketch, sketch.input(1, 4, 4, weights.shape[1]), weights, bias))


def filters(graph):
    return [node for node in graph.nodes if isinstance(node.op, Filter)]


def computing_types(graph):
    inner = (node for node in graph.nodes if node.output not in graph.outputs)
    return {node.output.dtype.name for node in inner}


@pytest.mark.parametrize("seed", range(60))
def test_any_graph_keeps_its_interface_and_runs_in_the_core(seed):
    source = random_graph(seed, np.float32)
    samples = draw(source, 8)
    goal = {"mode": list(Mode)[seed % len(Mode)], "narrow_edges": seed % 3 == 0}
    graph = quantized(source, samples, **goal)
    for before, after in zip(source.outputs, graph.outputs, strict=True):
        assert (after.name, after.shape, after.dtype) == (before.name, before.shape, before.dtype)
    assert_matches_reference(graph, None, inputs=samples[0])
    if goal["mode"] in (Mode.INT8, Mode.INT16) and outputs_of(source, samples).any():
        assert snr_between(source, graph, samples) > 15


@pytest.mark.parametrize(
    ("mode", "least_snr", "dtype", "levels"),
    [
        (Mode.INT16, 40, "int16", 255),
        (Mode.INT8, 30, "int8", 255),
        (Mode.INT4, 15, "int8", 16),
        (Mode.INT2, 4, "int8", 4),
    ],
)
def test_each_mode_gives_its_widths(mode, least_snr, dtype, levels):
    sketch = Sketch()
    source = sketch.finish(sketch.conv(sketch.conv(sketch.input(1, 8, 8, 8), 16, 3, clamp=RELU), 8))
    graph = quantized(source, mode=mode)
    assert computing_types(graph) == {dtype}
    assert all(len(np.unique(node.inputs[1].value)) <= levels for node in filters(graph))
    assert snr_between(source, graph) > least_snr


def test_tiny_weights_get_a_scale_that_holds_a_large_bias():
    weights = np.random.default_rng(0).standard_normal((3, 8)) * [[1e-7], [1e-30], [1]]
    source = one_layer(weights, bias=5)
    for mode in (Mode.INT8, Mode.INT4, Mode.INT16):
        outputs = outputs_of(quantized(source, mode=mode), draw(source, 4))
        np.testing.assert_allclose(outputs[..., :2], 5, atol=0.05)


def test_a_channel_of_zero_weights_gives_its_bias():
    source = one_layer(np.array([np.zeros(8), np.zeros(8), np.ones(8) / 8]), bias=[0.7, 0, 0])
    graph = quantized(source)
    assert min(filters(graph)[0].inputs[1].grid.scales) > 0
    outputs = outputs_of(graph, draw(source, 4))
    np.testing.assert_allclose(outputs[..., 0], 0.7, atol=0.01)
    assert not outputs[..., 1].any()


def test_weights_that_are_nan_are_refused_by_name():
    with pytest.raises(GraphError, match=r"conv_0.* NaN"):
        quantized(one_layer(np.full((2, 8), np.nan)))


@pytest.mark.parametrize("fill", [None, -np.inf, -1e30, -1000])
def test_the_padding_of_a_max_pool_neither_wins_nor_enters_calibration(fill):
    sketch = Sketch()
    negative = layer(sketch, sketch.input(1, 6, 6, 4), np.eye(4) / 4, bias=-3)
    if fill is not None:
        negative = sketch.add(Pad(((0, 0), (2, 1), (1, 2), (0, 0)), value=fill), negative)
    pooled = sketch.add(MaxPool(square_window(3, 2, int(fill is None))), negative)
    source = sketch.finish(layer(sketch, pooled, np.eye(4)))
    graph = quantized(source)
    assert computing_types(graph) == {"int8"}
    assert outputs_of(graph, draw(source, 4)).max() < -1.5
    assert snr_between(source, graph) > 40


def boxes_and_scores():
    sketch = Sketch()
    features = sketch.conv(sketch.input(1, 6, 6, 8), 16, clamp=RELU)
    boxes = sketch.binary("MUL", sketch.unary("SIGMOID", sketch.conv(features, 4)), 640)
    scores = sketch.unary("SIGMOID", sketch.conv(features, 3))
    joined = sketch.reshape(sketch.add(Concat(3), boxes, scores), 1, 36, 7)
    return sketch.finish(sketch.transpose(joined, 0, 2, 1))


def test_scores_beside_pixel_coordinates_keep_their_resolution():
    source = boxes_and_scores()
    samples = draw(source, 8)
    error = np.abs(outputs_of(quantized(source), samples) - outputs_of(source, samples))
    assert error[:, :, 4:].max() < 0.02
    assert error[:, :, :4].max() < 0.02 * 640


def test_an_8_bit_output_that_cannot_keep_that_resolution_is_noted():
    assert "lose resolution" in quantized(boxes_and_scores(), narrow_edges=True).notes[-1]


@pytest.mark.parametrize("clamp", [RELU, RELU6])
def test_equalization_saves_quiet_channels(clamp):
    sketch = Sketch()
    loudness = np.geomspace(4, 0.01, 8)
    uneven = layer(sketch, sketch.input(1, 8, 8, 8), np.diag(loudness), clamp=clamp)
    source = sketch.finish(layer(sketch, uneven, 1 / loudness, depthwise=True))
    graph = quantized(source)
    assert computing_types(graph) == {"int8"}
    # On one plain grid the last channel has two steps, and the whole has less than 15 dB.
    assert snr_between(source, graph) > 28


def test_equalization_reaches_through_a_residual_addition():
    sketch = Sketch()
    loudness = np.geomspace(1, 0.004, 8)
    x = sketch.input(1, 8, 8, 8)
    first = layer(sketch, x, np.diag(loudness))
    second = layer(sketch, x, np.diag(loudness)[:, ::-1])
    total = sketch.binary("ADD", first, second)
    source = sketch.finish(layer(sketch, total, 1 / loudness, depthwise=True))
    graph = quantized(source)
    assert computing_types(graph) == {"int8"}
    assert snr_between(source, graph) > 24


def test_rounding_uses_the_correlation_of_inputs_and_corrects_the_bias():
    rng = np.random.default_rng(0)
    weights, mixing = rng.standard_normal((16, 64)), rng.standard_normal((6, 64))
    source = one_layer(weights)
    images = rng.standard_normal((80, 1, 4, 4, 6)) @ mixing + rng.uniform(0, 8, 64)
    samples = [[image] for image in images.astype(np.float32)]
    graph = quantized(source, samples[:60], mode=Mode.INT4)
    exact, actual = outputs_of(source, samples[60:]), outputs_of(graph, samples[60:])
    steps = np.abs(weights).max(axis=1, keepdims=True) / 7
    nearest = images[60:] @ (np.rint(weights / steps) * steps).T
    assert snr(exact, actual) > snr(exact, nearest) + 12
    assert np.abs((actual - exact).mean(axis=(0, 1, 2, 3))).max() < 0.005 * exact.std()


def test_a_rare_outlier_does_not_set_the_range():
    sketch = Sketch()
    inner = sketch.unary("ABS", layer(sketch, sketch.input(1, 64, 64, 4), np.eye(4)))
    source = sketch.finish(layer(sketch, inner, np.eye(4)))
    samples = draw(source, 48)
    samples[0][0][0, 0, 0, 0] = 30
    grid = filters(quantized(source, samples))[0].output.grid
    assert grid.scale * (127 - grid.zero_point) < 29


@pytest.mark.parametrize("bits", [4, 2])
def test_float_weights_that_training_put_on_a_grid_stay_on_it(bits):
    rng = np.random.default_rng(bits)
    integers = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (8, 32))
    weights = integers * rng.uniform(0.01, 0.1, (8, 1))
    sketch = Sketch()
    uneven = layer(sketch, sketch.input(1, 4, 4, 32), np.geomspace(1, 0.1, 32), depthwise=True)
    stored = filters(quantized(sketch.finish(layer(sketch, uneven, weights))))[1].inputs[1]
    np.testing.assert_array_equal(stored.value.reshape(8, 32), integers)
    np.testing.assert_allclose(stored.grid.dequantize(stored.value).reshape(8, 32), weights, 1e-6)


def test_activations_that_collapse_in_int8_are_widened():
    sketch = Sketch()
    lifted = layer(sketch, sketch.input(1, 6, 6, 4), np.eye(4), bias=500)
    lowered = layer(sketch, sketch.unary("ABS", lifted), np.eye(4), bias=-500, clamp=RELU)
    source = sketch.finish(layer(sketch, layer(sketch, lowered, np.eye(4)), np.eye(4)))
    graph = quantized(source)
    assert computing_types(graph) == {"int8", "int16"}
    assert filters(graph)[-1].output.dtype == np.int8
    assert snr_between(source, graph) > 24
    assert "Wider activations" in graph.notes[-1]


@pytest.mark.parametrize(
    "op",
    [
        Unary(UnaryFunction.SWISH),
        Unary(UnaryFunction.SWISH, 1.7),
        Unary(UnaryFunction.HARD_SWISH),
        Unary(UnaryFunction.HARD_SIGMOID, 0.2, 0.5),
        Unary(UnaryFunction.TANH),
        Unary(UnaryFunction.LEAKY_RELU, 0.1),
    ],
)
def test_16_bit_activations_stay_integer(op):
    sketch = Sketch()
    curved = sketch.add(op, layer(sketch, sketch.input(1, 6, 6, 4), 3 * np.eye(4)))
    source = sketch.finish(layer(sketch, curved, np.eye(4)))
    graph = quantized(source, mode=Mode.INT16)
    assert computing_types(graph) == {"int16"}
    assert snr_between(source, graph) > 60
    assert_matches_reference(graph, np.random.default_rng(0))


def test_a_sigmoid_that_stays_near_zero_keeps_its_detail():
    sketch = Sketch()
    logits = layer(sketch, sketch.input(1, 6, 6, 4), np.eye(4) / 2, bias=-12)
    source = sketch.finish(sketch.unary("SIGMOID", logits))
    assert snr_between(source, quantized(source)) > 25


def test_an_operator_without_an_integer_kernel_stays_in_float_with_a_note():
    sketch = Sketch()
    normed = sketch.add(
        Norm(NormKind.LAYER, 3), sketch.conv(sketch.input(1, 4, 4, 8), 16), name="n"
    )
    source = sketch.finish(sketch.conv(normed, 4))
    graph = quantized(source)
    assert [node.output.dtype for node in filters(graph)] == [np.int8] * 2
    assert "stay in float: Norm 'n'" in graph.notes[-1]
    assert snr_between(source, graph) > 30


@pytest.mark.parametrize("blocked", [-1e4, -1e9, -np.inf])
def test_an_attention_mask_does_not_drown_the_scores(blocked):
    sketch = Sketch()
    scores = sketch.unary("TANH", sketch.conv(sketch.input(1, 1, 8, 8), 8))
    mask = Tensor.constant("mask", np.triu(np.full((8, 8), blocked, np.float32), 1))
    weights = sketch.add(Softmax(3), sketch.binary("ADD", scores, mask))
    source = sketch.finish(sketch.conv(weights, 4))
    assert snr_between(source, quantized(source)) > 30


def test_a_last_softmax_is_integer_and_finer_than_8_bits():
    sketch = Sketch()
    source = sketch.finish(sketch.add(Softmax(3), sketch.conv(sketch.input(1, 1, 1, 16), 500)))
    graph = quantized(source)
    assert computing_types(graph) == {"int8", "int16"}
    assert snr_between(source, graph) > 30
    assert_matches_reference(graph, np.random.default_rng(0))


def test_an_embedding_is_stored_in_8_bits_and_indices_stay_as_they_are():
    sketch = Sketch()
    tokens = Tensor("tokens", (1, 2, 3), np.dtype(np.int32))
    logits = sketch.conv(sketch.add(Gather(0), sketch.constant(50, 16), tokens), 5)
    source = sketch.graph([tokens], [logits, sketch.add(ArgReduce(3), logits)])
    samples = [
        [each] for each in np.random.default_rng(0).integers(50, size=(40, 1, 2, 3), dtype="i")
    ]
    graph = quantized(source, samples)
    assert graph.nodes[0].inputs[0].dtype == np.int8
    assert snr_between(source, graph, samples) > 30
    assert np.mean(outputs_of(source, samples, 1) == outputs_of(graph, samples, 1)) > 0.95


@pytest.mark.parametrize("goal", [{}, {"mode": Mode.MIXED, "min_snr": 36}])
def test_state_is_calibrated_in_sequence_and_stored_as_integers(goal):
    sketch = Sketch()
    current = Tensor("state", (1, 1, 1, 8), np.dtype(np.float32))
    drive = layer(sketch, sketch.input(1, 1, 1, 8), np.eye(8) / 4, bias=1)
    following = sketch.binary("ADD", sketch.binary("MUL", current, 0.8), drive)
    output = sketch.conv(following, 4)
    state = State(current, following, np.full(current.shape, 0.5, np.float32))
    source = Graph(tuple(sketch.nodes), tuple(sketch.inputs), (output,), (state,))
    graph = quantized(source, **goal)
    assert graph.states[0].current.dtype.kind == "i"
    assert kinds(graph)["Convert"] <= 2 or goal
    assert snr_between(source, graph) > 35
    assert_matches_reference(graph, np.random.default_rng(0))
