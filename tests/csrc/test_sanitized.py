"""The core and this machine's kernels under AddressSanitizer and UndefinedBehaviorSanitizer."""

import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bundles import bundled, decoder_bundle
from edge_filters import edge_filter_graph
from graphs import assert_same, compiled, random_array, random_filter_graph
from narrow_graphs import random_narrow_graph
from networks import random_network
from npu import DoubleCompiler, converted
from primitive_cases import MAKERS, random_matrix
from requirements import ROOT, require_tools

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Builder, Reference, Tensor
from picoinfer.graph.ops.dense import WIDTHS
from picoinfer.platforms.storage import PRESETS
from picoinfer.runtime import Model

# They share one build.
pytestmark = pytest.mark.xdist_group("sanitized")

FLAGS = "-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def harness():
    require_tools("cmake")
    build = ROOT / "build" / "sanitized"
    source = Path(__file__).parent / "harness"
    subprocess.run(["cmake", "-S", source, "-B", build, f"-DCMAKE_C_FLAGS={FLAGS}"], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", "2"], check=True)

    def run(*arguments):
        done = subprocess.run(
            [build / "run_models", *map(str, arguments)], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[:4000]
        return done.stdout.split()

    return run


def dense_cases():
    """Each width has a kernel of its own for one row, and another for many."""
    rng = np.random.default_rng(0)
    for bits in (*WIDTHS, 16, 32):
        for rows, channels in ((1, 150), (2, 16), (7, 23), (9, 48)):
            builder, x = Builder(), Tensor("x", (rows, 141), np.dtype(np.float32))
            bias = Tensor.constant("b", rng.standard_normal(channels, np.float32))
            result = random_matrix(rng, channels, 141, bits).multiply(builder, x, bias)
            yield builder.graph([x], [result]), [random_array(x, rng)], {}


def cases():
    yield from dense_cases()
    for seed in range(180):
        rng = np.random.default_rng(seed)
        dtype = [np.int8, np.int8, np.float32, np.int8, np.float32, np.int16, np.int8][seed % 7]
        graph = random_filter_graph(rng, dtype, depthwise=seed % 2)
        yield graph, [random_array(graph.inputs[0], rng)], {}
    for seed in range(60):
        graph = edge_filter_graph(seed)
        yield graph, [random_array(graph.inputs[0], np.random.default_rng(seed))], {}
    for seed in range(24):
        rng = np.random.default_rng(seed)
        graph = random_network(rng, np.int8 if seed % 4 else np.float32)
        storage = PRESETS["spi-nor"] if seed % 3 == 0 else None
        yield graph, [random_array(graph.inputs[0], rng)], {"ram": SMALLEST, "storage": storage}
        graph = random_narrow_graph(rng, [4, 2][seed % 2])
        yield graph, [random_array(graph.inputs[0], rng)], {}
    for make in MAKERS.values():
        for seed in range(8):
            yield *make(np.random.default_rng(seed)), {}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each file, with the portable kernels' outputs."""
    folder = tmp_path_factory.mktemp("models")
    expected = {}
    for index, (graph, inputs, budget) in enumerate(cases()):
        path = folder / f"{index}.pinf"
        path.write_bytes(compiled(graph, **budget))
        Path(f"{path}.in").write_bytes(b"".join(array.tobytes() for array in inputs))
        expected[path] = Model(path, kernels="portable")._open().run(inputs)
    return expected


def assert_outputs(models):
    for path, expected in models.items():
        data = Path(f"{path}.out").read_bytes()
        offsets = np.cumsum([0, *(array.nbytes for array in expected)])
        actual = [
            np.frombuffer(data, array.dtype, array.size, offset).reshape(array.shape)
            for array, offset in zip(expected, offsets, strict=False)
        ]
        assert_same(actual, expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_tuned_kernels_match_the_portable_ones(harness, models, threads):
    harness("run", threads, 0, *models)
    assert_outputs(models)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 kernels")
def test_every_x86_kernel_is_swept_with_vnni_emulated(harness, models):
    ran = set(harness("run", 1, 0, *models))
    for feature in (2, 4):
        ran.update(harness("run", 2, feature, *models))
        assert_outputs(models)
    listed = re.findall(r"PINF_KERNEL\((\w+)", (ROOT / "csrc/kernels/x86/kernels.def").read_text())
    # A CPU with VNNI of its own never chooses the kernels listed after that.
    superseded = {"pinf_conv_i8_6x16_avx2", "pinf_conv_i8_6x16_avxvnni"}
    superseded |= {"pinf_dense_grouped_4x16_avx2", "pinf_dense_grouped_4x16_avxvnni"}
    has_vnni = "vnni" in Path("/proc/cpuinfo").read_text()
    assert set(listed) - ran <= (superseded if has_vnni else set())


def test_partitions_and_damaged_ones_stay_in_bounds(harness, tmp_path):
    expected = {}
    for seed in range(12):
        rng = np.random.default_rng(seed)
        graph, path = random_network(rng), tmp_path / f"{seed}.pinf"
        refused = {node for node in graph.nodes[1:] if rng.random() < 0.3}
        converted(graph, DoubleCompiler(refused.__contains__)).save(path)
        inputs = [random_array(graph.inputs[0], rng)]
        Path(f"{path}.in").write_bytes(inputs[0].tobytes())
        expected[path] = Reference(graph).run(*inputs)
    harness("run", 1, 0, *expected)
    assert_outputs(expected)
    (mutants_run,) = harness("mutate", 300, 0, *expected)
    assert int(mutants_run) > 20 * len(expected)


def test_damaged_tables_with_a_mended_checksum_stay_in_bounds(harness, models):
    (mutants_run,) = harness("mutate", 150, 0, *models)
    assert int(mutants_run) > 5 * len(models)


def test_damaged_entry_points_stay_in_bounds(harness, tmp_path):
    bundle = decoder_bundle(np.random.default_rng(0), layers=1, vocabulary=200, chunk=4)
    paths = [tmp_path / "resident.pinf", tmp_path / "streamed.pinf"]
    paths[0].write_bytes(bundled(bundle))
    paths[1].write_bytes(bundled(bundle, storage=PRESETS["sd"], ram=SMALLEST))
    (mutants_run,) = harness("mutate", 2000, 0, *paths)
    assert int(mutants_run) > 100
