"""Which of the C sources a set of kernels needs."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..c_source import included_files, symbols_of
from ..errors import FirmwareError
from ..processors import KERNEL_FOLDERS

CSRC = Path(__file__).resolve().parents[2] / "csrc"


def runtime_files(functions: Iterable[str]) -> dict[Path, str]:
    """The core and whatever defines `functions`, with headers, by their paths under csrc."""
    sources = _needed_sources(functions)
    headers = {header for source in sources for header in included_files(source)}
    files = {path: path.read_text() for path in headers}
    files |= {path: _guarded(path) for path in sources}
    return {path.relative_to(CSRC): text for path, text in sorted(files.items())}


def _needed_sources(functions: Iterable[str]) -> list[Path]:
    core = sorted(CSRC.glob("core/*.c"))
    kernels = [path for name in KERNEL_FOLDERS for path in CSRC.glob(f"kernels/{name}/*.c")]
    backends = sorted(CSRC.glob("backends/ethos_u/*.c"))
    symbols = {path: symbols_of(path) for path in (*core, *sorted(kernels), *backends)}
    homes = {name: path for path, found in symbols.items() for name in found.defined}
    needed = list(core)
    for name in functions:
        if name not in homes:
            raise FirmwareError(f"No C source defines {name}. Install picoinfer again.")
        if homes[name] not in needed:
            needed.append(homes[name])
    for path in needed:
        wanted = {homes[name] for name in symbols[path].used if name in homes}
        needed.extend(sorted(wanted.difference(needed)))
    return needed


def _guarded(source: Path) -> str:
    """A tuned kernel's file compiles to nothing for any other CPU."""
    condition = KERNEL_FOLDERS.get(source.parent.name)
    if condition is None:
        return source.read_text()
    return (
        f"#if {condition}\n"
        '#pragma GCC diagnostic ignored "-Woverlength-strings" /* inline assembly */\n'
        f"{source.read_text()}#else\ntypedef int pinf_other_cpu;\n#endif\n"
    )
