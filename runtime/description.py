"""What a file holds and needs, as `Model.describe` and `Model.placement` give it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .tensors import TensorInfo

BufferKind = Literal[
    "instance", "state", "input", "output", "activation", "ring", "scratch", "weights"
]


@dataclass(frozen=True)
class OperatorInfo:
    name: str
    kind: str
    # The kernel that it got on this machine.
    kernel: str
    stage: int
    shape: tuple[int, ...]
    macs: int
    macs_executed: int
    weight_bytes: int
    rows_per_step: int
    estimated_cycles: int
    # It runs only where the NPU does not run this partition.
    fallback_of: int | None = None


@dataclass(frozen=True)
class StageInfo:
    first_operator: int
    operator_count: int
    steps: int
    # The most bytes of the arena that are in use during it.
    ram_bytes: int


@dataclass(frozen=True)
class BufferInfo:
    name: str
    kind: BufferKind
    region: Literal["arena", "fast"]
    offset: int
    size: int
    first_operator: int
    last_operator: int


@dataclass(frozen=True)
class CurvePoint:
    ram_bytes: int
    estimated_cycles: int


@dataclass(frozen=True)
class Placement:
    """An operator of the graph, which may be several layers on the CPU or none."""

    name: str
    kind: str
    macs: int
    # The NPU partition that the converter gave it to; None for the CPU.
    partition: int | None
    reason: str
    # The CPU stood in for its partition, and `reason` says why.
    fell_back: bool = False

    @property
    def on_npu(self) -> bool:
        return self.partition is not None and not self.fell_back


@dataclass(frozen=True)
class PartitionInfo:
    macs: int
    blob_bytes: int
    scratch_bytes: int
    # Of its inputs and outputs.
    boundary_bytes: int
    has_fallback: bool
    # With launch and transfer.
    estimated_seconds: float


@dataclass(frozen=True)
class NpuReport:
    backend: str
    device: str
    policy: str
    # Where the estimates come from.
    costs: str
    partitions: tuple[PartitionInfo, ...]
    operators: tuple[Placement, ...]


@dataclass(frozen=True)
class Description:
    target: str
    # The clock that turns estimated cycles into a time.
    megahertz: int
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    ram_bytes: int
    fast_ram_bytes: int
    file_bytes: int
    weight_bytes: int
    macs: int
    macs_executed: int
    flash_read_bytes: int
    flash_reads: int
    npu_mac_share: float
    stream_input: bool
    estimated_cycles: int
    stages: tuple[StageInfo, ...]
    operators: tuple[OperatorInfo, ...]
    buffers: tuple[BufferInfo, ...]
    curve: tuple[CurvePoint, ...]
    # Of the RAM: streamed weights that are read only once, and state that nothing clears.
    resident_bytes: int = 0
    cache_bytes: int = 0
    # The entry point that is described, and each one's most tokens in a run.
    entry: str = "main"
    entries: dict[str, int] = field(default_factory=dict)
    context: int = 0
    attachment_bytes: dict[str, int] = field(default_factory=dict)
    # For a model that was converted with --npu.
    npu: NpuReport | None = None
