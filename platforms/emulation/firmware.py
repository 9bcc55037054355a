"""Building a folder of C into firmware for a board."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ..boards import Board
from ..errors import FirmwareError
from ..toolchain import Toolchain

ELF = "firmware.elf"
LINK_MAP = "firmware.map"


def build_firmware(
    folder: Path, board: Board, toolchain: Toolchain, flags: Sequence[str] = ()
) -> Path:
    """Compiles every C file under `folder`, which has the board's files. Gives the ELF file."""
    sources = sorted(path.relative_to(folder) for path in folder.rglob("*.c"))
    sources = [path for path in sources if path.parts[0] != "build"]
    includes = ("-I.", "-Ipicoinfer/include")
    objects = toolchain.compile(folder, sources, (*includes, *flags))
    try:
        toolchain.link(folder, objects, ("-Tboard/board.ld", f"-Wl,-Map={LINK_MAP}", "-o", ELF))
    except FirmwareError as error:
        raise _explain_overflow(str(error), board) or error from None
    return folder / ELF


def _explain_overflow(complaint: str, board: Board) -> FirmwareError | None:
    overflow = re.search(r"region `(\w+)' overflowed by (\d+) byte", complaint)
    if not overflow:
        return None
    excess = int(overflow[2])
    if overflow[1] == "RAM":
        return FirmwareError(
            f"The firmware needs {board.ram.size + excess:,} bytes of RAM with its stack, but "
            f"{board.name} has {board.ram.size:,}. Convert the model with a --ram that is "
            f"{excess:,} bytes less than it takes now, or choose a larger board."
        )
    rom = board.data_rom if overflow[1] == "DATA_ROM" and board.data_rom else board.rom
    return FirmwareError(
        f"The firmware needs {rom.size + excess:,} bytes of flash for code, model and inputs, but "
        f"{board.name} has {rom.size:,}. Choose a larger board, or convert with --stream-weights "
        "for a board with serial flash."
    )
