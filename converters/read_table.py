"""Streamed weights in the file: each byte once, and a record with a checksum for each read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..runtime.library import checksum
from ..runtime.schema.container import Format, Read
from .blob import Blob
from .planner.plan import PlannedRead


class ReadTable:
    def __init__(self, reads: Sequence[PlannedRead], *, summed: bool) -> None:
        self._reads = list(reads)
        self._summed = summed
        self._choices: dict[PlannedRead, int] = {}
        # Where a read's bytes lie in the weights, and their checksum.
        self._stored: dict[PlannedRead, tuple[int, int]] = {}

    def first_choice(self, choices: Sequence[PlannedRead]) -> int:
        """A lookup's reads follow those of the runs, once for all entry points."""
        if choices[0] not in self._choices:
            self._choices[choices[0]] = len(self._reads)
            self._reads.extend(choices)
        return self._choices[choices[0]]

    def write(self, weights: Blob) -> list[Read]:
        """Weights lie in the order in which they are first read."""
        return [self._record(read, weights) for read in self._reads]

    def _record(self, read: PlannedRead, weights: Blob) -> Read:
        whole, summed = read.part_of or read, self._summed
        if whole not in self._stored:
            offset = weights.size
            self._stored[whole] = offset, _checksum(whole, summed)
            for position, piece in whole.pieces:
                weights.pad_to(offset + position)
                weights.append(piece)
            weights.pad_to(offset + whole.size)
        offset, check = self._stored[whole]
        if read.size < whole.size:
            offset, check = offset + read.start, _checksum(read, summed)
        return Read(
            offset, read.size, read.destination, check, read.channels, read.early, summed, read.skip
        )


def _checksum(read: PlannedRead, summed: bool) -> int:
    data = bytearray(read.size)
    for position, piece in (read.part_of or read).pieces:
        part = piece[max(read.start - position, 0) : max(read.start + read.size - position, 0)]
        at = max(position - read.start, 0)
        data[at : at + len(part)] = part
    return checksum(_fletcher_sums(data) if summed else data)


def _fletcher_sums(data: bytearray) -> bytes:
    words = np.frombuffer(data, "<u4").reshape(-1, Format.SUM_LANES)
    counts = np.arange(len(words), 0, -1, dtype=np.uint64)
    sums = words.sum(axis=0, dtype=np.uint64), np.einsum("i,ij->j", counts, words)
    return np.concatenate(sums).astype("<u8").tobytes()
