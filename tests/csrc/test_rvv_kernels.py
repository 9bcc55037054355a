"""The RISC-V V kernels against the reference, under QEMU at several vector lengths."""

import re
from functools import cache

import numpy as np
import pytest
from graphs import (
    add_filter,
    assert_same,
    compiled,
    image,
    random_array,
    random_filter_graph,
    random_grid,
    random_window,
)
from linux_boards import Sweep, emulate_many
from narrow_graphs import random_narrow_graph
from networks import random_network
from primitive_cases import MAKERS
from requirements import ROOT, zoo_path

from picoinfer.converters import convert
from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.runtime import Model

BOARD = "linux-riscv64"
WITHOUT_V = "rv64,v=false"


def with_vectors(bits):
    return f"rv64,v=true,vlen={bits},vext_spec=v1.0"


def convolution(rng, dtype):
    return random_filter_graph(rng, dtype)


def depthwise(rng, dtype):
    return random_filter_graph(rng, dtype, depthwise=True)


def one_filter(rng, source, channels, window, **options):
    builder = Builder()
    return builder.graph([source], [add_filter(builder, rng, source, channels, window, **options)])


def large_convolution(rng, dtype):
    """Several slices of depth and blocks of channels, with enough work to share among threads."""
    size = int(rng.choice([1, 3]))
    source = image(rng, (1, 2, rng.integers(3, 14), rng.integers(270, 600) // size**2), dtype)
    window = Window(*(Slide.same(length, size, 1, 1) for length in source.shape[1:3]))
    return one_filter(rng, source, int(rng.integers(65, 140)), window)


def matrix_by_vector(rng, dtype):
    source = image(rng, (1, 1, 1, rng.integers(1, 100)), dtype)
    return one_filter(rng, source, int(rng.integers(1, 150)), Window())


def tall_depthwise(rng, dtype):
    """Windows on either side of the most that the kernels take."""
    source = image(rng, (1, 36, 12, 5), dtype)
    window = Window(Slide(int(rng.integers(31, 35))), Slide(int(rng.integers(1, 11))))
    return one_filter(rng, source, 5, window, depthwise=True)


def pool(rng, dtype):
    source = image(rng, (1, *rng.integers(5, 9, 2), rng.integers(1, 80)), dtype)
    builder = Builder()
    if rng.random() < 0.3:
        output = builder.add(GlobalMean(), source, quantization=random_grid(rng, dtype))
    else:
        kind = [MaxPool, AveragePool][rng.integers(2)]
        op = kind(random_window(rng, source), [NO_CLAMP, RELU][rng.integers(2)])
        output = builder.add(op, source)
    return builder.graph([source], [output])


def addition(rng):
    """Scales that are powers of two make ties."""
    grids = [random_grid(rng) for _ in range(3)]
    if rng.random() < 0.5:
        grids = [Quantization.of(2.0 ** -rng.integers(4, 8), grid.zero_point) for grid in grids]
    shape = (1, 3, int(rng.integers(1, 30)), int(rng.integers(1, 40)))
    inputs = [Tensor(f"x{i}", shape, np.dtype(np.int8), grids[i]) for i in range(2)]
    builder = Builder()
    op = Binary(BinaryFunction.ADD, [NO_CLAMP, RELU][rng.integers(2)])
    return builder.graph(inputs, [builder.add(op, *inputs, quantization=grids[2])])


COUNTS = {
    convolution: 50,
    depthwise: 50,
    large_convolution: 4,
    matrix_by_vector: 6,
    tall_depthwise: 4,
    pool: 16,
}


@cache
def sweeps():
    rng = np.random.default_rng(0)
    layers = [addition(rng) for _ in range(16)]
    layers += [random_narrow_graph(rng, bits) for bits in (4, 2) for _ in range(12)]
    for make, count in COUNTS.items():
        layers += [make(rng, np.int8) for _ in range(count)]
        layers += [make(rng, np.float32) for _ in range(count // 2 + 1)]
    networks = [random_network(rng, dtype) for dtype in (np.int8, np.float32) for _ in range(5)]
    return Sweep(layers, rng), Sweep(networks, rng, ram=SMALLEST)


@cache
def primitive_cases():
    """The files, inputs and outputs of general primitives that have a kernel with V."""
    cases = []
    for make in MAKERS.values():
        for seed in range(40):
            graph, inputs = make(np.random.default_rng(seed))
            data = compiled(graph)
            operators = Model(data, kernels="portable").describe().operators
            names = {f"pinf_{step.kernel}".replace("_portable", "_rvv") for step in operators}
            if names & listed_kernels():
                cases.append(((data, inputs), Reference(graph).run(*inputs)))
    return cases


@cache
def listed_kernels():
    listing = (ROOT / "csrc/kernels/rvv/kernels.def").read_text()
    return set(re.findall(r"PINF_KERNEL\((\w+)", listing))


@pytest.mark.parametrize(("bits", "threads"), [(128, 1), (256, 3), (1024, 1)])
def test_every_kernel_matches_the_reference(bits, threads):
    cpu = with_vectors(bits)
    ran = set().union(*(sweep.check(BOARD, cpu, threads=threads) for sweep in sweeps()))
    cases, expected = zip(*primitive_cases(), strict=True)
    for result, outputs in zip(emulate_many(cases, BOARD, cpu), expected, strict=True):
        assert_same(result.outputs, outputs)
        ran |= {layer.kernel for layer in result.layers}
    assert listed_kernels() - ran == set()


@cache
def zoo_case(name):
    data = convert(zoo_path(f"models/{name}.tflite")).data
    model = Model(data)
    inputs = [random_array(tensor, np.random.default_rng(0)) for tensor in model.inputs]
    return (data, inputs), model.run(*inputs)


@pytest.mark.parametrize("cpu", [with_vectors(128), with_vectors(256), WITHOUT_V])
def test_one_file_gives_the_host_s_results_with_the_best_kernels(cpu):
    tiny = ("kws_int8", "resnet8_int8", "vww_int8", "resnet8_f32")
    names = [*(f"mlperf_tiny/{name}" for name in tiny), "mobile/mobilenet_v2_224_int8"]
    cases, expected = zip(*map(zoo_case, names), strict=True)
    for result, outputs in zip(emulate_many(cases, BOARD, cpu), expected, strict=True):
        assert_same(result.outputs, outputs)
        ending = "_portable" if cpu == WITHOUT_V else "_rvv"
        assert all(layer.kernel.endswith(ending) for layer in result.layers if layer.macs)
