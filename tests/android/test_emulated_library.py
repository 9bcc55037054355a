"""The APK's own Arm libraries under QEMU, called through their JNI functions by a C driver."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from android_app import build_driver, build_packages, from_apk, output_of
from graphs import assert_same, compiled, random_array, random_filter_graph
from primitive_cases import MAKERS
from requirements import require_tools, zoo_path

from picoinfer.converters import convert
from picoinfer.runtime import Model

pytestmark = pytest.mark.xdist_group("android")

QEMU = {"arm64-v8a": "qemu-aarch64", "armeabi-v7a": "qemu-arm"}
CPUS = [
    ("arm64-v8a", "cortex-a53", {"neon"}),
    ("arm64-v8a", "cortex-a76", {"neon", "dotprod"}),
    ("arm64-v8a", "max", {"neon", "dotprod", "i8mm"}),
    ("armeabi-v7a", "cortex-a7", {"neon"}),
]


@dataclass(frozen=True)
class Case:
    stem: Path
    expected: list

    @classmethod
    def write(cls, stem, data, inputs):
        stem.with_suffix(".pinf").write_bytes(data)
        stem.with_suffix(".in").write_bytes(b"".join(array.tobytes() for array in inputs))
        return cls(stem, Model(data).run(*inputs))

    def check(self):
        result = self.stem.with_suffix(".out")
        with result.open("rb") as file:
            outputs = [
                np.frombuffer(file.read(array.nbytes), array.dtype).reshape(array.shape)
                for array in self.expected
            ]
        result.unlink()
        try:
            assert_same(outputs, self.expected)
        except AssertionError as error:
            error.add_note(self.stem.name)
            raise


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Checks cases on a CPU, and gives the names of the kernels that ran."""
    require_tools(*QEMU.values())
    build_packages()
    drivers = {abi: build_driver(abi, tmp_path_factory.mktemp(abi)) for abi in QEMU}

    def run(abi, cpu, cases, threads=1):
        stems = [case.stem for case in cases]
        kernels = output_of(QEMU[abi], "-cpu", cpu, *drivers[abi], threads, *stems)
        for case in cases:
            case.check()
        return set(kernels.split())

    return run


@pytest.fixture(scope="module")
def app_cases(tmp_path_factory):
    build_packages()
    folder = tmp_path_factory.mktemp("app")
    inputs = np.frombuffer(from_apk("assets/selftest/inputs.bin"), np.int8)
    return [
        Case.write(folder / f"{name}-{index}", from_apk(f"assets/models/{name}.pinf"), [picture])
        for name in ("plain", "streamed-input", "streamed-weights")
        for index, picture in enumerate(inputs.reshape(-1, 1, 28, 28, 1)[2:8])
    ]


@pytest.fixture(scope="module")
def operator_cases(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("operators"), np.random.default_rng(8)
    made = {name: make(rng) for name, make in MAKERS.items()}
    for index in range(24):
        dtype = (np.int8, np.int8, np.float32)[index % 3]
        graph = random_filter_graph(rng, dtype, depthwise=index % 2 == 1)
        made[f"filter-{index}"] = graph, [random_array(graph.inputs[0], rng)]
    return [
        Case.write(folder / name, compiled(graph), inputs) for name, (graph, inputs) in made.items()
    ]


@pytest.fixture(scope="module")
def zoo_cases(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("zoo"), np.random.default_rng(8)
    cases = []
    for name in ("kws_int8", "resnet8_int8", "vww_int8"):
        data = convert(zoo_path(f"models/mlperf_tiny/{name}.tflite")).data
        cases.append(Case.write(folder / name, data, [random_array(Model(data).inputs[0], rng)]))
    return cases


@pytest.mark.parametrize(("abi", "cpu", "extensions"), CPUS)
def test_the_apps_models_give_the_hosts_bits_with_the_cpus_kernels(
    run, app_cases, abi, cpu, extensions
):
    kernels = run(abi, cpu, app_cases, threads=2)
    assert {name.rpartition("_")[2] for name in kernels} & {"neon", "dotprod", "i8mm"} == extensions


@pytest.mark.parametrize(("abi", "cpu", "_"), CPUS)
def test_other_operators_give_the_hosts_results(run, operator_cases, abi, cpu, _):
    assert run(abi, cpu, operator_cases)


@pytest.mark.parametrize(("abi", "cpu", "_"), CPUS)
def test_zoo_models_give_the_hosts_bits(run, zoo_cases, abi, cpu, _):
    assert run(abi, cpu, zoo_cases)
