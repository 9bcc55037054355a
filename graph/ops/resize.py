"""Resampling of NHWC images. Every mode comes down to a table of taps for each axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..fixed_point import rounding_shift
from ..tensor import Array, DType, GraphError, Shape, Tensor, round_half_away
from .primitive import Movement
from .window import require_nhwc


class Interpolation(Enum):
    NEAREST = auto()
    LINEAR = auto()
    CUBIC = auto()


class Coordinates(Enum):
    """Where an output pixel lies in the input. The names are ONNX's."""

    HALF_PIXEL = auto()
    HALF_PIXEL_SYMMETRIC = auto()
    PYTORCH_HALF_PIXEL = auto()
    ALIGN_CORNERS = auto()
    ASYMMETRIC = auto()
    TF_HALF_PIXEL_FOR_NN = auto()


class Nearest(Enum):
    ROUND_PREFER_FLOOR = auto()
    ROUND_PREFER_CEIL = auto()
    FLOOR = auto()
    CEIL = auto()


@dataclass(frozen=True, eq=False)
class Taps:
    """Input indices and their weights, both [output length, taps]."""

    indices: Array
    weights: Array

    def apply(self, image: Array, axis: int) -> Array:
        gathered = np.moveaxis(image, axis, -1)[..., self.indices]
        return np.asarray(np.moveaxis((gathered * self.weights).sum(-1), -1, axis))


