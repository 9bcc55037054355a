"""The sizes in a GNU linker's map."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

_INPUT_SECTION = re.compile(
    r"^ \.(?:text|s?rodata|s?data)(?:\.(\S+))?\s+0x([0-9a-f]+)\s+0x([0-9a-f]+) (\S.*)$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Symbol:
    """A function or a constant in the firmware."""

    name: str
    file: str
    address: int
    size: int

    @property
    def is_runtime(self) -> bool:
        """The core, kernels and their table, and the compiler's arithmetic routines."""
        ours = self.file.startswith("build/picoinfer/") or self.file.endswith("_kernels.o")
        return ours or "libgcc.a" in self.file


def read_link_map(path: Path) -> list[Symbol]:
    kept = path.read_text(errors="replace").partition("Linker script and memory map")[2]
    return [
        Symbol(name or Path(file).name, file, int(address, 16), int(size, 16))
        for name, address, size, file in _INPUT_SECTION.findall(kept)
        if int(size, 16)
    ]
