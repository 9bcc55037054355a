"""NPU partitions: opcodes 220 and 221. Each operator is alone in its stage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation, member

NAME_BYTES = 32
# A partition's inputs and outputs together, as PINF_NPU_MAX_TENSORS.
MAX_TENSORS = 32
# What the core keeps for each partition, after the operators' kernel indices.
SESSION_BYTES = 16


@dataclass(frozen=True)
class NpuStart(Operation):
    """Starts a partition on the NPU. Its views: the inputs, the outputs, then the scratch.

    Its table is the back end's blob. It may have 33 views, more than any kernel.
    """

    opcode: ClassVar[int] = 220
    partition: int = member("uint32_t", "counted from 0, in running order")
    version: int = member("uint32_t", "of the blob's layout")
    fallback_count: int = member("uint32_t", "operators after the `NpuWait` that stand in for it")
    backend: tuple[int, ...] = member("uint8_t", "its name, ending in a zero", NAME_BYTES)
    device: tuple[int, ...] = member("uint8_t", "what it is for, ending in a zero", NAME_BYTES)


@dataclass(frozen=True)
class NpuWait(Operation):
    """Waits for the last `NpuStart`, and skips its fallback if the NPU succeeded.

    Its views, for tools: the partition's inputs, the scratch, then the outputs.
    """

    opcode: ClassVar[int] = 221


def session_bytes(partitions: int) -> int:
    """With room to align them."""
    return partitions * SESSION_BYTES + 8 if partitions else 0
