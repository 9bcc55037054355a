"""Offsets for blocks with known lifetimes, as close to the live-bytes bound as can be found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

# How often a placing order is repaired by moving its highest block forward.
_REPAIRS = 6


@dataclass(frozen=True, eq=False)
class Block:
    """Bytes that are live from call `first` to call `last`. `traffic` counts their accesses."""

    size: int
    first: int
    last: int
    traffic: float = 0


# (output, source) -> the distance of an `Overlap`.
Distances = Mapping[tuple[Block, Block], int]
Offsets = dict[Block, int]


def height(offsets: Offsets) -> int:
    return max((offset + block.size for block, offset in offsets.items()), default=0)


class Packer:
    def __init__(self, blocks: Iterable[Block], distances: Distances) -> None:
        self._blocks = sorted(blocks, key=lambda block: (block.first, -block.size))
        self._distances = distances
        self._neighbours: dict[Block, list[Block]] = {block: [] for block in self._blocks}
        live: list[Block] = []
        for block in self._blocks:
            live = [other for other in live if other.last >= block.first]
            self._neighbours[block].extend(live)
            for other in live:
                self._neighbours[other].append(block)
            live.append(block)

    def pack(self, goal: int) -> Offsets:
        """The lowest packing found; the search stops at one no higher than `goal`."""
        best: Offsets | None = None
        for offsets in self._attempts(goal):
            if best is None or height(offsets) < height(best):
                best = offsets
            if height(best) <= goal:
                break
        assert best is not None
        return best

    def pack_best(self, capacity: int, merit: Callable[[Block], float]) -> Offsets:
        """As many blocks as fit `capacity`, in order of merit."""
        offsets: Offsets = {}
        for block in sorted(self._blocks, key=merit, reverse=True):
            offset = self._gaps(block, offsets)[0][0]
            if block.size and offset + block.size <= capacity:
                offsets[block] = offset
        return offsets

    def _attempts(self, goal: int) -> Iterator[Offsets]:
        blocks = self._blocks
        by_size = sorted(blocks, key=lambda block: -block.size)
        by_length = sorted(by_size, key=lambda block: block.first - block.last)
        forwards = sorted(by_length, key=lambda block: block.first)
        backwards = sorted(by_length, key=lambda block: -block.last)
        large = [block for block in backwards if 8 * block.size >= goal]
        large_backwards = large + [block for block in by_size if 8 * block.size < goal]
        orders = [by_size, large_backwards, forwards, backwards, by_length]
        tries = [(list(order), ceiling) for order in orders for ceiling in (0, goal)]
        for _ in range(_REPAIRS):
            for order, ceiling in tries:
                offsets = self._place(order, ceiling)
                yield offsets
                order.sort(key=lambda block: offsets[block] + block.size <= goal)

    def _place(self, order: Sequence[Block], ceiling: int) -> Offsets:
        """Each block goes as low as it can, or against `ceiling` where that is the nearer end."""
        offsets: Offsets = {}
        for block in order:
            gaps = self._gaps(block, offsets)
            lowest, top = gaps[0][0], ceiling - block.size
            highest = max((min(end, top) for begin, end in gaps if begin <= top), default=lowest)
            offsets[block] = highest if 0 <= top - highest < lowest else lowest
        return offsets

    def _gaps(self, block: Block, offsets: Offsets) -> list[tuple[int, int]]:
        """The closed ranges of offsets that `block` may take, lowest first."""
        barred = []
        for other in self._neighbours[block]:
            if other in offsets and other.size:
                barred.extend(self._barred(block, other, offsets[other]))
        gaps = []
        begin = 0
        for after, before in sorted(barred):
            if after >= begin:
                gaps.append((begin, after))
            begin = max(begin, before)
        return [*gaps, (begin, 2**62)]

    def _barred(self, block: Block, other: Block, at: int) -> list[tuple[int, int]]:
        """The open ranges of offsets that `other` bars."""
        low, high = at - block.size, at + other.size
        below, above = self._distances.get((block, other)), self._distances.get((other, block))
        if below == 0 or above == 0:
            return [(low, at), (at, high)]
        return [(low if below is None else at - below, high if above is None else at + above)]
