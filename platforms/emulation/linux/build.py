"""Cross-building the library and its runner as one static program, and QEMU's counter."""

from __future__ import annotations

import hashlib
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...c_source import included_files
from ...errors import FirmwareError
from ...export.sources import CSRC
from ...processors import CompilerName
from ...toolchain import Toolchain, find_tool
from ..link_map import Symbol
from .boards import LinuxBoard

PROGRAM = "runner.elf"

_HERE = Path(__file__).parent
_LIBRARY = Path("picoinfer")
# As CMake's release build has them.
_FLAGS = ("-O3", "-fPIE", "-fno-trapping-math", "-DPINF_BUILTIN_KERNELS", "-Ipicoinfer/include")
_KERNEL_FLAGS = re.compile(r"^\s*picoinfer_kernel_flags\((\S+)\s+([^)$]*)\)", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    board: LinuxBoard
    elf: Path
    # The QEMU plugin that counts instructions.
    counter: Path
    compiler: CompilerName
    code: tuple[Symbol, ...]


def build_program(
    folder: Path,
    board: LinuxBoard,
    compiler: CompilerName | None = None,
    flags: Sequence[str] = (),
    custom_sources: Sequence[Path] = (),
) -> Program:
    """Builds in `folder`, which is empty. Objects come from the cache where they can."""
    qemu = find_tool([board.qemu], "qemu-user")
    toolchain = Toolchain(board.processor, compiler)
    shutil.copytree(CSRC, folder / _LIBRARY)
    library = [
        made
        for extra, sources in _library_sources(folder, board, toolchain).items()
        for made in toolchain.compile(folder, sources, (*_FLAGS, *extra, *flags))
    ]
    custom = ("-DCUSTOM_OPERATORS",) if custom_sources else ()
    sources = _copy_sources(folder, [_HERE / "runner.c"], "runner")
    sources += _copy_sources(folder, custom_sources, "custom")
    runner = toolchain.compile(folder, sources, (*_FLAGS, *custom, *flags))
    _link(folder, board, toolchain, [*runner, *library])
    counter = _build_counter(folder, qemu)
    code = _code_symbols(folder, board, library)
    return Program(board, folder / PROGRAM, counter, toolchain.compiler, code)


def _library_sources(
    folder: Path, board: LinuxBoard, toolchain: Toolchain
) -> dict[tuple[str, ...], list[Path]]:
    """Source files by the flags that they need, which the ISA's kernels.cmake gives."""
    root = folder / _LIBRARY
    patterns = ("core/*.c", "kernels/*.c", "kernels/portable/*.c")
    needs: dict[Path, tuple[str, ...]] = {
        path: () for pattern in patterns for path in root.glob(pattern)
    }
    tuned = root / "kernels" / board.processor.kernel_folder
    # gcc 12 lacks RISC-V's vector intrinsics, so it builds only the portable kernels.
    can_tune = board.processor.compiler in ("gcc", toolchain.compiler)
    if can_tune and (tuned / "kernels.def").exists():
        needs |= dict.fromkeys(tuned.glob("*.c"), ())
        for pattern, words in _KERNEL_FLAGS.findall((tuned / "kernels.cmake").read_text()):
            needs |= dict.fromkeys(tuned.parent.glob(pattern), tuple(words.split()))
        needs[root / "kernels/builtin.c"] = _table_flags(tuned / "kernels.def")
    groups = defaultdict(list)
    for path, flags in sorted(needs.items()):
        groups[flags].append(path.relative_to(folder))
    return groups


def _table_flags(table: Path) -> tuple[str, ...]:
    # The object cache cannot follow an #include of a macro, so the flags carry a digest.
    content = b"".join(path.read_bytes() for path in (table, *included_files(table)))
    return (
        f'-DPINF_TUNED_KERNELS="{table.parent.name}/{table.name}"',
        f"-DTABLE_DIGEST_{hashlib.sha256(content).hexdigest()}",
    )


def _copy_sources(folder: Path, paths: Sequence[Path], into: str) -> list[Path]:
    for path in paths:
        (folder / into).mkdir(exist_ok=True)
        try:
            shutil.copyfile(path, folder / into / path.name)
        except OSError as error:
            raise FirmwareError(f"{path} cannot be read: {error.strerror}.") from None
    return [Path(into, path.name) for path in paths if path.suffix == ".c"]


def _link(folder: Path, board: LinuxBoard, toolchain: Toolchain, objects: Sequence[Path]) -> None:
    command = [toolchain.command[0], *board.processor.flags]
    if toolchain.compiler == "clang":
        find_tool(["ld.lld-19", "ld.lld"], "lld-19")
        command += [*board.processor.family.clang_flags, "-fuse-ld=lld"]
    _run([*command, "-static", *map(str, objects), "-lm", "-o", PROGRAM], folder)


def _build_counter(folder: Path, qemu: str) -> Path:
    compiler = find_tool(["cc", "gcc", "clang"], "gcc")
    major = re.search(r"version (\d+)", _run([qemu, "--version"], folder))
    # QEMU 9 refuses plugins of the first interface, and earlier ones know no other.
    interface = 2 if major and int(major[1]) >= 9 else 1
    flags = ("-O1", "-shared", "-fPIC", f"-DINTERFACE={interface}")
    _run([compiler, *flags, str(_HERE / "counter.c"), "-o", "counter.so"], folder)
    return folder / "counter.so"


def _code_symbols(folder: Path, board: LinuxBoard, objects: Sequence[Path]) -> tuple[Symbol, ...]:
    family = board.processor.family
    lister = find_tool([family.gcc.removesuffix("gcc") + "nm"], family.debian_packages)
    listing = _run([lister, "--print-file-name", "--print-size", *map(str, objects)], folder)
    rows = re.findall(r"^(\S+):([0-9a-f]+) ([0-9a-f]+) [TtRrDd] (\S+)$", listing, re.MULTILINE)
    symbols = (Symbol(name, file, int(at, 16), int(size, 16)) for file, at, size, name in rows)
    return tuple(sorted(symbols, key=lambda symbol: -symbol.size))


def _run(command: Sequence[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise FirmwareError(f"{Path(command[0]).name} failed:\n{done.stderr.strip()}")
    return done.stdout
