"""One tensor's values for many samples, in a temporary file so that they take no memory."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterator, Sequence

import numpy as np

from ..graph import Array, DType, Shape

_LARGEST_IN_MEMORY = 1 << 16


class Spool:
    def __init__(self, shape: Shape, dtype: DType) -> None:
        self._shape = shape
        self._dtype = dtype
        self._count = 0
        self._file = tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Array]:
        return self.read(range(self._count))

    def append(self, values: Array) -> None:
        stored = np.ascontiguousarray(values, self._dtype)
        self._file.seek(self._count * stored.nbytes)
        self._file.write(stored.reshape(-1).view(np.uint8).data)
        self._count += 1

    def read(self, indices: Sequence[int]) -> Iterator[Array]:
        for index in indices:
            values = np.empty(self._shape, self._dtype)
            self._file.seek(index * values.nbytes)
            self._file.readinto(values.reshape(-1).view(np.uint8).data)
            yield values
