"""The built Android packages, and what lets their libraries load on Linux."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from requirements import ROOT, missing, require_tools

ABIS = ("arm64-v8a", "armeabi-v7a", "x86_64")
LIBRARY = "libpicoinfer_jni.so"
BUILD = ROOT / "build/android"
APK, AAR = BUILD / "picoinfer-sample.apk", BUILD / "picoinfer.aar"
SOURCES = ROOT / "tests/android"

# Android's Armv7 passes floats in integer registers, as Debian's armel does.
_LINUX = {
    "arm64-v8a": "aarch64-linux-gnu",
    "armeabi-v7a": "arm-linux-gnueabi",
    "x86_64": "x86_64-linux-gnu",
}


def output_of(*command, **options):
    command = list(map(str, command))
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def _build():
    command = [sys.executable, ROOT / "android/tools/build.py"]
    return subprocess.run(command, capture_output=True, text=True)


def build_packages():
    """What `make apk` runs, once."""
    require_tools("javac", "aapt2", "apksigner", "zipalign", "clang-19", "cmake", "ninja")
    done = _build()
    if "make toolchains" in done.stderr:
        missing(done.stderr)
    assert done.returncode == 0, done.stderr


def from_apk(name):
    with ZipFile(APK) as apk:
        return apk.read(name)


def unpack_library(abi, folder):
    """Puts the APK's own library in `folder`, beside a libc.so and a libdl.so for it."""
    folder.mkdir(exist_ok=True)
    (folder / LIBRARY).write_bytes(from_apk(f"lib/{abi}/{LIBRARY}"))
    for name in ("libc.so", "libdl.so"):
        shim = ("-shared", "-fPIC", SOURCES / "native/libc_shim.c", f"-Wl,-soname,{name}")
        output_of(*_compiler(abi), *shim, "-o", folder / name)


def build_driver(abi, folder):
    """Gives QEMU's arguments for running the driver with the APK's library."""
    unpack_library(abi, folder)
    java = Path(shutil.which("javac")).resolve().parents[1] / "include"
    sources = (SOURCES / "native/driver.c", folder / LIBRARY, f"-I{java}", f"-I{java}/linux")
    output_of(*_compiler(abi), *sources, "-Wl,--allow-shlib-undefined", "-o", folder / "driver")
    system = Path("/usr", _LINUX[abi])
    search = os.pathsep.join(map(str, (folder, system / "lib")))
    return ("-L", system, "-E", f"LD_LIBRARY_PATH={search}", folder / "driver")


def _compiler(abi):
    warnings = ("-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror")
    return ("clang-19", f"--target={_LINUX[abi]}", "-fuse-ld=lld", "-std=c99", *warnings)
