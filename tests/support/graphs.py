"""Seeded random layers and graphs, and running a graph in the C core."""

import numpy as np

from picoinfer.converters.budget import Budget
from picoinfer.converters.conversion import compile_graph
from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU, RELU6
from picoinfer.graph.ops.convolution import Conv, DepthwiseConv
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.platforms.targets import find_target
from picoinfer.runtime import Model


def compiled(graph, target="cpu", **budget):
    """The bytes of a graph's file. No pass runs, so the graph is lowered as it is."""
    return compile_graph(graph, find_target(target), Budget(**budget)).data


def random_array(tensor, rng):
    """Data for anything with a shape and a dtype. Integers take their whole range."""
    dtype = np.dtype(tensor.dtype)
    if dtype.kind == "f":
        return rng.standard_normal(tensor.shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(tensor.shape) < 0.5
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, tensor.shape, dtype, endpoint=True)


def assert_same(actual, expected):
    """Integers bit for bit; floats within rounding."""
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        if wanted.dtype.kind == "f":
            spread = np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-3)
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=2e-5 * spread, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)


def assert_matches_reference(graph, rng, target="cpu", inputs=None, **budget):
    """Portable and tuned kernels, on one thread and on three."""
    inputs = inputs or [random_array(tensor, rng) for tensor in graph.inputs]
    expected = Reference(graph).run(*inputs)
    data = compiled(graph, target, **budget)
    for kernels, threads in (("portable", 1), ("best", 1), ("best", 3)):
        assert_same(Model(data, threads, kernels=kernels).run(*inputs), expected)


def image(rng, shape, dtype=np.int8):
    return Tensor("input", tuple(map(int, shape)), np.dtype(dtype), random_grid(rng, dtype))


def random_grid(rng, dtype=np.int8):
    if dtype == np.float32:
        return None
    if dtype == np.int16:
        return Quantization.of(rng.uniform(0.02, 0.06) / 256)
    return Quantization.of(rng.uniform(0.02, 0.06), rng.choice([-128, 0, rng.integers(-60, 60)]))


def random_slide(rng, length, size=None, stride=None):
    size = int(size or rng.choice([1, 2, 3, 3, 3, 5]))
    stride = int(stride or rng.choice([1, 1, 1, 2, 2, 3]))
    dilation = int(rng.choice([1, 1, 1, 1, 2]))
    reach = (size - 1) * dilation + 1
    kind = rng.integers(4)
    if kind == 0 and reach <= length:
        return Slide(size, stride, dilation)
    if kind == 1:
        return Slide(size, stride, dilation, reach // 2, reach // 2)
    return Slide.same(length, size, stride, dilation)


def random_window(rng, source):
    rows = random_slide(rng, source.shape[1])
    square = rng.random() < 0.75
    return Window(rows, random_slide(rng, source.shape[2], *((rows.size, rows.stride) * square)))


def add_filter(builder, rng, source, channels, window, *, depthwise=False, gain=1.0, weight_zero=0):
    """A convolution whose outputs spread over their range; `gain` scales its requantization."""
    sizes = (window.rows.size, window.columns.size)
    shape = (1, *sizes, channels) if depthwise else (channels, *sizes, source.shape[3])
    depth = window.taps * (1 if depthwise else source.shape[3])
    clamp = [NO_CLAMP, RELU, RELU6][rng.integers(3)]
    op = DepthwiseConv(window, clamp) if depthwise else Conv(window, clamp)
    if source.quantization is None:
        weights = Tensor.constant("w", (rng.standard_normal(shape) / depth**0.5).astype(np.float32))
        bias = Tensor.constant("b", rng.standard_normal(channels).astype(np.float32))
        return builder.add(op, source, weights, bias)
    scales = gain * rng.uniform(0.2, 1, 1 if weight_zero else channels) / (90 * depth**0.5)
    grid = Quantization.of(scales, weight_zero, axis=3 if depthwise else 0)
    limit = max(int(128 / gain), 1)
    weights = Tensor.constant("w", rng.integers(-limit, limit, shape, np.int8), grid)
    bias = rng.integers(
        -30 * limit, 30 * limit, channels, np.int64 if source.dtype == np.int16 else np.int32
    )
    return builder.add(
        op, source, weights, Tensor.constant("b", bias), quantization=random_grid(rng, source.dtype)
    )


def random_filter_graph(rng, dtype=np.int8, *, depthwise=False):
    """One convolution with awkward sizes: the sweep that every kernel must pass."""
    depth = int(rng.choice([1, 2, 3, 4, 8, 16, 24, 32, rng.integers(1, 70)]))
    single = rng.random() < 0.1
    source = image(rng, (1, *((1, 1) if single else rng.integers(1, 18, 2)), depth), dtype)
    pointwise = not depthwise and rng.random() < 0.4
    window = Window() if pointwise else random_window(rng, source)
    if depthwise:
        channels = depth * int(rng.choice([1, 1, 1, 1, 2, 8]))
    else:
        channels = int(rng.choice([8, 16, 24, rng.integers(1, 50), rng.integers(1, 50)]))
    builder = Builder()
    gain = float(rng.choice([1, 1, 1, 1, 128]))
    weight_zero = int(rng.integers(-30, 30)) if rng.random() < 0.12 else 0
    output = add_filter(
        builder,
        rng,
        source,
        channels,
        window,
        depthwise=depthwise,
        gain=gain,
        weight_zero=weight_zero,
    )
    return builder.graph([source], [output])
