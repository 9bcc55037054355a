import numpy as np
import pytest

from picoinfer.converters.importers.transposed_convolution import Spread, TransposedConv
from picoinfer.graph import Builder, Quantization, Reference, Tensor


def scattered(recipe, image, weights):
    """The definition: every input adds its taps to the outputs that they land on."""
    rows, columns = recipe.rows, recipe.columns
    filters, height, width, depth = weights.shape
    result = np.zeros((len(image), rows.length, columns.length, filters))
    grouped = weights.reshape(recipe.groups, -1, height, width, depth)
    for y, x, tap_y, tap_x in np.ndindex(*image.shape[1:3], height, width):
        row = y * rows.stride + tap_y * rows.dilation - rows.crop
        column = x * columns.stride + tap_x * columns.dilation - columns.crop
        if 0 <= row < rows.length and 0 <= column < columns.length:
            pixel = image[:, y, x].reshape(-1, recipe.groups, depth)
            sums = np.einsum("ngd,gfd->ngf", pixel, grouped[:, :, tap_y, tap_x])
            result[:, row, column] += sums.reshape(-1, filters)
    return result


def random_case(rng):
    spreads = [Spread(*rng.integers([1, 1, -1, 1], [14, 5, 5, 4]).tolist()) for _ in range(2)]
    groups = int(rng.integers(1, 3))
    image = rng.integers(-20, 20, (*rng.integers(1, [3, 5, 5]), 2 * groups))
    weights = rng.integers(-20, 20, (3 * groups, *rng.integers(1, 6, 2), 2))
    return TransposedConv(*spreads, groups), image, weights, rng.integers(-99, 99, 3 * groups)


def built(recipe, source, weights, bias, quantization=None):
    builder = Builder()
    result = recipe.build(builder, source, weights, bias, name="up", quantization=quantization)
    return builder.graph([source], [result])


@pytest.mark.parametrize("seed", range(60))
def test_float_phases_equal_the_definition(seed):
    recipe, *arrays = random_case(np.random.default_rng(seed))
    image, weights, bias = (array.astype(np.float32) for array in arrays)
    source = Tensor("image", image.shape, image.dtype)
    graph = built(recipe, source, Tensor.constant("w", weights), Tensor.constant("b", bias))
    expected = scattered(recipe, image, weights) + bias
    np.testing.assert_array_equal(Reference(graph).run(image)[0], expected)


@pytest.mark.parametrize("seed", range(30))
def test_each_output_channel_keeps_its_own_scale(seed):
    rng = np.random.default_rng(seed)
    recipe, image, weights, bias = random_case(rng)
    scales = rng.uniform(0.005, 0.02, len(weights))
    graph = built(
        recipe,
        Tensor("image", image.shape, np.dtype(np.int8), Quantization.of(0.5, 3)),
        Tensor.constant("w", weights.astype(np.int8), Quantization.of(scales)),
        Tensor.constant("b", bias.astype(np.int32), Quantization.of(0.5 * scales)),
        Quantization.of(0.25, -5),
    )
    real = (scattered(recipe, image - 3, weights) + bias) * 0.5 * scales
    result = Reference(graph).run(image.astype(np.int8))[0]
    np.testing.assert_allclose(result, np.clip(real / 0.25 - 5, -128, 127), atol=0.6)


def test_no_inserted_zero_is_multiplied():
    source = Tensor("image", (1, 8, 8, 4), np.dtype(np.float32))
    weights = Tensor.constant("w", np.ones((6, 3, 3, 4), np.float32))
    bias = Tensor.constant("b", np.zeros(6, np.float32))
    graph = built(TransposedConv(Spread(16, 2), Spread(16, 2)), source, weights, bias)
    assert graph.macs == 8 * 8 * weights.size


def test_few_filters_share_one_convolution():
    source = Tensor("signal", (1, 1, 8, 4), np.dtype(np.float32))
    weights = Tensor.constant("w", np.ones((1, 1, 16, 4), np.float32))
    bias = Tensor.constant("b", np.zeros(1, np.float32))
    graph = built(TransposedConv(Spread(1), Spread(64, 8, 4)), source, weights, bias)
    assert sum(node.op.macs(node) > 0 for node in graph.nodes) == 1
