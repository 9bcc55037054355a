"""The AArch64 and Armv7 kernels give the reference's results, under QEMU."""

import re
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from graphs import add_filter, image, random_array, random_filter_graph, random_grid, random_window
from linux_boards import Sweep
from narrow_graphs import random_narrow_graph
from networks import random_network
from primitive_cases import MAKERS

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Builder, Quantization, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU
from picoinfer.graph.ops.convolution import Conv, DepthwiseConv
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.unary import Unary, UnaryFunction
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.platforms.export.sources import CSRC

CPUS = {"aarch64": ("cortex-a53", "cortex-a76", "max"), "armv7": ("cortex-a7",)}


def one_layer(source, add):
    builder = Builder()
    return builder.graph([source], [add(builder)])


def filter_graph(rng, shape, channels, window, dtype=np.int8, **options):
    source = image(rng, shape, dtype)
    return one_layer(source, lambda b: add_filter(b, rng, source, channels, window, **options))


def three_by_three(rng, dtype):
    """Every margin and stride, in rows as short as one pixel and long enough to cut."""
    stride, channels = int(rng.integers(1, 3)), int(rng.integers(1, 40))
    shape = (1, rng.integers(1, 4), rng.choice([1, 2, 3, 4, 5, rng.integers(6, 40)]), channels)
    margins = [(1, 1) if length < 3 else map(int, rng.integers(0, 2, 2)) for length in shape[1:3]]
    window = Window(*(Slide(3, stride, 1, *margin) for margin in margins))
    options = {"weight_zero": int(rng.choice([0, 0, 9])), "gain": float(rng.choice([1, 1, 128]))}
    return filter_graph(rng, shape, channels, window, dtype, depthwise=True, **options)


def unusual_filters(rng):
    """Deep patches that fill the scratch, wide windows, and one too tall for the tuned kernels."""
    for dtype in (np.int8, np.float32):
        yield filter_graph(rng, (1, 5, 7, 130), 19, Window(*[Slide(3, 1, 1, 1, 1)] * 2), dtype)
        yield filter_graph(rng, (1, 9, 9, 515), 33, Window(), dtype)
        yield filter_graph(rng, (1, 3, 4, 6), 20, Window(*[Slide(1, 1, 1, 2, 1)] * 2), dtype)
        for slide in (Slide(7, 1, 1, 3, 3), Slide(7, 2, 1, 2, 3), Slide(3, 1, 6, 6, 6)):
            window = Window(slide, slide)
            yield filter_graph(rng, (1, 9, 29, 21), 21, window, dtype, depthwise=True)
        tall = Window(Slide(130), Slide(1))
        yield filter_graph(rng, (1, 131, 2, 5), 5, tall, dtype, depthwise=True)
    yield filter_graph(rng, (1, 4, 9, 7), 35, Window(Slide(2), Slide(2)), depthwise=True)
    yield filter_graph(rng, (1, 4, 9, 37), 35, Window(), weight_zero=-100)


@cache
def filters():
    rng = np.random.default_rng(0)
    graphs = [
        *unusual_filters(rng),
    ]
    graphs += [three_by_three(rng, dtype) for dtype in [np.int8, np.int8, np.float32] * 40]
    for dtype, cases in ((np.int8, 120), (np.float32, 50)):
        for depthwise in (False, True):
            graphs += [random_filter_graph(rng, dtype, depthwise=depthwise) for _ in range(cases)]
    graphs += [random_narrow_graph(rng, bits) for bits in (4, 2) for _ in range(50)]
    return Sweep(graphs, rng, finely_cut=True)


@cache
def extremes():
    """Products of -128 and -128, of which two overflow 16 bits."""
    source = Tensor("input", (1, 5, 5, 24), np.dtype(np.int8), Quantization.of(1.0))
    window = Window(Slide(3), Slide(3))
    graphs = []
    for op, shape in ((Conv(window), (24, 3, 3, 24)), (DepthwiseConv(window), (1, 3, 3, 24))):
        weights = Tensor.constant("w", np.full(shape, -128, np.int8), Quantization.of(1.0))
        bias = Tensor.constant("b", np.zeros(24, np.int32))
        grid = Quantization.of(weights.size / 24 * 200)
        builder = Builder()
        graphs.append(
            builder.graph([source], [builder.add(op, source, weights, bias, quantization=grid)])
        )
    return Sweep(graphs, None, inputs=[[np.full(source.shape, -128, np.int8)]] * 2)


