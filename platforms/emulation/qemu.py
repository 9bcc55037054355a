"""Running firmware on an emulated board."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..boards import Board
from ..errors import FirmwareError
from ..toolchain import find_tool


@dataclass(frozen=True)
class Session:
    console: str
    status: int
    # What QEMU itself complained of.
    errors: str


def qemu_command(board: Board, elf: str) -> list[str]:
    machine = board.machine
    return [
        machine.program,
        *machine.arguments,
        *("-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"),
        *("-chardev", "stdio,id=console"),
        *("-semihosting-config", "enable=on,target=native,chardev=console"),
        *("-icount", f"shift={machine.icount_shift},align=off,sleep=off"),
        *(machine.image_option, elf),
    ]


def require_qemu(board: Board) -> None:
    find_tool([board.machine.program], board.machine.debian_package)


def run_firmware(board: Board, elf: Path, seconds: float = 600) -> Session:
    require_qemu(board)
    try:
        done = subprocess.run(
            qemu_command(board, elf.name),
            cwd=elf.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise FirmwareError(f"The firmware on {board.name} ran for over {seconds:g} s.") from None
    return Session(done.stdout, done.returncode, done.stderr)
