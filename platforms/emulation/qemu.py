"""Running firmware on an emulated board."""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..boards import FLASH_IMAGE, Board
from ..errors import FirmwareError
from ..toolchain import find_tool

_FLASH_EVENT = "m25p80_read_byte"
_MOST_SECONDS = 1800


def require_qemu(board: Board) -> None:
    find_tool([board.machine.program], board.machine.debian_package)


def run_firmware(board: Board, elf: Path, count_flash: bool = False) -> list[str]:
    """The lines that the firmware and QEMU print.

    With `count_flash`, lines of `flash N` tell when the emulated chip gave out N bytes.
    """
    require_qemu(board)
    with_flash = (elf.parent / FLASH_IMAGE).exists()
    command = board.qemu_command(elf.name, with_flash)
    command += ["-trace", _FLASH_EVENT] if with_flash and count_flash else []
    with subprocess.Popen(
        command,
        cwd=elf.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as qemu:
        watchdog = threading.Timer(_MOST_SECONDS, qemu.kill)
        watchdog.start()
        try:
            lines = list(_fold_trace(qemu.stdout or ()))
            if watchdog.finished.is_set():
                raise FirmwareError(f"The firmware on {board.name} ran for {_MOST_SECONDS} s.")
            return lines
        finally:
            watchdog.cancel()
            qemu.kill()


def _fold_trace(lines: Iterable[bytes]) -> Iterator[str]:
    event = _FLASH_EVENT.encode()
    events = 0
    for line in lines:
        if event in line:
            events += 1
            continue
        if events:
            yield f"flash {events}"
            events = 0
        yield line.decode(errors="replace").rstrip("\r\n")
