"""Convolution, pooling and resizing, against ONNX Runtime and by hand."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_models import (
    assert_matches_onnx_runtime,
    assert_node_matches,
    floats,
    model_of,
    node,
    one_node,
    run,
)

from picoinfer.runtime import ConversionError


def line(*values):
    return np.array(values, np.float32).reshape(1, 1, -1)


def random_window(rng, axes):
    """Attributes, for axes that are at least 7 long."""
    kernel = rng.integers(1, 5, axes)
    window = {"kernel_shape": kernel.tolist(), "strides": rng.integers(1, 4, axes).tolist()}
    if rng.random() < 0.3:
        window["strides"] = np.minimum(window["strides"], kernel).tolist()
        return window | {"auto_pad": str(rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))}
    pads = rng.integers(0, np.tile(kernel, 2)).tolist()
    return window | {"pads": pads, "dilations": rng.choice([1, 1, 2], axes).tolist()}


@pytest.mark.parametrize("seed", range(60))
def test_convolutions_match(seed):
    rng = np.random.default_rng(seed)
    axes, groups = int(rng.choice([1, 2, 2, 2, 3])), int(rng.choice([1, 1, 2, 3]))
    window, depth = random_window(rng, axes), rng.integers(1, 4)
    filters = groups * rng.integers(1, 6)
    image = floats(rng, rng.choice([1, 1, 2]), depth * groups, *rng.integers(7, 10, axes))
    weights = floats(rng, filters, depth, *window["kernel_shape"])
    bias = floats(rng, filters) if seed % 3 else None
    assert_node_matches("Conv", image, weights, bias, group=groups, **window)


@pytest.mark.parametrize("seed", range(60))
def test_transposed_convolutions_match(seed):
    rng = np.random.default_rng(seed)
    axes, groups = int(rng.choice([1, 2, 2])), int(rng.choice([1, 1, 2, 3]))
    window, depth = random_window(rng, axes), rng.integers(1, 4)
    if "pads" in window:
        window["output_padding"] = rng.integers(0, window["strides"]).tolist()
    image = floats(rng, rng.choice([1, 1, 2]), depth * groups, *rng.integers(7, 10, axes))
    weights = floats(rng, depth * groups, rng.integers(1, 4), *window["kernel_shape"])
    bias = floats(rng, weights.shape[1] * groups)
    assert_node_matches("ConvTranspose", image, weights, bias, group=groups, **window)


@pytest.mark.parametrize("seed", range(60))
def test_pools_match(seed):
    rng = np.random.default_rng(seed)
    axes = int(rng.choice([1, 2, 2, 3]))
    window = random_window(rng, axes)
    if "pads" in window:
        window["ceil_mode"] = int(rng.integers(2))
    image = floats(rng, rng.choice([1, 1, 2]), 3, *rng.integers(7, 12, axes))
    assert_node_matches("MaxPool", image - 9, outputs="y indices", **window)
    assert_node_matches("AveragePool", image, **window)
    window.pop("dilations", None)
    assert_node_matches("AveragePool", image, count_include_pad=1, **window)


@pytest.mark.parametrize(
    ("mode", "size", "corner"), [("SAME_UPPER", 3, 0), ("SAME_LOWER", 3, -1), ("SAME_LOWER", 2, 0)]
)
def test_same_padding_puts_the_odd_pixel_last_or_first(mode, size, corner):
    image = np.ones((1, 1, 6, 6), np.float32)
    weights = np.ones((1, 1, size, size), np.float32)
    (result,) = run(one_node("Conv", image, weights, strides=[2, 2], auto_pad=mode), image)
    assert result[0, 0, corner, corner] == size * size
    assert result[0, 0, -1 - corner, -1 - corner] == 4


def test_a_wide_window_with_a_long_stride_and_odd_channels_matches():
    rng = np.random.default_rng(0)
    image, weights = floats(rng, 1, 5, 1, 37), floats(rng, 13, 5, 1, 9)
    assert_node_matches("Conv", image, weights, strides=[1, 4], auto_pad="SAME_UPPER")


def test_dilated_depthwise_taps_are_two_apart_and_a_multiplier_keeps_channels_together():
    signal = np.array([[[1, 2, 3], [10, 20, 30]]], np.float32)
    weights = np.array([[[1, 0]], [[0, 1]], [[1, 0]], [[0, 1]]], np.float32)
    (result,) = run(one_node("Conv", signal, weights, group=2, dilations=[2]), signal)
    assert result.ravel().tolist() == [1, 3, 10, 30]


def test_a_dilated_convolution_written_with_space_to_depth_matches():
    """tf2onnx's form of SpaceToBatch, Conv, BatchToSpace. The shapes that it states are stale."""
    rng = np.random.default_rng(0)
    image, weights = floats(rng, 1, 3, 8, 8), floats(rng, 5, 3, 3, 3)
    swap = {"perm": [1, 0, 2, 3]}
    nodes = [
        node("Transpose", "x", "a", **swap),
        node("SpaceToDepth", "a", "b", blocksize=2),
        node("Transpose", "b", "c", **swap),
        node("Conv", "c w", "d"),
        node("Transpose", "d", "e", **swap),
        node("DepthToSpace", "e", "f", blocksize=2),
        node("Transpose", "f", **swap),
    ]
    model = model_of(nodes, {"x": image}, constants={"w": weights})
    model.graph.value_info.append(
        helper.make_tensor_value_info("d", TensorProto.FLOAT, [1, 5, 1, 1])
    )
    (expected,) = run(one_node("Conv", image, weights, dilations=[2, 2]), image)
    np.testing.assert_allclose(run(model, image)[0], expected, atol=1e-5, strict=True)


