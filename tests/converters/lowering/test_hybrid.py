import numpy as np
import pytest
from onnx_models import conversion, floats, model_of, node

from picoinfer.runtime import Model


def on_a_grid(rng, depth, units, lowest):
    steps = rng.integers(lowest, lowest + 256, (depth, units))
    steps[:, 3] = 0
    return steps.astype(np.float32) * rng.uniform(1e-3, 1e-2, units).astype(np.float32)


def dense(data, weights, bias, **options):
    nodes = [node("Gemm", "x w b", "sums"), node("Relu", "sums")]
    return conversion(model_of(nodes, {"x": data}, "y", {"w": weights, "b": bias}), **options).data


@pytest.mark.parametrize(
    ("rows", "lowest", "options"),
    [(1, -128, {}), (8, -255, {"target": "cortex-m4"}), (47, -30, {"stream_weights": True})],
)
def test_weights_on_an_8_bit_grid_take_a_byte_each(rows, lowest, options):
    rng = np.random.default_rng(rows)
    data, weights, bias = floats(rng, rows, 301), on_a_grid(rng, 301, 77, lowest), floats(rng, 77)
    converted = dense(data, weights, bias, **options)
    assert len(converted) < 1.5 * weights.size
    expected = np.maximum(data.astype(np.float64) @ weights + bias, 0)
    for model in (Model(converted), Model(converted, 2), Model(converted, kernels="portable")):
        np.testing.assert_allclose(model.run(data)[0], expected, atol=1e-5 * expected.max())


def test_one_weight_off_the_grid_keeps_the_layer_in_float():
    rng = np.random.default_rng(0)
    weights = on_a_grid(rng, 128, 64, -128)
    weights[-1, -1] += 1e-5
    assert len(dense(floats(rng, 1, 128), weights, floats(rng, 64))) > weights.nbytes
