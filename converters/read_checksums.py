"""The bytes that a read of streamed weights brings, and their checksum."""

from __future__ import annotations

import numpy as np

from ..runtime.library import checksum
from ..runtime.schema.container import Format
from .planner.plan import PlannedRead


def read_checksum(read: PlannedRead, *, summed: bool) -> int:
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