def pool_graph(rng, kind, dtype):
    source = image(rng, (1, *rng.integers(5, 12, 2), rng.integers(1, 70)), dtype)
    whole = Window(Slide(source.shape[1]), Slide(source.shape[2]))
    op = kind(
        random_window(rng, source) if rng.integers(3) else whole, (NO_CLAMP, RELU)[rng.integers(2)]
    )
    return one_layer(source, lambda builder: builder.add(op, source))


def mean_graph(rng, dtype):
    source = image(rng, (1, *rng.integers(1, 12, 2), rng.integers(1, 200)), dtype)
    grid = random_grid(rng, dtype)
    return one_layer(source, lambda builder: builder.add(GlobalMean(), source, quantization=grid))


@cache
def pools():
    rng = np.random.default_rng(1)
    graphs = []
    for dtype in [np.int8, np.float32] * 12:
        graphs += [pool_graph(rng, kind, dtype) for kind in (MaxPool, AveragePool)]
        graphs.append(mean_graph(rng, dtype))
    return Sweep(graphs, rng)


@cache
def arithmetic():
    """Every pair of int8 values, then the general primitives."""
    rng = np.random.default_rng(2)
    values = np.arange(-128, 128, dtype=np.int8)
    pairs = [np.resize(side, (1, 3, 7, 3121)) for side in np.meshgrid(values, values)]
    cases = []
    for index, function in enumerate(
        [BinaryFunction.ADD, BinaryFunction.MUL, BinaryFunction.SUB] * 4
    ):
        inputs = [Tensor(name, pairs[0].shape, values.dtype, random_grid(rng)) for name in "ab"]
        builder = Builder()
        op = Binary(function, (NO_CLAMP, RELU)[index % 2])
        output = builder.add(op, *inputs, quantization=random_grid(rng))
        cases.append((builder.graph(inputs, [output]), pairs))
    for function in (BinaryFunction.ADD, BinaryFunction.SUB, BinaryFunction.MUL):
        for shapes in permutations([(256, 1), (1, 256)]):
            inputs = [
                Tensor(name, shape, values.dtype, random_grid(rng))
                for name, shape in zip("ab", shapes, strict=True)
            ]
            builder = Builder()
            output = builder.add(Binary(function), *inputs, quantization=random_grid(rng))
            cases.append((builder.graph(inputs, [output]), list(map(values.reshape, shapes))))
    for function in (
        UnaryFunction.HARD_SWISH,
        UnaryFunction.HARD_SIGMOID,
        UnaryFunction.LEAKY_RELU,
    ):
        source = image(rng, (1, 3, 5, 7), np.float32)
        builder = Builder()
        output = builder.add(Unary(function, 0.3, 0.4), source)
        cases.append((builder.graph([source], [output]), [3 * random_array(source, rng)]))
    cases += [make(np.random.default_rng(seed)) for make in MAKERS.values() for seed in range(8)]
    for name in ("binary_float", "binary_quantized", "unary", "matmul"):
        cases += [MAKERS[name](np.random.default_rng(seed)) for seed in range(8, 50)]
    graphs, inputs = zip(*cases, strict=True)
    return Sweep(graphs, rng, inputs=inputs)


@cache
def networks():
    """With the least RAM, layers are fused and their tensors are rings of rows."""
    rng = np.random.default_rng(3)
    return Sweep(
        [random_network(rng, dtype) for dtype in [np.int8, np.int8, np.float32] * 8],
        rng,
        ram=SMALLEST,
    )


def listed_kernels(*tables):
    text = "".join((CSRC / "kernels" / table).read_text() for table in tables)
    return set(re.findall(r"PINF_KERNEL\((\w+)", text))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("folder", CPUS)
def test_every_kernel_matches_the_reference_on_any_window(folder, compiler):
    ran = set()
    for sweep in (filters(), extremes(), pools(), arithmetic(), networks()):
        for cpu, threads in product(CPUS[folder], (1, 3)):
            ran |= sweep.check(f"linux-{folder}", cpu, compiler, threads)
    assert listed_kernels(f"{folder}/kernels.def", "neon/shared.def") - ran == set()


def test_an_armv7_without_neon_gets_portable_kernels():
    ran = extremes().check("linux-armv7", "cortex-a7,neon=off")
    assert ran == {"pinf_conv_i8_portable", "pinf_depthwise_i8_portable"}
