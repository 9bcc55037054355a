"""Tensors: static shapes, element types and quantization."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]


class GraphError(ValueError):
    """A graph breaks an operator's rules. `convert` reports it as a `ConversionError`."""


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero_point), for the whole tensor or along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None

    @classmethod
    def of(cls, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int = 0) -> Quantization:
        """Round scales to float32, as model files hold them. One scale needs no axis."""
        scales = np.asarray(scale, np.float32).ravel()
        zero_points = np.asarray(zero_point, np.int64).ravel()
        if zero_points.size not in (1, scales.size):
            raise GraphError(f"{scales.size} scales have {zero_points.size} zero points")
        if scales.size == 0 or not np.all(np.isfinite(scales) & (scales > 0)):
            raise GraphError("a quantization scale is not a positive number")
        return cls(
            tuple(scales.tolist()),
            tuple(np.broadcast_to(zero_points, scales.shape).tolist()),
            axis if scales.size > 1 else None,
        )

    @property
    def scale(self) -> float:
        self._require_per_tensor()
        return self.scales[0]

    @property
    def zero_point(self) -> int:
        self._require_per_tensor()
        return self.zero_points[0]

    def dequantize(self, stored: Array) -> Array:
        scales, zero_points = self._broadcast(stored.ndim)
        return np.asarray((stored - zero_points) * scales.astype(np.float64), np.float32)

    def quantize(self, real: Array, dtype: DType) -> Array:
        """Round halves away from zero and saturate, as TFLite does."""
        scales, zero_points = self._broadcast(real.ndim)
        with np.errstate(over="ignore"):
            steps = round_half_away(real.astype(np.float32) / scales)
        limits = np.iinfo(dtype)
        return np.asarray(np.clip(steps + zero_points, limits.min, limits.max), dtype)

    def _broadcast(self, rank: int) -> tuple[Array, Array]:
        shape = [-1 if axis == self.axis else 1 for axis in range(rank)]
        scales = np.array(self.scales, np.float32).reshape(shape)
        return scales, np.array(self.zero_points, np.int64).reshape(shape)

    def _require_per_tensor(self) -> None:
        if self.axis is not None:
            raise GraphError("only weights can have a scale for each channel")


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph, told apart by identity. A constant carries its `data`."""

    name: str
    shape: Shape
    dtype: DType
    quantization: Quantization | None = None
    data: Array | None = field(default=None, repr=False)

    @classmethod
    def constant(cls, name: str, data: Array, quantization: Quantization | None = None) -> Tensor:
        return cls(name, data.shape, data.dtype, quantization, data)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    @property
    def value(self) -> Array:
        """The data of a tensor that has to be constant."""
        if self.data is None:
            raise GraphError(f"{self.name!r} must be a constant")
        return self.data

    @property
    def grid(self) -> Quantization:
        """The quantization of a tensor that has to have one."""
        if self.quantization is None:
            raise GraphError(f"{self.name!r} has no scale and zero point")
        return self.quantization


def round_half_away(values: Array) -> Array:
    wide = np.asarray(values, np.float64)
    return np.asarray(np.copysign(np.floor(np.abs(wide) + 0.5), wide))
