"""Reading what measure.c prints."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...runtime.library import explain
from ..boards import Machine
from .link_map import Symbol

_COUNTER_PERIOD = 1 << 32


@dataclass
class Transcript:
    """Of one model. `flash` lines come from QEMU's trace, the rest from the firmware."""

    kernels: list[str] = field(default_factory=list)
    # Each firing's ticks and operator.
    firings: list[tuple[int, int]] = field(default_factory=list)
    ticks: list[int] = field(default_factory=list)
    outputs: list[bytes] = field(default_factory=list)
    stack_bytes: int = 0
    # Of the first run.
    flash_read_bytes: int = 0
    # Why the NPU did not run a partition, by its index.
    npu_failures: dict[int, str] = field(default_factory=dict)
    finished: bool = False
    failure: str | None = None

    def instructions(self, machine: Machine) -> int:
        """Of the first run. The firings, each timed alone, show how often the counter wrapped."""
        roughly = sum(ticks for ticks, _ in self.firings)
        wraps = max(round((roughly - self.ticks[0]) / _COUNTER_PERIOD), 0)
        return machine.instructions(self.ticks[0] + wraps * _COUNTER_PERIOD)

    def layer_instructions(self, machine: Machine) -> list[int]:
        """Less the observer's cost: what the firings' sum exceeds the whole by, shared evenly."""
        layers = [0.0] * len(self.kernels)
        counts = [(machine.instructions(ticks), index) for ticks, index in self.firings]
        excess = sum(count for count, _ in counts) - self.instructions(machine)
        for count, index in counts:
            layers[index] += count - excess / len(counts)
        return [max(round(count), 0) for count in layers]

    def add(self, key: str, value: str, symbols: Sequence[Symbol]) -> None:
        match key:
            case "kernel":
                self.kernels.append(value)
            case "flash" if self.kernels and not self.ticks:
                self.flash_read_bytes += int(value)
            case "npu":
                partition, _, reason = value.partition(" ")
                self.npu_failures[int(partition)] = reason
            case "firing":
                self.firings.append(struct.unpack("<II", bytes.fromhex(value)))
            case "ticks":
                self.ticks.append(_word(value))
            case "output":
                self.outputs.append(bytes.fromhex(value))
            case "stack":
                self.stack_bytes = max(self.stack_bytes, _word(value))
            case "overflow":
                self._fail(f"the stack outgrew the {_word(value):,} bytes left for it")
            case "overrun":
                self._fail("a kernel wrote outside the arena")
            case "fault":
                self._fail(f"the processor faulted at {_locate(_word(value), symbols)}")
            case "status":
                self.finished = True
                if status := _word(value, signed=True):
                    self._fail(explain(status))

    def _fail(self, cause: str) -> None:
        self.failure = self.failure or cause


def read_transcripts(console: Sequence[str], symbols: Sequence[Symbol]) -> list[Transcript]:
    transcripts: list[Transcript] = []
    for line in console:
        key, _, value = line.partition(" ")
        if key == "model":
            transcripts.append(Transcript())
        elif transcripts:
            transcripts[-1].add(key, value, symbols)
    return transcripts


def _word(digits: str, signed: bool = False) -> int:
    return int.from_bytes(bytes.fromhex(digits), "little", signed=signed)


def _locate(address: int, symbols: Sequence[Symbol]) -> str:
    for symbol in symbols:
        if 0 <= address - symbol.address < symbol.size:
            return f"{symbol.name}+{address - symbol.address:#x}"
    return f"{address:#x}"