@dataclass(frozen=True)
class Resize(Movement):
    """`size` is the output's rows and columns; `scales` default to the ratios of the sizes.

    With `tflite`, positions round as they do there: `coordinates` is then ASYMMETRIC,
    ALIGN_CORNERS or HALF_PIXEL, and the attributes after it play no part.
    """

    size: tuple[int, int]
    interpolation: Interpolation = Interpolation.NEAREST
    coordinates: Coordinates = Coordinates.HALF_PIXEL
    nearest: Nearest = Nearest.ROUND_PREFER_FLOOR
    scales: tuple[float, float] | None = None
    cubic_coefficient: float = -0.75
    exclude_outside: bool = False
    antialias: bool = False
    tflite: bool = False

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        batch, height, width, channels = require_nhwc(inputs[0].shape)
        if min(height, width, *self.size) < 1 or not min(self.scales or (1,)) > 0:
            raise GraphError(f"an image of {height} x {width} cannot be resized to {self.size}")
        return [(batch, *self.size, channels)]

    def taps(self, shape: Shape, axis: int) -> Taps:
        """For the rows (axis 1) or columns (axis 2) of an input of `shape`."""
        length = shape[axis]
        if self.interpolation is Interpolation.NEAREST:
            indices = np.clip(self._nearest(length, axis), 0, length - 1).astype(np.int64)[:, None]
            return Taps(indices, np.ones(indices.shape))
        positions = self._positions(length, axis)[:, None]
        squeeze = min(self._scale(length, axis), 1.0) if self.antialias else 1.0
        reach = math.ceil((1 if self.interpolation is Interpolation.LINEAR else 2) / squeeze)
        indices = np.floor(positions).astype(np.int64) + np.arange(1 - reach, 1 + reach)
        weights = self._filter(np.abs(indices - positions) * squeeze)
        if self.exclude_outside:
            weights = weights * ((indices >= 0) & (indices < length))
        totals = weights.sum(1, keepdims=True)
        return Taps(np.clip(indices, 0, length - 1), weights / np.where(totals == 0, 1, totals))

    def weight_bits(self, dtype: DType) -> int:
        """The fraction bits of the weights in `integer_taps`. With ten, sums fit 32 bits."""
        is_plain = self.interpolation is Interpolation.LINEAR and not self.antialias
        return 10 if self.tflite or (is_plain and dtype.itemsize == 1) else 20

    def integer_taps(self, image: Tensor | Array, axis: int) -> Taps:
        shape, one = image.shape, 1 << self.weight_bits(image.dtype)
        if self.tflite and self.interpolation is Interpolation.LINEAR:
            return self._tflite_integer_taps(shape[axis], self.size[axis - 1], one)
        taps = self.taps(shape, axis)
        # Rounding the running sum makes each pixel's weights add up to exactly one.
        running = np.rint(taps.weights.cumsum(1) * one).astype(np.int64)
        return Taps(taps.indices, np.diff(running, axis=1, prepend=0))

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        image = inputs[0]
        shape = image.shape
        if self.interpolation is Interpolation.NEAREST:
            rows, columns = (self.taps(shape, axis).indices[:, 0] for axis in (1, 2))
            return [image.take(rows, 1).take(columns, 2)]
        if image.dtype.kind == "f":
            return [self.taps(shape, 2).apply(self.taps(shape, 1).apply(image, 1), 2)]
        if image.dtype.itemsize > 2 or image.dtype.kind == "b":
            raise GraphError(f"{image.dtype} images can only be resized to the nearest pixel")
        sums = self.integer_taps(image, 2).apply(self.integer_taps(image, 1).apply(image, 1), 2)
        limits = np.iinfo(image.dtype)
        values = rounding_shift(sums, 2 * self.weight_bits(image.dtype))
        return [np.clip(values, limits.min, limits.max)]

    def _scale(self, length: int, axis: int) -> float:
        return self.scales[axis - 1] if self.scales else self.size[axis - 1] / length

    def _positions(self, length: int, axis: int) -> Array:
        count, scale = self.size[axis - 1], self._scale(length, axis)
        steps = np.arange(count, dtype=np.float64)
        match self.coordinates:
            case Coordinates.ASYMMETRIC:
                return steps / scale
            case Coordinates.ALIGN_CORNERS:
                return steps * (length - 1) / max(count - 1, 1)
            case Coordinates.TF_HALF_PIXEL_FOR_NN:
                return (steps + 0.5) / scale
            case Coordinates.PYTORCH_HALF_PIXEL if count == 1:
                return steps
            case Coordinates.HALF_PIXEL_SYMMETRIC:
                return (length - count / scale) / 2 + (steps + 0.5) / scale - 0.5
        return (steps + 0.5) / scale - 0.5

    def _nearest(self, length: int, axis: int) -> Array:
        if self.tflite:
            return self._tflite_nearest(length, self.size[axis - 1])
        # A position that is whole or half on paper must not tip over by a rounding error.
        positions = np.round(self._positions(length, axis), 9)
        match self.nearest:
            case Nearest.FLOOR:
                return np.asarray(np.floor(positions))
            case Nearest.CEIL:
                return np.asarray(np.ceil(positions))
            case Nearest.ROUND_PREFER_CEIL:
                return np.asarray(np.floor(positions + 0.5))
        return np.asarray(np.ceil(positions - 0.5))

    def _filter(self, distance: Array) -> Array:
        if self.interpolation is Interpolation.LINEAR:
            return np.asarray(np.maximum(1 - distance, 0))
        a = self.cubic_coefficient
        inner = ((a + 2) * distance - (a + 3)) * distance**2 + 1
        outer = a * (((distance - 5) * distance + 8) * distance - 4)
        return np.asarray(np.select([distance <= 1, distance < 2], [inner, outer], 0.0))

    def _tflite_nearest(self, length: int, count: int) -> Array:
        aligned = self.coordinates is Coordinates.ALIGN_CORNERS
        ends = int(aligned and count > 1)
        offset = np.float32(0.5 if self.coordinates is Coordinates.HALF_PIXEL else 0)
        step = np.float32(length - ends) / np.float32(count - ends)
        positions = (np.arange(count, dtype=np.float32) + offset) * step
        return round_half_away(positions) if aligned else np.asarray(np.floor(positions))

    def _tflite_integer_taps(self, length: int, count: int, one: int) -> Taps:
        ends = int(self.coordinates is Coordinates.ALIGN_CORNERS and count > 1)
        step = (one * (length - ends) + (count - ends) // 2) // (count - ends)
        positions = np.arange(count, dtype=np.int64) * step
        if self.coordinates is Coordinates.HALF_PIXEL:
            positions += step // 2 - one // 2
        lower, fraction = np.divmod(positions, one)
        indices = np.clip(np.stack([lower, lower + 1], 1), 0, length - 1)
        return Taps(indices, np.stack([one - fraction, fraction], 1))
