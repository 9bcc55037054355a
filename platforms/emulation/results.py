"""What an emulated run gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...runtime.description import Placement
from ...runtime.tensors import Array
from .link_map import Symbol


@dataclass(frozen=True)
class Layer:
    name: str
    kernel: str
    macs: int
    # 0 where layers were not timed.
    instructions: int
    # On RISC-V with vectors: each instruction counts for the registers of its widest operand.
    weighted_instructions: int = 0


@dataclass(frozen=True)
class Emulation:
    # The outputs of each run, in order.
    runs: tuple[list[Array], ...]
    # Of the first run.
    instructions: int
    layers: tuple[Layer, ...]
    # The arena and fast RAM.
    ram_bytes: int
    # The deepest that opening, initializing and running go.
    stack_bytes: int
    # The runtime's and kernels' functions and constants, largest first.
    code: tuple[Symbol, ...]
    compiler: str
    flash_read_bytes: int = 0
    weighted_instructions: int = 0
    elf: Path | None = None
    notes: tuple[str, ...] = ()
    # For a model with NPU partitions: where each operator ran.
    placement: tuple[Placement, ...] = ()

    @property
    def outputs(self) -> list[Array]:
        """Of the last run."""
        return self.runs[-1]

    @property
    def code_bytes(self) -> int:
        return sum(symbol.size for symbol in self.code)


def fallback_notes(npu: str, failures: Sequence[str | None], board: str) -> list[str]:
    """`failures` holds why the NPU did not run each partition, or None where it did."""
    return [
        f"On {board}, {count} of {len(failures)} partitions for {npu} fell back to the CPU: {why}."
        for why, count in Counter(failures).items()
        if why
    ]


def no_fallback(npu: str, reason: str) -> str:
    return (
        f"it has no CPU fallback, and {npu} cannot run it ({reason}). "
        "To emulate it, convert it without --no-cpu-fallback"
    )
