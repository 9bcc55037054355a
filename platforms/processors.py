"""The microcontroller cores that firmware is built for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

CompilerName = Literal["gcc", "clang"]

# For each folder of csrc/kernels that firmware draws on: when a compiler can build it.
KERNEL_FOLDERS = {
    "portable": None,
    "scalar": None,
    "armv6m": "defined(__GNUC__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'",
    "armv7em": "defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_DSP)",
    "helium": "defined(__GNUC__) && defined(__ARM_FEATURE_MVE)",
    "rv32": "defined(__GNUC__) && defined(__riscv_mul) && __riscv_xlen == 32 && "
    "!defined(__riscv_32e)",
}


@dataclass(frozen=True)
class Family:
    """A GNU toolchain, which also links what clang compiles."""

    gcc: str
    clang_flags: tuple[str, ...]
    # Select the C library.
    gcc_flags: tuple[str, ...]
    debian_packages: str
    # In platforms/boards.
    start_up: str


@dataclass(frozen=True)
class Processor:
    # As `convert --target` names it.
    target: str
    family: Family
    flags: tuple[str, ...]
    kernel_folder: str
    # The one that needs fewer instructions.
    compiler: CompilerName = "gcc"


ARM = Family(
    "arm-none-eabi-gcc",
    ("--target=arm-none-eabi", "-fshort-enums"),
    (),
    "gcc-arm-none-eabi libnewlib-arm-none-eabi",
    "cortex_m.c",
)
RISCV = Family(
    "riscv64-unknown-elf-gcc",
    ("--target=riscv32-unknown-elf",),
    ("--specs=picolibc.specs", "--picolibc-buildtype=release"),
    "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    "riscv.c",
)

CORTEX_M0 = Processor("cortex-m0", ARM, ("-mthumb", "-mcpu=cortex-m0"), "armv6m")
CORTEX_M4 = Processor(
    "cortex-m4",
    ARM,
    ("-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    "armv7em",
)
CORTEX_M55 = Processor(
    "cortex-m55", ARM, ("-mthumb", "-mcpu=cortex-m55", "-mfloat-abi=hard"), "helium", "clang"
)
RV32 = Processor("rv32", RISCV, ("-march=rv32imc", "-mabi=ilp32"), "rv32")

PROCESSORS = {item.target: item for item in (CORTEX_M0, CORTEX_M4, CORTEX_M55, RV32)}
