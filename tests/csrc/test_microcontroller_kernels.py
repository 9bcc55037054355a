"""The microcontrollers' kernels against the reference, on emulated boards."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import firmware
import numpy as np
import pytest
from firmware import BOARD_OF, emulate_many
from graphs import (
    add_filter,
    assert_same,
    compiled,
    image,
    random_array,
    random_filter_graph,
    random_grid,
    random_slide,
    random_window,
)
from narrow_graphs import random_narrow_graph

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU, RELU6, Clamp
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.platforms.boards import find_board
from picoinfer.platforms.errors import FirmwareError
from picoinfer.platforms.export.contents import runtime_contents
from picoinfer.platforms.export.kernels import tuned_kernels
from picoinfer.platforms.targets import find_target

TARGETS = ["cortex-m4", "rv32", "cortex-m0"]
CLAMPS = [NO_CLAMP, RELU, RELU6, Clamp(-1, 1), Clamp(0.5, 2), Clamp(-2, -0.5)]


def square_window(source, size, stride=1):
    return Window(*(Slide.same(length, size, stride, 1) for length in source.shape[1:3]))


def convolution(rng):
    return random_filter_graph(rng)


def depthwise(rng):
    return random_filter_graph(rng, depthwise=True)


def sub_byte_convolution(rng):
    return random_narrow_graph(rng, int(rng.choice([4, 2])))


def wide_depthwise(rng):
    """Several strips across, or several bands down."""
    sides = rng.permutation([rng.integers(1, 5), rng.integers(20, 70)])
    source = image(rng, (1, *sides, rng.choice([4, 8, 7])))
    window = square_window(source, int(rng.choice([3, 3, 5, 7])), int(rng.integers(1, 3)))
    builder = Builder()
    output = add_filter(builder, rng, source, source.shape[3], window, depthwise=True)
    return builder.graph([source], [output])


def temporal_depthwise(rng):
    source = image(rng, (1, rng.integers(8, 20), rng.integers(1, 3), rng.integers(2, 30)))
    window = Window(random_slide(rng, source.shape[1], rng.integers(2, 9)), Slide(1))
    builder = Builder()
    output = add_filter(builder, rng, source, source.shape[3], window, depthwise=True)
    return builder.graph([source], [output])


def matrix_by_vector(rng):
    source = image(rng, (1, 1, 1, rng.integers(1, 300)))
    builder = Builder()
    output = add_filter(
        builder, rng, source, int(rng.choice([16, 31, rng.integers(1, 40)])), Window()
    )
    return builder.graph([source], [output])


def extreme_scales(rng):
    """Powers of two make ties. Biases are as large as the scale allows, up to 31 bits."""
    kind = rng.integers(3)
    source = image(rng, (1, *((1, 1) if kind == 0 else (5, 7)), 16))
    source = replace(source, quantization=Quantization.of(1 / 32, rng.integers(-9, 9)))
    builder = Builder()
    window = square_window(source, 3 if kind == 2 else 1)
    add_filter(builder, rng, source, 16, window, depthwise=kind == 2)
    node = builder.nodes[0]
    least, greatest = [(-12, -2), (-16, -10), (-36, -2), (-4, 3)][rng.integers(4)]
    scales = 2.0 ** rng.integers(least, greatest, 16) * rng.choice([1, 1, 1.5, 1.999], 16)
    shape = node.inputs[1].shape
    grid = Quantization.of(scales, axis=3 if kind == 2 else 0)
    weights = rng.integers(-1, 2, shape) * (rng.random(shape) < 0.1)
    halves = np.clip(rng.integers(-300, 300, 16) / 2 / scales, -(2**31) + 9999, 2**31 - 9999)
    builder = Builder()
    output = builder.add(
        replace(node.op, clamp=CLAMPS[rng.choice([0, 0, 0, *range(len(CLAMPS))])]),
        source,
        Tensor.constant("w", weights.astype(np.int8), grid),
        Tensor.constant("b", halves.astype(np.int32)),
        quantization=Quantization.of(1 / 32, rng.choice([-128, 0, 127, 30])),
    )
    return builder.graph([source], [output])


def pool(rng):
    source = image(rng, (1, *rng.integers(5, 12, 2), rng.integers(1, 20)))
    whole = Window(Slide(source.shape[1]), Slide(source.shape[2]))
    window = random_window(rng, source) if rng.random() < 0.8 else whole
    builder = Builder()
    if rng.random() < 0.15:
        output = builder.add(GlobalMean(), source, quantization=random_grid(rng))
    else:
        kind = [MaxPool, AveragePool][rng.integers(2)]
        output = builder.add(kind(window, CLAMPS[rng.integers(len(CLAMPS))]), source)
    return builder.graph([source], [output])


def addition(rng):
    shape = (1, 3, int(rng.integers(1, 30)), int(rng.integers(1, 40)))
    grids = [random_grid(rng) for _ in range(3)]
    if rng.random() < 0.5:
        grids = [Quantization.of(2.0 ** -rng.integers(4, 8), grid.zero_point) for grid in grids]
    inputs = [Tensor(f"x{i}", shape, np.dtype(np.int8), grids[i]) for i in range(2)]
    builder = Builder()
    op = Binary(BinaryFunction.ADD, CLAMPS[rng.integers(len(CLAMPS))])
    return builder.graph(inputs, [builder.add(op, *inputs, quantization=grids[2])])


def network(rng):
    """Under the least RAM, its layers run a row at a time on rings."""
    source = image(rng, (1, rng.integers(20, 30), rng.integers(5, 14), rng.choice([1, 3, 4])))
    channels = int(rng.choice([8, 12, 7]))
    builder = Builder()
    stem = add_filter(builder, rng, source, channels, random_window(rng, source))
    wide = add_filter(builder, rng, stem, 3 * channels, Window())
    window = square_window(wide, int(rng.choice([3, 3, 5])))
    wide = add_filter(builder, rng, wide, 3 * channels, window, depthwise=True)
    narrow = add_filter(builder, rng, wide, channels, square_window(wide, int(rng.choice([1, 3]))))
    total = builder.add(Binary(BinaryFunction.ADD), stem, narrow, quantization=random_grid(rng))
    pooled = builder.add([MaxPool, AveragePool][rng.integers(2)](square_window(total, 3)), total)
    if rng.random() < 0.3:
        pooled = builder.add(GlobalMean(), pooled, quantization=random_grid(rng))
    return builder.graph([source], [pooled])


COUNTS = {
    convolution: 100,
    depthwise: 80,
    sub_byte_convolution: 40,
    wide_depthwise: 20,
    temporal_depthwise: 8,
    matrix_by_vector: 10,
    extreme_scales: 60,
    pool: 40,
    addition: 24,
    network: 12,
}


@cache
def sweep():
    """Each case's name, graph, inputs and outputs."""
    cases = []
    for make, count in COUNTS.items():
        for seed in range(count):
            rng = np.random.default_rng(seed)
            graph = make(rng)
            inputs = [random_array(tensor, rng) for tensor in graph.inputs]
            cases.append((f"{make.__name__} {seed}", graph, inputs, Reference(graph).run(*inputs)))
    return cases


