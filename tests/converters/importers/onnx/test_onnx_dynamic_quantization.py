import numpy as np
import onnx
import pytest
from onnx_models import (
    assert_matches_onnx_runtime,
    assert_node_matches,
    floats,
    model_of,
    node,
    one_node,
    optimized,
    saved,
)
from onnxruntime.quantization import quantize_dynamic

from picoinfer.graph.ops.conversion import Cast


def quantized(model, **options):
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    with saved(model) as path:
        # With 7-bit weights, ONNX Runtime's AVX2 kernel does not saturate.
        quantize_dynamic(path, path.with_name("quantized.onnx"), reduce_range=True, **options)
        return onnx.load(path.with_name("quantized.onnx"))


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_dense_layer_matches_and_casts_nothing(per_channel):
    rng = np.random.default_rng(0)
    data = floats(rng, 5, 96)
    model = quantized(one_node("MatMul", data, floats(rng, 96, 50)), per_channel=per_channel)
    assert_matches_onnx_runtime(model, data)
    assert not any(isinstance(each.op, Cast) for each in optimized(model).nodes)


@pytest.mark.parametrize("shift", [None, -9, 0, 9])
def test_the_range_always_holds_zero(shift):
    data = floats(np.random.default_rng(0), 3, 40)
    data = data * 0 if shift is None else data + shift
    assert_node_matches("DynamicQuantizeLinear", data, outputs="y scale zero")


def test_sums_beyond_float32_are_exact():
    rng = np.random.default_rng(0)
    data = rng.integers(200, 256, (3, 1500), np.uint8)
    assert_node_matches("MatMulInteger", data, rng.integers(200, 256, (1500, 20), np.uint8))


@pytest.mark.parametrize("per_channel", [False, True])
def test_an_lstm_differs_only_by_the_rounding_of_its_activations(per_channel):
    rng = np.random.default_rng(0)
    data = floats(rng, 6, 1, 10)
    weights = {"w": floats(rng, 2, 32, 10) / 4, "r": floats(rng, 2, 32, 8) / 4}
    lstm = node("LSTM", "x w r", "y h c", hidden_size=8, direction="bidirectional", name="cell")
    model = quantized(model_of([lstm], {"x": data}, "y", weights), per_channel=per_channel)
    assert model.graph.node[-1].op_type == "DynamicQuantizeLSTM"
    assert_matches_onnx_runtime(model, data, tolerance=0.02)
