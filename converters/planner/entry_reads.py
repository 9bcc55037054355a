"""The reads of each entry point, through two buffers that follow the activations in the arena."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...platforms.storage import Storage
from ...platforms.targets import Target
from ...runtime.schema.container import Format
from ...runtime.schema.record import round_up
from .plan import Plan, PlannedEntry, PlannedRead, PlannedStage
from .streaming import Streaming, waiting_cycles
from .weight_layout import Block, Group, Layout, find_blocks

_LARGEST_BUFFER = 8 << 20


def streamed_entries(
    entries: Sequence[PlannedEntry], storage: Storage, target: Target, ram: int | None
) -> list[PlannedEntry]:
    """The fastest plans within `ram`, or else the smallest. Without `ram`, little is resident."""
    blocks = find_blocks(entries)
    if not blocks:
        return list(entries)
    activations = max(entry.plan.ram_bytes for entry in entries) - Format.OVERREAD_BYTES
    schedules = [
        _Schedule(blocks, streaming, round_up(activations, streaming.granule), ram or 0)
        for streaming in _streamings(blocks, storage, target)
    ]
    fitting = [item for item in schedules if ram is None or item.ram_bytes <= ram]
    # The shortest entry point computes least for each byte, so it waits most.
    shortest = min(entries, key=lambda entry: entry.max_length).plan
    best = (
        min(fitting, key=lambda item: item.applied(shortest).waiting_cycles)
        if fitting
        else min(schedules, key=lambda item: item.ram_bytes)
    )
    return [replace(entry, plan=best.applied(entry.plan)) for entry in entries]


def _streamings(blocks: Sequence[Block], storage: Storage, target: Target) -> Iterator[Streaming]:
    granule = Streaming(storage, 0, target).granule
    size, most = granule, min(sum(block.size for block in blocks), _LARGEST_BUFFER)
    while size <= max(most, granule):
        yield Streaming(storage, size, target)
        size = round_up(size * 3 // 2, granule)


class _Schedule:
    def __init__(self, blocks: Sequence[Block], streaming: Streaming, start: int, ram: int) -> None:
        self._streaming = streaming
        self._blocks = {id(block.weights): block for block in blocks}
        self._buffers = [start, start + streaming.buffer_bytes]
        end = start + 2 * streaming.buffer_bytes
        self._layout = Layout(blocks, streaming, ram - end - Format.OVERREAD_BYTES)
        self._homes: dict[Block, int] = {}
        self._resident: list[PlannedRead] = []
        for group in self._layout.resident:
            self._homes.update({block: end + at for block, at in group.offsets.items()})
            self._resident.append(replace(group.read, destination=end))
            end += group.read.size
        self.ram_bytes = end + Format.OVERREAD_BYTES
        self._lookups: dict[Block, tuple[PlannedRead, ...]] = {}
        # How far a run has come: its reads since the last lookup, and the group in the last one.
        self._turn = 0
        self._held: Group | None = None

    def applied(self, plan: Plan) -> Plan:
        self._turn, self._held = 0, None
        plan = replace(
            plan,
            stages=tuple(map(self._supplied, plan.stages)),
            resident=tuple(self._resident),
            ram_bytes=self.ram_bytes,
            read_alignment=self._streaming.granule,
        )
        return replace(plan, waiting_cycles=waiting_cycles(plan, self._streaming))

    def _supplied(self, stage: PlannedStage) -> PlannedStage:
        (planned,) = stage.calls
        block = self._blocks.get(id(planned.call.weights))
        read = None
        if block is None:
            return stage
        if block in self._homes:
            planned = replace(planned, weights_at=self._homes[block])
        elif group := self._layout.groups.get(block):
            read = None if group is self._held else self._next(group.read)
            self._held = group
            buffer = self._buffers[(self._turn - 1) % 2]
            planned = replace(planned, weights_at=buffer + group.offsets[block])
        elif planned.call.looks_up:
            if block not in self._lookups:
                self._lookups[block] = tuple(self._layout.lookups(block, self._buffers[0]))
            self._turn, self._held = 0, None
            planned = replace(planned, choices=self._lookups[block])
        else:
            self._held = None
            planned = replace(planned, reads=tuple(map(self._next, self._layout.chunks[block])))
        return replace(stage, calls=(planned,), read=read)

    def _next(self, stored: PlannedRead) -> PlannedRead:
        """A lookup needs the storage and a buffer, so no read runs ahead across it."""
        turn, self._turn = self._turn, self._turn + 1
        return replace(stored, destination=self._buffers[turn % 2], early=turn > 0, part_of=stored)
