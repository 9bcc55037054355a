"""The bare-metal boards that QEMU emulates. This folder holds their C too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import FirmwareError
from ..processors import CORTEX_M0, CORTEX_M4, CORTEX_M55, RV32, Processor
from ..sizes import parse_size

KIB = 1024
MIB = 1024 * KIB
# In an exported folder.
FLASH_IMAGE = Path("board/flash.img")


@dataclass(frozen=True)
class Memory:
    origin: int
    size: int


@dataclass(frozen=True)
class SerialFlash:
    """NOR flash for streamed weights."""

    chip_bytes: int
    # What the driver's three address bytes reach.
    readable_bytes: int = 16 * MIB

    def image(self, data: bytes | memoryview) -> bytes:
        """QEMU wants the whole chip."""
        return bytes(data).ljust(self.chip_bytes, b"\xff")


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
    flash: SerialFlash | None = None
    least_stack: int = 1280
    # Where QEMU lets the chip's memories grow: the properties that size them.
    size_properties: tuple[str, ...] = ()

    @property
    def files(self) -> list[Path]:
        names = ("board.h", "start.c", "console.c", self.processor.family.start_up, *self.drivers)
        return [Path(__file__).parent / name for name in names]

    def qemu_command(self, elf: str, with_flash: bool = False) -> list[str]:
        """To run in the firmware's folder. The console is QEMU's standard error.

        A `stdio` character device would make that non-blocking, and QEMU would drop trace lines.
        """
        machine = self.machine
        drive = f"file={FLASH_IMAGE.as_posix()},if=mtd,format=raw"
        return [
            machine.program,
            *machine.arguments,
            *("-display", "none", "-monitor", "none", "-serial", "none"),
            *("-semihosting-config", "enable=on,target=native"),
            *("-icount", f"shift={machine.icount_shift},align=off,sleep=off"),
            *(("-drive", drive) if with_flash else ()),
            *(machine.image_option, elf),
        ]

    def enlarged(self) -> Board:
        """The same core with more memory than the real chip has, to test and count kernels."""
        if not self.size_properties:
            return self
        size = 4 * MIB
        options = [word for name in self.size_properties for word in ("-global", f"{name}={size}")]
        return replace(
            self,
            machine=replace(self.machine, arguments=(*self.machine.arguments, *options)),
            rom=Memory(self.rom.origin, size),
            ram=Memory(self.ram.origin, size),
        )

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
        size_properties=("nrf51-soc.flash-size", "nrf51-soc.sram-size"),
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
    # It boots from its 768 KiB of SRAM, of which the lower part stands in for ROM.
    Board(
        "ast1030-evb",
        CORTEX_M4,
        _arm("ast1030-evb,fmc-model=w25q256", 20),
        rom=Memory(0, 512 * KIB),
        ram=Memory(0x80000, 256 * KIB),
        drivers=("ast1030.c",),
        flash=SerialFlash(32 * MIB),
    ),
    Board(
        "sifive-u",
        RV32,
        _riscv("-M", "sifive_u", image_option="-bios"),
        rom=Memory(0x80000000, 64 * MIB),
        ram=Memory(0x84000000, 32 * MIB),
        drivers=("sifive_u.c",),
        flash=SerialFlash(32 * MIB),
    ),
)
BOARDS = {board.name: board for board in _BOARDS}


def find_board(name: str | Board, ram: int | str | None = None) -> Board:
    board = name if isinstance(name, Board) else BOARDS.get(name)
    if board is None:
        raise FirmwareError(f"There is no board {name!r}. Choose from {', '.join(BOARDS)}.")
    return board if ram is None else board.with_ram(parse_size(ram, "--board-ram"))
