"""A section of a file while it is being written."""

from __future__ import annotations

import numpy as np

from ..runtime.library import checksum
from ..runtime.schema.container import Format
from ..runtime.schema.record import round_up

Piece = bytes | memoryview


class Blob:
    """Aligned pieces of bytes, which are not copied. Equal pieces are stored once."""

    def __init__(self, alignment: int) -> None:
        self.pieces: list[Piece] = []
        self.size = 0
        self._alignment = alignment
        self._known: dict[tuple[int, int], tuple[int, Piece]] = {}

    def add(self, piece: Piece) -> int:
        key = (len(piece), checksum(piece))
        if key not in self._known or not same_bytes(self._known[key][1], piece):
            self.pad_to(round_up(self.size, self._alignment))
            self._known[key] = (self.size, piece)
            self.append(piece)
        return self._known[key][0]

    def append(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self.size += len(piece)

    def pad_to(self, size: int) -> None:
        self.append(bytes(size - self.size))

    def allow_overread(self) -> None:
        self.pad_to(self.size + Format.OVERREAD_BYTES if self._known else self.size)

    def joined(self) -> bytes:
        return b"".join(self.pieces)


def same_bytes(first: Piece, second: Piece) -> bool:
    """Views compare byte by byte in Python, which takes seconds on large weights."""
    return first is second or np.array_equal(
        np.frombuffer(first, np.uint8), np.frombuffer(second, np.uint8)
    )
