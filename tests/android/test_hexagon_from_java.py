"""The APK's own library on the host's JVM, with Qualcomm's emulator for an NPU."""

import os
import re
import subprocess
from zipfile import ZipFile

import pytest
from android_app import AAR, SOURCES, build_packages, output_of, unpack_library
from hexagon import SOC, FailingRuns, library_folder, noise, on_npu, onnxruntime_file, split_model
from onnx_models import conversion

from picoinfer.runtime import Model

pytestmark = pytest.mark.xdist_group("android")

# The model, the mode and the folder; what Java then says; and the mode that gives the same output.
CASES = {
    "missing-required": ("split REQUIRE empty", "cannot be opened: .*libonnxruntime.so", None),
    "missing": ("split PREFER empty", r"^\[CPU, FALLBACK\] .*libonnxruntime.so", "off"),
    "required": ("split REQUIRE lib", r"^\[CPU, NPU\] null", "require"),
    "off": ("split OFF lib", r"^\[CPU, FALLBACK\] the NPU is turned off", "off"),
    "failing-required": ("failing REQUIRE lib", "did not finish: the run on the Hexagon", None),
    "failing": ("failing PREFER lib", r"^\[CPU, FALLBACK\] the run on the Hexagon", "off"),
    "plain-required": ("plain REQUIRE lib", "no NPU partition: convert it with --npu", None),
    "plain": ("plain PREFER lib", r"^\[CPU\] null", "off"),
}


def gather_libraries(folder):
    """In one folder, as an app has them."""
    (folder / "lib").mkdir()
    for library in library_folder().glob("*.so"):
        (folder / "lib" / library.name).symlink_to(library)
    (folder / "lib/libonnxruntime.so").symlink_to(onnxruntime_file())
    (folder / "onnxruntime_qnn.libs").symlink_to(library_folder().with_suffix(".libs"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hexagon")
    gather_libraries(folder)
    build_packages()
    unpack_library("x86_64", folder / "native")
    (folder / "split").write_bytes(on_npu(split_model()))
    (folder / "failing").write_bytes(on_npu(split_model(), FailingRuns(SOC)))
    (folder / "plain").write_bytes(conversion(split_model()).data)
    (folder / "input.bin").write_bytes(noise().tobytes())
    with ZipFile(AAR) as aar:
        path = os.pathsep.join((str(folder), aar.extract("classes.jar", folder)))
    output_of("javac", "-cp", path, "-d", folder, SOURCES / "java/HexagonRuns.java")
    arguments = [word for name, case in CASES.items() for word in (name, *case[0].split())]
    done = subprocess.run(
        ["java", "-Xcheck:jni", "-XX:-UsePerfData", "-cp", path, "HexagonRuns", *arguments],
        cwd=folder,
        env={**os.environ, "LD_LIBRARY_PATH": str(folder / "native")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning" not in done.stdout.lower()
    (folder / "log").write_text(done.stderr)
    return folder


@pytest.mark.parametrize("name", CASES)
def test_java_gives_pythons_output_and_says_where_it_ran(folder, name):
    _, outcome, mode = CASES[name]
    assert re.search(outcome, (folder / f"{name}.txt").read_text())
    if mode:
        (expected,) = Model(folder / "split", npu=mode).run(noise())
        assert (folder / f"{name}.bin").read_bytes() == expected.tobytes()


def test_each_fallback_that_nobody_asked_for_is_logged_once(folder):
    logged = re.findall(r"(\w+) falls back to the CPU", (folder / "log").read_text())
    assert logged == ["split", "failing"]
