"""The bare-metal boards that QEMU emulates. This folder holds their C too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import FirmwareError
from ..processors import CORTEX_M0, CORTEX_M4, CORTEX_M55, RV32, Processor

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Memory:
    origin: int
    size: int


@dataclass(frozen=True)
class Machine:
    """How QEMU is started."""

    program: str
    debian_package: str
    arguments: tuple[str, ...]
    # Each instruction takes 2 ** icount_shift ns of emulated time, so a timer counts them.
    icount_shift: int
    # Of `board_ticks`.
    tick_nanoseconds: float
    image_option: str = "-kernel"

    def instructions(self, ticks: int) -> int:
        return round(ticks * self.tick_nanoseconds / (1 << self.icount_shift))


@dataclass(frozen=True)
class Board:
    name: str
    processor: Processor
    machine: Machine
    rom: Memory
    ram: Memory
    # Beside start-up code and the console.
    drivers: tuple[str, ...]
    # For constants, where code memory is small.
    data_rom: Memory | None = None
    # Serial NOR flash that is not memory-mapped, for streamed weights.
    flash_bytes: int = 0
    least_stack: int = 1280

    @property
    def files(self) -> list[Path]:
        names = ("board.h", "start.c", "console.c", self.processor.family.start_up, *self.drivers)
        return [Path(__file__).parent / name for name in names]

    def with_ram(self, size: int) -> Board:
        """The board as if it had less RAM."""
        if size > self.ram.size:
            raise FirmwareError(
                f"{self.name} has {self.ram.size:,} bytes of RAM, so cannot be linked for {size:,}."
            )
        return replace(self, ram=Memory(self.ram.origin, size))


def _arm(machine: str, tick_nanoseconds: float) -> Machine:
    return Machine("qemu-system-arm", "qemu-system-arm", ("-M", machine), 7, tick_nanoseconds)


def _riscv(*arguments: str, image_option: str = "-kernel") -> Machine:
    return Machine("qemu-system-riscv32", "qemu-system-misc", arguments, 0, 1, image_option)


_BOARDS = (
    Board(
        "microbit",
        CORTEX_M0,
        _arm("microbit", 62.5),
        rom=Memory(0, 256 * KIB),
        ram=Memory(0x20000000, 16 * KIB),
        drivers=("microbit.c",),
    ),
    Board(
        "mps2-an386",
        CORTEX_M4,
        _arm("mps2-an386", 40),
        rom=Memory(0, 4 * MIB),
        ram=Memory(0x20000000, 4 * MIB),
        drivers=("mps2_an386.c",),
    ),
    Board(
        "mps3-an547",
        CORTEX_M55,
        _arm("mps3-an547", 50),
        rom=Memory(0, 512 * KIB),
        data_rom=Memory(0x28000000, 8 * MIB),
        ram=Memory(0x21000000, 4 * MIB),
        drivers=("mps3_an547.c",),
    ),
    Board(
        "riscv32-virt",
        RV32,
        _riscv("-M", "virt", "-cpu", "rv32,a=false,f=false,d=false,h=false", "-bios", "none"),
        rom=Memory(0x80000000, 64 * MIB),
        ram=Memory(0x84000000, 32 * MIB),
        drivers=(),
    ),
)
BOARDS = {board.name: board for board in _BOARDS}


def find_board(name: str | Board) -> Board:
    if isinstance(name, Board):
        return name
    if name not in BOARDS:
        raise FirmwareError(f"There is no board {name!r}. Choose from {', '.join(BOARDS)}.")
    return BOARDS[name]
