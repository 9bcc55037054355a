"""Streamed weights that entry points share: which stay resident, and how the rest is cut.

The file holds each block of weights once. Small neighbours come in one read, so that reads are
large and run ahead of several operators. A block that outgrows a buffer comes in chunks.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...runtime.schema.container import Format, Split
from ...runtime.schema.record import round_up
from ..lowering.call import Call, Weights
from .plan import PlannedEntry, PlannedRead
from .streaming import Streaming

_RESIDENT_READ_BYTES = 8 << 20
# A lookup reads whole panels of about this size: a smaller read takes no less time.
_LOOKUP_BYTES = 16 << 10
# A block under this share of a buffer is not worth a read of its own.
_CRUMB = 1 / 16
# A block over this share of the resident bytes cannot be spread between the reads.
_BOULDER = 1 / 4


@dataclass(eq=False)
class Block:
    """One `Weights`, and the calls that use it."""

    weights: Weights
    calls: list[Call] = field(default_factory=list)
    entries: set[str] = field(default_factory=set)

    @property
    def size(self) -> int:
        return len(self.weights.data)

    @property
    def panel_bytes(self) -> int:
        return self.calls[0].panel_bytes

    @property
    def is_divisible(self) -> bool:
        by_channels = all(call.looks_up or Split.CHANNELS in call.split for call in self.calls)
        return by_channels and self.weights.bits > 0 and self.weights.panel_channels > 0

    @property
    def is_table(self) -> bool:
        return self.is_divisible and any(call.looks_up for call in self.calls)

    @property
    def is_only_looked_up(self) -> bool:
        return self.is_divisible and all(call.looks_up for call in self.calls)


def find_blocks(entries: Sequence[PlannedEntry]) -> list[Block]:
    """In order of first use."""
    blocks: dict[int, Block] = {}
    for entry in entries:
        for call in entry.plan.program.calls:
            if call.weights and len(call.weights.data):
                block = blocks.setdefault(id(call.weights), Block(call.weights))
                block.calls.append(call)
                block.entries.add(entry.name)
    return list(blocks.values())


@dataclass(frozen=True, eq=False)
class Group:
    """Blocks that one read brings, each with its offset in it."""

    offsets: dict[Block, int]
    read: PlannedRead


class Layout:
    """For one size of the two buffers. At most `room` bytes stay resident, or what has to."""

    def __init__(self, blocks: Sequence[Block], streaming: Streaming, room: int) -> None:
        self._streaming = streaming
        resident = self._choose_resident(blocks, room)
        self.resident = list(self._grouped((x for x in blocks if x in resident), resident=True))
        streamed = [block for block in blocks if block not in resident]
        self.chunks = {x: self._chunks(x) for x in streamed if not self._comes_whole(x)}
        self.groups = {x: group for group in self._grouped(streamed) for x in group.offsets}

    @property
    def resident_bytes(self) -> int:
        return sum(group.read.size for group in self.resident)

    def lookups(self, block: Block, destination: int) -> Iterator[PlannedRead]:
        """Small aligned reads that together cover a table's chunks."""
        granule, panels = self._streaming.granule, self._least_panels(block)
        channels, length = panels * block.weights.panel_channels, panels * block.panel_bytes
        for chunk in self.chunks[block]:
            filled = len(chunk.pieces[0][1])
            for offset in range(0, filled, length):
                skip = offset % granule
                size = round_up(skip + min(length, filled - offset), granule)
                yield PlannedRead(
                    (), size, destination, False, channels, chunk, offset - skip, skip
                )

    def _comes_whole(self, block: Block) -> bool:
        return block.size <= self._streaming.buffer_bytes and not block.is_table

    def _least_panels(self, block: Block) -> int:
        """The panels in a lookup's read, of which a table's chunks are multiples."""
        if not block.is_table:
            return 1
        aligned = Format.ALIGNMENT // math.gcd(block.panel_bytes, Format.ALIGNMENT)
        wanted = min(_LOOKUP_BYTES, self._streaming.buffer_bytes // 2) // block.panel_bytes
        return max(wanted - wanted % aligned, aligned)

    def _can_stream(self, block: Block) -> bool:
        margin = self._streaming.granule if block.is_table else 0
        least = self._least_panels(block) * block.panel_bytes + margin
        return self._comes_whole(block) or (
            block.is_divisible and least <= self._streaming.buffer_bytes
        )

    def _choose_resident(self, blocks: Sequence[Block], room: int) -> set[Block]:
        """Spread evenly over a run, so that the storage has a read to make while they are used."""
        alignment = self._streaming.target.alignment
        sizes = {block: round_up(block.size, alignment) for block in blocks}
        chosen = {block for block in blocks if not self._can_stream(block)}
        reads = 2 * max(room, 0) // _RESIDENT_READ_BYTES + 1
        left = room - reads * self._streaming.granule - sum(sizes[block] for block in chosen)

        def keep(candidates: Iterable[Block]) -> None:
            nonlocal left
            for block in candidates:
                if block not in chosen and sizes[block] <= left:
                    chosen.add(block)
                    left -= sizes[block]

        keep(x for x in blocks if x.size < _CRUMB * self._streaming.buffer_bytes)
        wanted = [x for x in blocks if x not in chosen and not x.is_only_looked_up]
        keep(_evenly([x for x in wanted if x.size <= _BOULDER * left], left))
        keep(sorted(wanted, key=lambda block: -block.size))
        keep(blocks)
        return chosen

    def _grouped(self, blocks: Iterable[Block], *, resident: bool = False) -> Iterator[Group]:
        limit = _RESIDENT_READ_BYTES if resident else self._streaming.buffer_bytes
        offsets: dict[Block, int] = {}
        end = 0
        for block in blocks:
            joins = resident or self._comes_whole(block)
            alike = resident or not offsets or next(iter(offsets)).entries == block.entries
            if offsets and not (joins and alike and end + block.size <= limit):
                yield self._group(offsets, end)
                offsets, end = {}, 0
            if joins:
                offsets[block] = end
                end += round_up(block.size, self._streaming.target.alignment)
        if offsets:
            yield self._group(offsets, end)

    def _group(self, offsets: dict[Block, int], size: int) -> Group:
        pieces = tuple((at, memoryview(block.weights.data)) for block, at in offsets.items())
        return Group(offsets, PlannedRead(pieces, round_up(size, self._streaming.granule), 0, True))

    def _chunks(self, block: Block) -> list[PlannedRead]:
        """Of about equal size, because a short one would leave the storage idle."""
        unit = self._least_panels(block) * block.panel_bytes
        count = -(-block.size // (self._streaming.buffer_bytes // unit * unit))
        length = round_up(-(-block.size // count), unit)
        data = memoryview(block.weights.data)
        return [
            PlannedRead(
                ((0, piece),),
                round_up(len(piece), self._streaming.granule),
                0,
                True,
                len(piece) // block.panel_bytes * block.weights.panel_channels,
            )
            for piece in (data[start : start + length] for start in range(0, block.size, length))
        ]


def _evenly(blocks: Sequence[Block], room: int) -> Iterator[Block]:
    """Blocks of about `room` bytes in all, at an even pace. The first is left for last."""
    share = room / max(sum(block.size for block in blocks), 1)
    credit = 0.0
    for block in blocks:
        credit += share * block.size
        if credit >= block.size:
            credit -= block.size
            yield block
