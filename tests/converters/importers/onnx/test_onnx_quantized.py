"""Models that ONNX Runtime's quantizer makes, in each of its formats, and awkward weights."""

import logging

import numpy as np
import onnx
import pytest
from onnx_models import (
    assert_each_operator_within_one_step,
    assert_matches_onnx_runtime,
    conversion,
    floats,
    model_of,
    node,
    optimized,
    run,
    saved,
)
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from picoinfer.graph.ops.convolution import Filter
from picoinfer.runtime import Model

RNG = np.random.default_rng(0)
IMAGE = floats(RNG, 1, 3, 8, 8)


class Samples(quantization.CalibrationDataReader):
    def __init__(self, data):
        self.feeds = iter([{"x": data}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.fixture(autouse=True)
def quiet_quantizer(caplog):
    caplog.set_level(logging.ERROR)


def typed(model):
    return onnx.shape_inference.infer_shapes(model)


def quantized(model, data, **options):
    with saved(typed(model)) as path:
        quantization.quantize_static(path, path.with_suffix(".q"), Samples(data), **options)
        return onnx.load(path.with_suffix(".q"), "protobuf")


def filter_types(model):
    nodes = optimized(model).nodes
    return {each.output.dtype.name for each in nodes if isinstance(each.op, Filter)}


def small_network():
    nodes = [
        node("Conv", "x w1 b1", "a", pads=[1, 1, 1, 1]),
        node("LeakyRelu", "a", "b", alpha=0.1),
        node("Conv", "b w2", "c", pads=[1, 1, 1, 1], group=6),
        node("Sigmoid", "c", "d"),
        node("Mul", "c d", "e"),
        node("Add", "e b", "f"),
        node("MaxPool", "f", "g", kernel_shape=[2, 2], strides=[2, 2]),
        node("AveragePool", "f", "h", kernel_shape=[2, 2], strides=[2, 2]),
        node("Concat", "g h", "i", axis=1),
        node("GlobalAveragePool", "i", "j"),
        node("Flatten", "j", "k"),
        node("Gemm", "k w3 b3", "l", transB=1),
        node("MatMul", "l w4", "m"),
        node("Softmax", "m"),
    ]
    shapes = {"w1": (6, 3, 3, 3), "b1": (6,), "w2": (6, 1, 3, 3), "w3": (7, 12), "b3": (7,)}
    constants = {name: floats(RNG, *shape) / 3 for name, shape in (shapes | {"w4": (7, 5)}).items()}
    return model_of(nodes, {"x": IMAGE}, constants=constants)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("activations", "weights"),
    [(QuantType.QInt8, QuantType.QInt8), (QuantType.QUInt8, QuantType.QInt8)],
)
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_static_quantization_runs_on_integers_within_one_step(
    form, activations, weights, per_channel
):
    types = {"activation_type": activations, "weight_type": weights}
    # On AVX2, ONNX Runtime's own uint8 x int8 kernels saturate unless the weights have 7 bits.
    types["reduce_range"] = (form, activations) == (QuantFormat.QOperator, QuantType.QUInt8)
    model = quantized(small_network(), IMAGE, quant_format=form, per_channel=per_channel, **types)
    assert assert_each_operator_within_one_step(model, {"x": IMAGE}) >= 12
    assert_matches_onnx_runtime(model, IMAGE, tolerance=0.05)
    assert filter_types(model) == {"int8"}


@pytest.mark.parametrize(
    ("activations", "weights"),
    [
        (QuantType.QUInt8, QuantType.QUInt8),
        (QuantType.QInt16, QuantType.QInt8),
        (QuantType.QUInt16, QuantType.QInt8),
        (QuantType.QUInt8, QuantType.QInt4),
    ],
)
def test_other_widths_are_within_one_step(activations, weights):
    model = quantized(small_network(), IMAGE, activation_type=activations, weight_type=weights)
    assert assert_each_operator_within_one_step(model, {"x": IMAGE}) >= 12
    assert filter_types(model) == {"int8" if activations == QuantType.QUInt8 else "float32"}


def test_dynamic_quantization_matches():
    with saved(typed(small_network())) as path:
        quantization.quantize_dynamic(path, path.with_suffix(".q"), weight_type=QuantType.QUInt8)
        model = onnx.load(path.with_suffix(".q"), "protobuf")
    assert {"ConvInteger", "MatMulInteger"} <= {each.op_type for each in model.graph.node}
    assert_matches_onnx_runtime(model, IMAGE, tolerance=0.01)


def qdq_layer(operator, data, weights, bias, axis=0, **attributes):
    """Quantized by hand, with a scale for each index of the weights' `axis` and a float bias."""
    others = tuple(index for index in range(weights.ndim) if index != axis)
    peaks = np.abs(weights).max(others, keepdims=True)
    scales = np.where(peaks == 0, 1, peaks / 127).astype(np.float32)
    constants = {
        "stored": np.rint(weights / scales).astype(np.int8),
        "scales": scales.ravel(),
        "bias": bias,
        "step": np.float32(0.0625),
        "zero": np.int8(3),
    }
    nodes = [
        node("QuantizeLinear", "x step zero", "q"),
        node("DequantizeLinear", "q step zero", "real"),
        node("DequantizeLinear", "stored scales", "weights", axis=axis),
        node(operator, "real weights bias", "sums", **attributes),
        node("QuantizeLinear", "sums step zero"),
    ]
    model = model_of(nodes, {"x": data}, constants=constants)
    assert_each_operator_within_one_step(model, {"x": data})
    assert filter_types(model) == {"int8"}
    return (run(model, data)[0].astype(int) - 3) * 0.0625


def test_transposed_weights_are_quantized_on_axis_one():
    weights = floats(RNG, 3, 5, 4, 4) * np.geomspace(0.02, 0.5, 5, dtype="f").reshape(1, 5, 1, 1)
    window = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
    result = qdq_layer("ConvTranspose", IMAGE, weights, floats(RNG, 5), axis=1, **window)
    assert result.shape == (1, 5, 16, 16)


@pytest.mark.parametrize("transposed", [0, 1])
def test_gemm_uses_every_scale_and_broadcasts_a_row_of_bias(transposed):
    weights = floats(RNG, 9, 4) * np.array([0.01, 0.1, 0.3, 0.6], np.float32)
    weights, axis = (weights.T, 0) if transposed else (weights, 1)
    qdq_layer("Gemm", floats(RNG, 3, 9), weights, floats(RNG, 1, 4), axis, transB=transposed)


@pytest.mark.parametrize("size", [1e-7, 0])
def test_a_dead_channel_gives_its_bias(size):
    weights = floats(RNG, 2, 3, 1, 1) * np.array([size, 1], np.float32).reshape(2, 1, 1, 1)
    result = qdq_layer("Conv", IMAGE, weights, np.array([5, 0], np.float32))
    assert np.all(result[0, 0] == 5)


def test_padding_never_wins_a_quantized_maximum():
    nodes = [
        node("MaxPool", "x", "pooled", kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        node("QuantizeLinear", "pooled step zero"),
    ]
    model = model_of(nodes, {"x": IMAGE}, constants={"step": np.float32(0.1), "zero": np.int8(0)})
    assert run(model, -1 - np.abs(IMAGE))[0].max() <= -10


@pytest.mark.parametrize(("operator", "step"), [("Mul", 0.004), ("Add", 0.07)])
def test_broadcasting_does_not_change_quantized_arithmetic(operator, step):
    image = RNG.integers(-12, 12, IMAGE.shape, np.int8)
    steps = {"left": np.float32(0.1), "right": np.float32(0.05), "step": np.float32(step)}
    nodes = [
        node("DequantizeLinear", "x left", "a"),
        node("DequantizeLinear", "other right", "b"),
        node(operator, "a b", "c"),
        node("QuantizeLinear", "c step zero"),
    ]
    small = np.array([-7, 2, 9], np.int8).reshape(1, 3, 1, 1)
    results = []
    for other in (small, np.broadcast_to(small, image.shape)):
        inputs = {"x": image, "other": other}
        model = model_of(nodes, inputs, constants=steps | {"zero": np.int8(0)})
        assert_each_operator_within_one_step(model, inputs)
        results.append(run(model, image, other)[0])
    np.testing.assert_array_equal(*results)


def test_scores_keep_their_resolution_beside_pixel_coordinates():
    inputs = {name: RNG.integers(0, 256, (1, 4), np.uint8) for name in ("boxes", "scores")}
    nodes = [
        node("DequantizeLinear", "boxes coarse", "a"),
        node("DequantizeLinear", "scores fine", "b"),
        node("Concat", "a b", axis=1),
    ]
    model = model_of(
        nodes, inputs, constants={"coarse": np.float32(2.5), "fine": np.float32(2**-8)}
    )
    assert_matches_onnx_runtime(model, *inputs.values(), tolerance=0)


def test_integer_inputs_and_outputs_carry_their_grids():
    pixels = RNG.integers(0, 256, (1, 4), np.uint8)
    nodes = [
        node("DequantizeLinear", "x step zero", "real"),
        node("Relu", "real", "positive"),
        node("QuantizeLinear", "positive step zero"),
    ]
    model = model_of(nodes, {"x": pixels}, constants={"step": np.float32(2), "zero": np.uint8(9)})
    opened = Model(conversion(model).data)
    for info in (*opened.inputs, *opened.outputs):
        assert (info.dtype, info.scale, info.zero_point) == (np.uint8, 2, 9)
    assert_matches_onnx_runtime(model, pixels)


def test_other_operators_see_the_stored_integers():
    nodes = [
        node("QuantizeLinear", "x step zero", "q"),
        node("Cast", "q", "y", to=onnx.TensorProto.FLOAT),
        node("Greater", "q zero", "above"),
        node("DequantizeLinear", "q other", "regridded"),
    ]
    constants = {"step": np.float32(0.02), "other": np.float32(3), "zero": np.uint8(120)}
    model = model_of(nodes, {"x": IMAGE}, "y above regridded", constants)
    assert_matches_onnx_runtime(model, IMAGE)