@cache
def files(target):
    return [
        compiled(graph, target, ram=SMALLEST if len(graph.nodes) > 1 else None)
        for _, graph, _, _ in sweep()
    ]


def run_sweep(target, compiler, flags=()):
    jobs = [(data, case[2]) for data, case in zip(files(target), sweep(), strict=True)]
    results = emulate_many(jobs, BOARD_OF[target], compiler, flags=flags)
    for (name, graph, _, expected), result in zip(sweep(), results, strict=True):
        try:
            assert_same(result.outputs, expected)
        except AssertionError as error:
            error.add_note(f"{name}: {result.layers}\n{[node.op for node in graph.nodes]}")
            raise
    return {layer.kernel for result in results for layer in result.layers}


@pytest.mark.parametrize("target", [*TARGETS, "cortex-m55"])
def test_every_kernel_matches_the_reference(target):
    listed = {kernel.function for kernel in tuned_kernels(find_board(BOARD_OF[target]).processor)}
    # test_encoder_kernels.py sweeps attention.
    assert run_sweep(target, "gcc") >= listed - {"pinf_attention_i8_helium"}


@pytest.mark.parametrize(
    ("target", "compiler", "flags"),
    [
        ("cortex-m4", "clang", ["-Os", "-fno-omit-frame-pointer"]),
        ("cortex-m4", "gcc", ["-O0", "-mno-unaligned-access"]),
        ("rv32", "clang", ["-Os", "-fno-omit-frame-pointer"]),
        ("cortex-m0", "clang", ["-O0"]),
        ("cortex-m55", "clang", ["-Os", "-fno-omit-frame-pointer"]),
        ("cortex-m55", "gcc", ["-O0"]),
    ],
)
def test_other_builds_give_the_same_bits(target, compiler, flags):
    run_sweep(target, compiler, flags)


@pytest.mark.parametrize("target", [*TARGETS, "cortex-m55"])
def test_kernels_compute_any_window_and_write_nothing_else(target, monkeypatch):
    def with_split_windows(tables):
        contents = runtime_contents(tables)
        (share,) = (path for path in contents if Path(path).name == "share.c")
        return {**contents, share: Path(__file__).with_name("split_windows.c").read_text()}

    monkeypatch.setattr(firmware, "runtime_contents", with_split_windows)
    run_sweep(target, "gcc")


@pytest.mark.parametrize("is_depthwise", [False, True])
@pytest.mark.parametrize("name", TARGETS)
def test_a_file_with_too_little_scratch_is_refused(name, is_depthwise, monkeypatch):
    kind = type(find_target(name))
    recipe = kind.recipe
    monkeypatch.setattr(kind, "recipe", lambda *given: replace(recipe(*given), scratch_bytes=0))
    rng = np.random.default_rng(0)
    source = image(rng, (1, 6, 6, 8))
    builder = Builder()
    output = add_filter(builder, rng, source, 8, square_window(source, 5), depthwise=is_depthwise)
    data = compiled(builder.graph([source], [output]), name)
    with pytest.raises(FirmwareError, match="tables contradict each other"):
        emulate_many([(data, [random_array(source, rng)])], BOARD_OF[name])
