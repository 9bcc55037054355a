"""The sliding window that convolutions and pooling share. Tensors are NHWC."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..tensor import Array, GraphError, Shape


@dataclass(frozen=True)
class Slide:
    """A window's movement along one axis, with explicit padding."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    def __post_init__(self) -> None:
        if min(self.size, self.stride, self.dilation) < 1 or min(self.before, self.after) < 0:
            raise GraphError(f"{self} is not a valid window")

    @classmethod
    def same(
        cls, length: int, size: int, stride: int = 1, dilation: int = 1, *, lower: bool = False
    ) -> Slide:
        """Pad so that the output is ceil(length / stride). The odd one goes last, or first."""
        reach = cls(size, stride, dilation).reach
        total = max((length - 1) // stride * stride + reach - length, 0)
        before = total - total // 2 if lower else total // 2
        return cls(size, stride, dilation, before, total - before)

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def output_length(self, length: int) -> int:
        padded = length + self.before + self.after
        if padded < self.reach:
            raise GraphError(f"a window of {self.reach} does not fit an axis of {padded}")
        return (padded - self.reach) // self.stride + 1

    def tap(self, index: int, length: int) -> slice:
        """What tap `index` reads of the padded axis."""
        start = index * self.dilation
        return slice(start, start + (self.output_length(length) - 1) * self.stride + 1, self.stride)


@dataclass(frozen=True)
class Window:
    rows: Slide = Slide()
    columns: Slide = Slide()

    @property
    def taps(self) -> int:
        return self.rows.size * self.columns.size

    def output_shape(self, shape: Shape, channels: int) -> Shape:
        batch, height, width, _ = require_nhwc(shape)
        return batch, self.rows.output_length(height), self.columns.output_length(width), channels

    def shifted(self, image: Array, fill: float = 0) -> Iterator[tuple[int, int, Array]]:
        """For each tap: its row, its column, and what it reads for every output pixel."""
        rows, columns = self.rows, self.columns
        margins = ((0, 0), (rows.before, rows.after), (columns.before, columns.after), (0, 0))
        padded = np.pad(image, margins, constant_values=fill)
        _, height, width, _ = image.shape
        for y in range(rows.size):
            for x in range(columns.size):
                yield y, x, padded[:, rows.tap(y, height), columns.tap(x, width)]


def require_nhwc(shape: Shape) -> Shape:
    if len(shape) != 4:
        raise GraphError(f"the shape {shape} must have four axes")
    return shape