def test_unpooling_puts_the_maxima_back_in_an_odd_image():
    image, window = (
        floats(np.random.default_rng(0), 1, 2, 5, 7),
        {"kernel_shape": [2, 2], "strides": [2, 2]},
    )
    nodes = [
        node("MaxPool", "x", "a places", **window),
        node("MaxUnpool", "a places shape", **window),
    ]
    assert_matches_onnx_runtime(
        model_of(nodes, {"x": image}, constants={"shape": image.shape}), image
    )


def test_what_ceil_mode_adds_is_not_counted():
    signal = line(1, 2, 3, 4, 5)
    window = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    assert run(one_node("AveragePool", signal, **window), signal)[0].tolist() == [[[1.5, 3.5, 5]]]


@pytest.mark.parametrize(("pool", "expected"), [("MaxPool", [1, 3]), ("AveragePool", [1, 2.5])])
def test_a_window_that_starts_in_the_padding_is_dropped(pool, expected):
    signal = line(1, 2, 3)
    model = one_node(pool, signal, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1)
    assert run(model, signal)[0].ravel().tolist() == expected


@pytest.mark.parametrize(
    "coordinates",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
@pytest.mark.parametrize(
    "mode", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "linear", "cubic"]
)
def test_resizing_by_two_and_a_half_honours_every_mode(coordinates, mode):
    image = floats(np.random.default_rng(0), 1, 3, 5, 7)
    chosen = {"mode": mode} if mode in ("linear", "cubic") else {"nearest_mode": mode}
    chosen["coordinate_transformation_mode"] = coordinates
    assert_node_matches("Resize", image, None, np.array([1, 1, 2.5, 2.5], np.float32), **chosen)
    assert_node_matches("Resize", image, None, None, np.array([1, 3, 8, 4]), **chosen)


def test_a_mode_that_cannot_be_honoured_is_refused_by_name():
    image = np.zeros((1, 1, 4, 4), np.float32)
    region, sizes = np.array([0, 0, 0, 0, 1, 1, 0.5, 0.5], np.float32), np.array([1, 1, 3, 3])
    cropping = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    with pytest.raises(ConversionError, match=r"Resize at 'y'.*tf_crop_and_resize"):
        run(one_node("Resize", image, region, None, sizes, **cropping), image)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("operator", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_old_resizes_match(operator, opset, mode):
    image, scales = floats(np.random.default_rng(0), 1, 2, 3, 5), np.array([1, 1, 2, 2.5], "f")
    assert_node_matches(operator, image, scales, mode=mode, opset=opset)


@pytest.mark.parametrize("scales", [[1, 1, 3], [1, 2, 2, 1], [1, 1, 2, 2, 2]])
def test_other_layouts_and_ranks_resize(scales):
    image = floats(np.random.default_rng(0), *(1, 2, 3, 4, 5)[: len(scales)])
    assert_node_matches("Resize", image, None, np.array(scales, np.float32))


@pytest.mark.parametrize(
    "attributes",
    [
        {"strides": [2, 2, 2]},
        {"strides": [2, 1, 3], "pads": [1, 0, 1, 0, 1, 1], "output_padding": [1, 0, 2]},
        {"strides": [4, 1, 1], "dilations": [2, 1, 2], "group": 2},
    ],
)
def test_a_transposed_convolution_spreads_a_volume(attributes):
    rng = np.random.default_rng(0)
    bias = floats(rng, 3 * attributes.get("group", 1))
    volume, weights = floats(rng, 2, 4, 3, 4, 2), floats(rng, 4, 3, 3, 2, 3)
    assert_node_matches("ConvTranspose", volume, weights, bias, **attributes)


def test_a_dilated_convolution_written_with_space_to_batch_matches():
    """As tf2onnx writes it: the batch and the channels trade places around a block operator."""
    rng = np.random.default_rng(0)
    nodes = [
        node("Pad", "x margins", "padded"),
        node("Transpose", "padded", "swapped", perm=[3, 0, 1, 2]),
        node("SpaceToDepth", "swapped", "blocks", blocksize=2),
        node("Transpose", "blocks", "batch", perm=[1, 0, 2, 3]),
        node("Conv", "batch w", "filtered"),
        node("Transpose", "filtered", "back", perm=[1, 0, 2, 3]),
        node("DepthToSpace", "back", "image", blocksize=2),
        node("Transpose", "image", "y", perm=[1, 2, 3, 0]),
    ]
    constants = {"margins": np.array([0, 2, 2, 0] * 2), "w": floats(rng, 5, 3, 3, 3)}
    image = floats(rng, 1, 8, 6, 3)
    assert_matches_onnx_runtime(model_of(nodes, {"x": image}, "y", constants), image)


@pytest.mark.parametrize(
    ("channels", "length", "size", "pads"),
    [(1, 64, 16, [0, 0]), (2, 67, 8, [4, 0]), (1, 64, 4, [8, 7]), (1, 67, 8, [4, 4])],
)
def test_a_strided_convolution_of_raw_audio_matches(channels, length, size, pads):
    rng = np.random.default_rng(0)
    audio, weights = floats(rng, 2, channels, length), floats(rng, 5, channels, size)
    assert_node_matches("Conv", audio, weights, strides=[4], pads=pads)
