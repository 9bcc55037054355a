"""Separate projects build against the SDK, and get TFLite Micro's output from a model."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from checkpoints import write_checkpoint
from hexagon import library_folder, noise, on_npu, onnxruntime_file, split_model
from peers import TFLiteMicro
from requirements import ROOT, require_tools

from picoinfer.converters import convert
from picoinfer.runtime import Model, TextModel

# They share builds.
pytestmark = pytest.mark.xdist_group("sdk")

SOURCE_MODEL = ROOT / "cli/demo_data/fashion.tflite"
SAMPLE = ROOT / "samples/c"
CONSUMER = Path(__file__).parent / "consumer"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
MINGW = "x86_64-w64-mingw32-"


def run(*command, **environment):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout


def build(source, folder, *options):
    require_tools("cmake")
    run("cmake", "-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=Debug", *options)
    run("cmake", "--build", folder, "--parallel", "2")
    return folder


def install(folder, *options):
    """Moved after installing, so that no path of the build can be in use."""
    flags = ["-DPICOINFER_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib", "-DCMAKE_C_FLAGS_DEBUG=-O0"]
    build(ROOT, folder / "build", *flags, *options)
    run("cmake", "--install", folder / "build", "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved here")


def toolchain(name):
    return f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/toolchains/{name}.cmake"


def public_functions():
    headers = "".join(path.read_text() for path in (ROOT / "csrc/include").glob("*.h"))
    return set(re.findall(r"^PINF_API .*?(\w+)\(", headers, re.MULTILINE))


def symbols(*arguments):
    listing = run("nm", "--defined-only", "--extern-only", *arguments)
    return set(re.findall(r"^[0-9a-f]+ \w (\S+)$", listing, re.MULTILINE))


def needs_shared_library(program):
    return "libpicoinfer.so.0.1" in run("readelf", "--dynamic", program)


class Case:
    """The demo model, whole and streamed, with an input and the right output."""

    def __init__(self, folder):
        self.whole, self.streamed = folder / "whole.pinf", folder / "streamed.pinf"
        self.input, self.output = folder / "input.bin", folder / "output.bin"
        convert(SOURCE_MODEL).save(self.whole)
        convert(SOURCE_MODEL, stream_weights=True).save(self.streamed)
        (info,) = Model(self.whole).inputs
        image = np.random.default_rng(0).integers(-128, -60, info.shape).astype(info.dtype)
        self.input.write_bytes(image.tobytes())
        (self.expected,) = TFLiteMicro(SOURCE_MODEL).run(image)
        assert len(np.unique(self.expected)) > 2

    def check(self, *command, streamed=True, **environment):
        self.output.unlink(missing_ok=True)
        model = self.streamed if streamed else self.whole
        printed = run(*command, model, self.input, self.output, **environment)
        assert self.output.read_bytes() == self.expected.tobytes()
        return printed.split()


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("case"))


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    return install(tmp_path_factory.mktemp("sdk"))


@pytest.fixture(scope="module")
def sample(sdk, tmp_path_factory):
    options = [f"-DCMAKE_PREFIX_PATH={sdk}", f"-DCMAKE_C_FLAGS=-std=c99 {shlex.join(STRICT)}"]
    return build(SAMPLE, tmp_path_factory.mktemp("sample"), *options) / "run_model"


def test_the_sample_runs_a_model(sample, case):
    case.check(sample, streamed=False)


def test_the_chat_sample_replies_as_python_does(sdk, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={sdk}", f"-DCMAKE_C_FLAGS=-std=c99 {shlex.join(STRICT)}"]
    program = build(ROOT / "samples/chat", tmp_path / "build", *options) / "chat"
    path = tmp_path / "llama.pinf"
    convert(write_checkpoint(tmp_path, max_position_embeddings=2048), context=2048).save(path)
    chat = []
    for line in ("Hello", "and the world"):
        chat.append({"role": "user", "content": line})
        chat.append({"role": "assistant", "content": "".join(TextModel(path).generate(chat, 256))})
    lines = b"Hello\nand the world\n"
    printed = subprocess.run([program, path, "2"], input=lines, capture_output=True, check=True)
    assert printed.stdout.decode() == f"{chat[1]['content']}\n{chat[3]['content']}\n"


def test_the_hexagon_sample_runs_on_the_emulator_or_says_what_is_missing(sdk, tmp_path):
    libraries = library_folder(), onnxruntime_file()
    options = [f"-DCMAKE_PREFIX_PATH={sdk}", f"-DCMAKE_C_FLAGS=-std=c99 {shlex.join(STRICT)}"]
    program = build(ROOT / "samples/hexagon", tmp_path / "build", *options) / "run_on_hexagon"
    model, source, output = files = [tmp_path / name for name in ("split.pinf", "in", "out")]
    model.write_bytes(on_npu(split_model()))
    source.write_bytes(noise().tobytes())
    failed = subprocess.run([program, *files], capture_output=True, text=True)
    assert failed.returncode == 1
    assert "ONNX Runtime cannot be loaded" in failed.stderr
    run(program, *files, *libraries)
    assert output.read_bytes() == Model(model, npu="require").run(noise())[0].tobytes()


def test_the_sample_explains_bad_arguments(sample, case, tmp_path):
    output = tmp_path / "output.bin"
    for model, data, message in [
        (tmp_path / "absent.pinf", case.input, "cannot open the model"),
        (SOURCE_MODEL, case.input, "not a .pinf file"),
        (case.whole, case.whole, "wrong size"),
    ]:
        done = subprocess.run([sample, model, data, output], capture_output=True, text=True)
        assert done.returncode == 1
        assert message in done.stderr
        assert not output.exists()


def test_find_package_gives_both_libraries_with_the_tuned_kernels(sdk, case, tmp_path):
    build(CONSUMER, tmp_path, f"-DCMAKE_PREFIX_PATH={sdk}")
    for kind in ("picoinfer", "static", "shared"):
        program = tmp_path / f"with_{kind}"
        assert case.check(program) == Model(case.streamed)._open().kernel_names()
        assert needs_shared_library(program) == (kind == "shared")


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-xc++")])
@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_gives_flags_for_c_and_cplusplus(sdk, case, tmp_path, compiler, static):
    require_tools("pkgconf", compiler[0])
    linkage = ["--static"] if static else []
    query = ["pkgconf", "--cflags", "--libs", *linkage, "picoinfer"]
    flags = shlex.split(run(*query, PKG_CONFIG_PATH=str(sdk / "lib/pkgconfig")))
    program = tmp_path / "program"
    run(*compiler, *STRICT, *linkage, CONSUMER / "streamed.c", *flags, "-o", program)
    case.check(program, LD_LIBRARY_PATH=str(sdk / "lib"))
    assert needs_shared_library(program) != static


def test_the_shared_library_exports_just_the_public_functions(sdk):
    assert symbols("--dynamic", sdk / "lib/libpicoinfer.so") == public_functions()


def test_every_global_of_the_static_library_has_the_prefix(sdk):
    names = symbols(sdk / "lib/libpicoinfer.a")
    assert names > public_functions()
    assert [name for name in names if not name.startswith("pinf_")] == []


def test_add_subdirectory_follows_build_shared_libs_and_installs_nothing(case, tmp_path):
    options = [f"-DPICOINFER_SOURCE={ROOT}", "-DPICOINFER_TUNED=OFF", "-DBUILD_SHARED_LIBS=ON"]
    build(CONSUMER, tmp_path, *options)
    for kind in ("picoinfer", "static", "shared"):
        case.check(tmp_path / f"with_{kind}")
        assert needs_shared_library(tmp_path / f"with_{kind}") == (kind != "static")
    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()


# For each toolchain file: its compiler, an emulator, and the kernels that suit the emulated CPU.
CROSS = {
    "linux-aarch64": (
        "aarch64-linux-gnu-gcc",
        "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max",
        "_i8mm",
    ),
    "linux-armv7": (
        "arm-linux-gnueabihf-gcc",
        "qemu-arm -L /usr/arm-linux-gnueabihf -cpu cortex-a7",
        "_neon",
    ),
    "linux-riscv64": (
        "clang-19",
        "qemu-riscv64 -L /usr/riscv64-linux-gnu -cpu rv64,v=true,vlen=128,vext_spec=v1.0",
        "_rvv",
    ),
}


@pytest.mark.parametrize("name", CROSS)
def test_a_cross_built_sdk_runs_its_tuned_kernels_in_an_emulator(case, tmp_path, name):
    compiler, emulator, suffix = CROSS[name]
    require_tools(compiler, emulator.split()[0])
    sdk = install(tmp_path, toolchain(name))
    programs = build(CONSUMER, tmp_path / "consumer", toolchain(name), f"-DCMAKE_PREFIX_PATH={sdk}")
    for kind in ("static", "shared"):
        kernels = case.check(*emulator.split(), programs / f"with_{kind}")
        assert any(kernel.endswith(suffix) for kernel in kernels)


@pytest.fixture(scope="module")
def windows_sdk(tmp_path_factory):
    require_tools(f"{MINGW}gcc")
    return install(tmp_path_factory.mktemp("windows"), toolchain("windows-x86_64"))


def test_windows_programs_link_with_either_library(windows_sdk, tmp_path):
    build(CONSUMER, tmp_path, toolchain("windows-x86_64"), f"-DCMAKE_PREFIX_PATH={windows_sdk}")
    for kind in ("static", "shared"):
        headers = run(f"{MINGW}objdump", "-p", tmp_path / f"with_{kind}.exe")
        assert ("DLL Name: libpicoinfer.dll" in headers) == (kind == "shared")


def test_the_dll_exports_the_public_functions_and_needs_only_windows(windows_sdk):
    headers = run(f"{MINGW}objdump", "-p", windows_sdk / "bin/libpicoinfer.dll")
    exported = headers.partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    assert set(re.findall(r"(\w+)$", exported, re.MULTILINE)) == public_functions()
    assert set(re.findall(r"DLL Name: (\S+)", headers)) == {"KERNEL32.dll", "msvcrt.dll"}


def test_windows_kernels_never_count_on_a_stack_aligned_for_avx(windows_sdk):
    code = run(f"{MINGW}objdump", "-d", "--no-show-raw-insn", windows_sdk / "bin/libpicoinfer.dll")
    moves = [line for line in code.splitlines() if "%ymm" in line and "(" in line]
    assert any("vmovdqu" in line for line in moves)
    assert [line for line in moves if re.search("vmov(dqa|aps|apd)", line)] == []
