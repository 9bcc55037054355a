"""Building the JNI library for an ABI with Debian's Clang, through the project's own CMake."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from programs import ANDROID, ROOT, find_file, find_program, java_home, run

LIBRARY = "libpicoinfer_jni.so"
MIN_SDK = 24

_SYSROOT = Path(__file__).parent / "sysroot"
_STUBS = ("libc", "libdl")
_HEADERS = ("dlfcn", "errno", "fcntl", "pthread", "sched", "stdio", "stdlib", "string", "unistd")


@dataclass(frozen=True)
class Abi:
    name: str
    triple: str
    flags: tuple[str, ...] = ()
    # The NDK would supply division and 64-bit conversions from its own compiler's library.
    arithmetic_library: str | None = None


ABIS = (
    Abi("arm64-v8a", "aarch64-linux-android", ("-mno-outline-atomics",)),
    Abi(
        "armeabi-v7a",
        "armv7a-linux-androideabi",
        ("-mthumb", "-meabi", "gnu", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"),
        "/usr/lib/gcc-cross/arm-linux-gnueabi/12/libgcc.a",
    ),
    Abi("x86_64", "x86_64-linux-android"),
)


def build_library(abi: Abi, work: Path) -> Path:
    """Gives the stripped library. The one with symbols stays beside it, in cmake/."""
    folder = work / abi.name
    _write_headers(folder / "include")
    for name in _STUBS:
        _build_stub(abi, folder, name)
    cache = {"CCACHE_DIR": str(work / "ccache"), "CCACHE_BASEDIR": str(ROOT)}
    settings = [f"-D{name}={value}" for name, value in _settings(abi, folder).items()]
    source = ANDROID / "library/src/main/cpp"
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder / "cmake", *settings, environment=cache)
    run("cmake", "--build", folder / "cmake", "--parallel", os.cpu_count() or 1, environment=cache)
    run("llvm-strip-19", "--strip-unneeded", folder / "cmake" / LIBRARY, "-o", folder / LIBRARY)
    return folder / LIBRARY


def _settings(abi: Abi, folder: Path) -> dict[str, object]:
    includes = (folder / "include", java_home() / "include", java_home() / "include/linux")
    flags = ["-nostdlibinc", "-ffunction-sections", "-fdata-sections", *abi.flags]
    flags += [f'-isystem "{path}"' for path in includes]
    libraries = [find_file(Path(abi.arithmetic_library))] if abi.arithmetic_library else []
    libraries.append(folder / "libc.so")
    return {
        "CMAKE_TOOLCHAIN_FILE": _SYSROOT / "toolchain.cmake",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_C_COMPILER": find_program("clang-19"),
        "CMAKE_C_COMPILER_TARGET": f"{abi.triple}{MIN_SDK}",
        "CMAKE_C_COMPILER_LAUNCHER": shutil.which("ccache") or "",
        "CMAKE_C_FLAGS": " ".join(flags),
        "CMAKE_C_STANDARD_LIBRARIES": " ".join(f'"{path}"' for path in libraries),
        "CMAKE_SHARED_LINKER_FLAGS": f'-fuse-ld=lld -nostdlib -Wl,--build-id=sha1 -L"{folder}"',
        "PICOINFER_WERROR": "ON",
    }


def _write_headers(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = f'#include "{_SYSROOT / "android_libc.h"}"\n'
    for path in (folder / f"{name}.h" for name in _HEADERS):
        # A new date would rebuild everything.
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


def _build_stub(abi: Abi, folder: Path, name: str) -> None:
    """Linking against empty functions makes any other import an error here, not on a phone."""
    lines = (_SYSROOT / f"{name}.txt").read_text().splitlines()
    source = folder / f"{name}.c"
    source.write_text("".join(f"void {line}(void) {{}}\n" for line in lines if line[0] != "#"))
    compiler = ("clang-19", f"--target={abi.triple}{MIN_SDK}", *abi.flags, "-fno-builtin", "-w")
    linking = ("-fuse-ld=lld", "-nostdlib", "-shared", f"-Wl,-soname,{name}.so")
    run(*compiler, *linking, source, "-o", folder / f"{name}.so")
