"""The application processors that qemu-user emulates."""

from __future__ import annotations

from dataclasses import dataclass

from ...processors import CompilerName, Family, Processor


@dataclass(frozen=True)
class LinuxBoard:
    name: str
    processor: Processor
    qemu: str
    default_cpu: str


def _processor(
    triple: str, debian: str, flags: tuple[str, ...], kernels: str, compiler: CompilerName
) -> Processor:
    packages = f"gcc-{triple} libc6-dev-{debian}-cross"
    family = Family(f"{triple}-gcc", (f"--target={triple}",), (), packages, start_up="")
    return Processor("cpu", family, flags, kernels, compiler)


_BOARDS = (
    LinuxBoard(
        "linux-aarch64",
        _processor("aarch64-linux-gnu", "arm64", (), "aarch64", "gcc"),
        "qemu-aarch64",
        "cortex-a76",
    ),
    LinuxBoard(
        "linux-armv7",
        _processor("arm-linux-gnueabihf", "armhf", (), "armv7", "gcc"),
        "qemu-arm",
        "cortex-a7",
    ),
    LinuxBoard(
        "linux-riscv64",
        _processor("riscv64-linux-gnu", "riscv64", ("-march=rv64gc",), "rvv", "clang"),
        "qemu-riscv64",
        "rv64,v=true,vlen=128,vext_spec=v1.0",
    ),
)
LINUX_BOARDS = {board.name: board for board in _BOARDS}
