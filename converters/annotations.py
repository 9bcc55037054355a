"""What a file records for the tools: each layer's grid and gains, and the preprocessing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..graph import Array, DType, Quantization, Tensor
from ..quant.equalization import gains_of
from ..quant.inputs import Preprocessing
from ..runtime.report import Report


@dataclass(frozen=True)
class Annotations:
    preprocessing: Preprocessing | None = None
    # The equalization of each channel, for the tensors that have any.
    levels: Mapping[Tensor, Array] = field(default_factory=dict)

    def extras(self, layers: Sequence[Tensor]) -> dict[str, Any]:
        """`layers` holds the first output of each operator."""
        extras: dict[str, Any] = {"encodings": [self._encoding(tensor) for tensor in layers]}
        if self.preprocessing:
            extras["preprocessing"] = asdict(self.preprocessing)
        return extras

    def _encoding(self, tensor: Tensor) -> list[Any]:
        grid = tensor.quantization
        entry: list[Any] = [tensor.dtype.str[1:], 0, 0]
        if grid and grid.axis is None:
            # The fewest digits that give this float32 back.
            entry[1:] = float(str(np.float32(grid.scale))), grid.zero_point
        if tensor in self.levels:
            entry.append("".join(f"{level:x}" for level in self.levels[tensor]))
        return entry


@dataclass(frozen=True, eq=False)
class Encoding:
    """How the bytes that a layer writes stand for the source model's values."""

    dtype: DType
    grid: Quantization | None
    gains: Array

    def real(self, stored: Array) -> Array:
        real = self.grid.dequantize(stored) if self.grid else stored.astype(np.float32)
        return np.asarray(real.reshape(-1, len(self.gains)) / self.gains).reshape(stored.shape)

    def clipped(self, real: Array) -> Array:
        """The nearest values within the grid's range."""
        if self.grid is None:
            return real
        limits = np.iinfo(self.dtype)
        low, high = self.grid.dequantize(np.array([limits.min, limits.max]))
        rows = real.reshape(-1, len(self.gains)).clip(low / self.gains, high / self.gains)
        return np.asarray(rows).reshape(real.shape)


def read_encodings(report: Report) -> list[Encoding]:
    """One for each layer, or none at all if the record is missing or damaged."""
    try:
        return [
            Encoding(
                np.dtype(f"<{dtype}"),
                Quantization.of(scale, zero_point) if scale else None,
                gains_of(np.array([int(digit, 16) for digit in "".join(levels) or "0"])),
            )
            for (dtype, scale, zero_point, *levels), _ in zip(
                (report.extras or {})["encodings"], report.layers, strict=True
            )
        ]
    except (LookupError, TypeError, ValueError):
        return []
