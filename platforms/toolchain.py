"""Cross-compiling and linking firmware."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from .c_source import included_files
from .errors import FirmwareError
from .object_cache import ObjectCache
from .processors import CompilerName, Family, Processor

# Contraction would let a float result depend on which copy of a loop computed it.
C_FLAGS = (
    "-std=c99",
    "-O2",
    "-Wall",
    "-Wextra",
    "-ffunction-sections",
    "-fdata-sections",
    "-ffp-contract=off",
)
LINK_FLAGS = ("-nostartfiles", "-Wl,--gc-sections")
_CLANG_NAMES = ("clang-19", "clang")


def find_tool(names: Sequence[str], debian_packages: str) -> str:
    for name in names:
        if found := shutil.which(name):
            return found
    raise FirmwareError(
        f"{names[0]} is not installed, or not on PATH. "
        f"On Debian or Ubuntu: apt install {debian_packages}"
    )


class Toolchain:
    """Without a choice of compiler: the processor's best, or else gcc."""

    def __init__(self, processor: Processor, compiler: CompilerName | None = None) -> None:
        if compiler not in (None, "gcc", "clang"):
            raise FirmwareError(f"The compiler is {compiler!r}, but must be 'gcc' or 'clang'.")
        family = processor.family
        has_clang = any(map(shutil.which, _CLANG_NAMES))
        self.compiler: CompilerName = compiler or (processor.compiler if has_clang else "gcc")
        gcc = find_tool([family.gcc], family.debian_packages)
        self._link = (gcc, *family.gcc_flags, *processor.flags)
        headers = _library_headers(self._link, family)
        self.command = (*self._link, *C_FLAGS)
        if self.compiler == "clang":
            clang = find_tool(_CLANG_NAMES, "clang-19")
            self.command = (clang, *family.clang_flags, *processor.flags, *C_FLAGS)
            self.command += ("-isystem", headers)

    def compile(self, folder: Path, sources: Sequence[Path], flags: Sequence[str]) -> list[Path]:
        """Paths are relative to `folder`. Objects go to its `build`."""
        command = (*self.command, *flags)
        search = [folder / flag[2:] for flag in flags if flag.startswith("-I")]
        objects = ObjectCache(" ".join((_version(command[0]), *command)))

        def compile_one(source: Path) -> Path:
            made = Path("build") / source.with_suffix(".o")
            (folder / made).parent.mkdir(parents=True, exist_ok=True)
            objects.fetch(
                [folder / source, *included_files(folder / source, search)],
                folder / made,
                lambda: _run([*command, "-c", str(source), "-o", str(made)], folder),
            )
            return made

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(compile_one, sources))

    def link(self, folder: Path, objects: Sequence[Path], flags: Sequence[str]) -> None:
        _run([*self._link, *LINK_FLAGS, *flags, *map(str, objects)], folder)


def _run(command: Sequence[str], folder: Path) -> None:
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise FirmwareError(f"{Path(command[0]).name} failed:\n{done.stderr.strip()}")


@cache
def _version(compiler: str) -> str:
    return subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout


@cache
def _library_headers(gcc: tuple[str, ...], family: Family) -> str:
    """The folder in which gcc finds string.h."""
    done = subprocess.run(
        [*gcc, "-M", "-xc", "-"], input="#include <string.h>", capture_output=True, text=True
    )
    for word in done.stdout.split():
        if Path(word).name == "string.h":
            return str(Path(word).parent.resolve())
    raise FirmwareError(
        f"{family.gcc} has no C library. On Debian or Ubuntu: apt install {family.debian_packages}"
    )
