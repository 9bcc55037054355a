"""Weights that stay on storage: what each stage pays for them, and the reads that fetch them.

Two buffers take turns, so that one read is in flight while the read before it is in use. A layer
on its own streams through them panel by panel. A fused stage rereads its weights at every step, so
it pins them: in one of the buffers if they fit, or else in a block of its own. RAM that is left
over keeps weights resident from run to run.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...platforms.storage import Storage
from ...platforms.targets import Target
from ...runtime.schema.container import Format, Split
from ...runtime.schema.record import round_up
from ..lowering.call import Call
from .cuts import Option
from .dataflow import Dataflow
from .plan import Plan, PlannedRead, PlannedStage


@dataclass(frozen=True)
class Streaming:
    storage: Storage
    buffer_bytes: int
    target: Target

    @property
    def granule(self) -> int:
        return max(self.storage.granule, self.target.alignment)

    def read_cycles(self, size: int, reads: int = 1) -> float:
        return self.storage.seconds(size, reads) * self.target.megahertz * 1e6

    def chunk_bytes(self, flow: Dataflow, option: Option) -> int:
        """The most whole panels that fit a buffer; 0 if the stage must pin its weights."""
        call = flow.calls[option.start]
        if option.pace.rows or Split.CHANNELS not in call.split or not call.weights:
            return 0
        # Kernels take two panels at a time.
        pair = 2 * call.panel_bytes
        return (
            self.buffer_bytes // pair * pair
            or self.buffer_bytes // call.panel_bytes * call.panel_bytes
        )

    def pinned_bytes(self, flow: Dataflow, option: Option) -> int:
        """The size of the stage's own block, with room to align it; 0 if the buffers serve."""
        size = flow.weight_bytes(option.start, option.end)
        if size <= self.buffer_bytes or self.chunk_bytes(flow, option):
            return 0
        return round_up(size, self.granule) + self.granule - self.target.alignment

    def charged(self, flow: Dataflow, option: Option) -> Option:
        """The option with the RAM and the waiting that its weights add."""
        size = flow.weight_bytes(option.start, option.end)
        if size == 0:
            return option
        if pinned := self.pinned_bytes(flow, option):
            cycles = option.cycles + self.read_cycles(size)
            return replace(option, ram_bytes=option.ram_bytes + pinned, cycles=cycles)
        reads = 1 if size <= self.buffer_bytes else -(-size // self.chunk_bytes(flow, option))
        computing = option.cycles + (reads - 1) * _chunk_cycles(
            flow.calls[option.start], self.target
        )
        reading = self.read_cycles(size, reads)
        # Neighbours hide about half of the first read or of the last chunk's work.
        return replace(option, cycles=max(computing, reading) + min(computing, reading) / reads / 2)


def _chunk_cycles(call: Call, target: Target) -> float:
    """Each chunk goes through the whole input again."""
    read = sum(operand.tensor.nbytes for operand in call.inputs)
    return target.firing_cycles + read * target.byte_cycles / 4


@dataclass(frozen=True)
class Pin:
    """A stage's own block, which is free from call `first` on."""

    offset: int
    first: int


def schedule_reads(
    plan: Plan,
    flow: Dataflow,
    chain: Sequence[Option],
    streaming: Streaming,
    buffers: int,
    pins: Sequence[Pin | None],
    budget: int,
) -> Plan:
    """Add the reads to a plan whose two buffers start at the offset `buffers`."""
    scheduler = _Scheduler(flow, streaming, buffers)
    homes = _resident_offsets(plan, flow, chain, streaming, budget)
    stages, resident = [], []
    for stage, option, pin in zip(plan.stages, chain, pins, strict=True):
        if option.start in homes:
            kept = _pinned(stage, streaming, homes[option.start], early=False)
            resident.extend(kept.reads)
            stages.append(replace(kept, read=None))
        else:
            stages.append(scheduler.schedule(stage, option, pin))
    ends = (read.destination + read.size + Format.OVERREAD_BYTES for read in resident)
    plan = replace(
        plan,
        stages=tuple(stages),
        resident=tuple(resident),
        ram_bytes=max([plan.ram_bytes, *ends]),
        read_alignment=streaming.granule,
    )
    return replace(plan, waiting_cycles=waiting_cycles(plan, streaming))


def _resident_offsets(
    plan: Plan, flow: Dataflow, chain: Sequence[Option], streaming: Streaming, budget: int
) -> dict[int, int]:
    """Spend what is left of the budget on the stages that compute least for each byte read."""
    sizes = {option.start: flow.weight_bytes(option.start, option.end) for option in chain}
    work = {
        option.start: sum(item.cycles for item in stage.calls)
        for option, stage in zip(chain, plan.stages, strict=True)
    }
    end = round_up(plan.ram_bytes - Format.OVERREAD_BYTES, streaming.granule)
    offsets = {}
    for start in sorted(filter(sizes.get, sizes), key=lambda start: work[start] / sizes[start]):
        size = round_up(sizes[start], streaming.granule)
        if end + size + Format.OVERREAD_BYTES <= budget:
            offsets[start] = end
            end += size
    return offsets


class _Scheduler:
    def __init__(self, flow: Dataflow, streaming: Streaming, buffers: int) -> None:
        self._flow = flow
        self._streaming = streaming
        self._buffers = [buffers, buffers + streaming.buffer_bytes]
        # Where the stage of the latest read starts.
        self._latest = -1

    def schedule(self, stage: PlannedStage, option: Option, pin: Pin | None) -> PlannedStage:
        size = self._flow.weight_bytes(option.start, option.end)
        if size == 0:
            return stage
        previous, self._latest = self._latest, option.start
        if pin:
            destination = round_up(pin.offset, self._streaming.granule)
            return _pinned(stage, self._streaming, destination, early=pin.first <= previous)
        if size <= self._streaming.buffer_bytes:
            return _pinned(stage, self._streaming, self._next_buffer(), early=True)
        (planned,) = stage.calls
        reads = tuple(self._chunks(planned.call, self._streaming.chunk_bytes(self._flow, option)))
        cycles = planned.cycles + (len(reads) - 1) * _chunk_cycles(planned.call, self._flow.target)
        return replace(stage, calls=(replace(planned, reads=reads, cycles=cycles),))

    def _next_buffer(self) -> int:
        self._buffers.reverse()
        return self._buffers[1]

    def _chunks(self, call: Call, chunk_bytes: int) -> Iterator[PlannedRead]:
        assert call.weights
        data = memoryview(call.weights.data)
        for start in range(0, len(data), chunk_bytes):
            piece = data[start : start + chunk_bytes]
            channels = len(piece) // call.panel_bytes * call.panel_channels
            size = round_up(len(piece), self._streaming.granule)
            yield PlannedRead(((0, piece),), size, self._next_buffer(), True, channels)


def _pinned(
    stage: PlannedStage, streaming: Streaming, destination: int, early: bool
) -> PlannedStage:
    """The stage with all its weights brought by one read."""
    pieces, calls, size = [], [], 0
    for planned in stage.calls:
        calls.append(replace(planned, reads=(), weights_at=destination + size))
        if weights := planned.call.weights:
            pieces.append((size, memoryview(weights.data)))
            size += round_up(len(weights.data), streaming.target.alignment)
    read = PlannedRead(tuple(pieces), round_up(size, streaming.granule), destination, early)
    return replace(stage, calls=tuple(calls), read=read)


def waiting_cycles(plan: Plan, streaming: Streaming) -> float:
    """How long a run waits for storage, by replaying the reads against the estimated work."""
    now = busy = early_start = 0.0
    is_first = True
    for stage in plan.stages:
        work = sum(item.cycles for item in stage.calls)
        busy += work
        reads = stage.reads
        total = sum(read.size for read in reads)
        for read in reads:
            started = early_start if read.early and not is_first else now
            early_start = now = max(now, started + streaming.read_cycles(read.size))
            now += work * read.size / total
            is_first = False
        now += 0 if reads else work
    return now - busy
