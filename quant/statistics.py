"""What calibration records of each float activation. Its size does not depend on the samples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Array, Graph, Tensor
from ..graph.ops.primitive import FLOAT32
from .samples import observe_all

_BINS = 2048
# Of each tensor in each sample.
_COUNTED_VALUES = 1 << 15


@dataclass(frozen=True, eq=False)
class Extent:
    """The least and greatest value of each channel, which is an index of the last axis."""

    lows: Array
    highs: Array

    @classmethod
    def of(cls, values: Array) -> Extent:
        """Zero is always inside, as it is on every grid."""
        channels = values.shape[-1] if values.ndim else 1
        # NumPy reduces long rows much faster than short ones.
        fold = math.gcd(values.size // channels, 64)
        rows = values.reshape(-1, fold * channels)
        lows = rows.min(axis=0).reshape(fold, channels).min(axis=0, initial=0)
        return cls(lows, rows.max(axis=0).reshape(fold, channels).max(axis=0, initial=0))

    @property
    def low(self) -> float:
        return float(self.lows.min())

    @property
    def high(self) -> float:
        return float(self.highs.max())

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.span)

    def joined(self, other: Extent) -> Extent:
        return Extent(np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs))

    def scaled(self, gains: Array) -> Extent:
        return Extent(self.lows * gains, self.highs * gains)


@dataclass(frozen=True, eq=False)
class Histogram:
    centres: Array
    counts: Array


def is_real(tensor: Tensor) -> bool:
    """Whether a tensor holds floats that could be put on a grid."""
    return tensor.dtype == FLOAT32 and tensor.size > 0


def measure_extents(graph: Graph, samples: Iterable[Sequence[Array]]) -> dict[Tensor, Extent]:
    extents: dict[Tensor, Extent] = {}

    def observe(tensor: Tensor, values: Array) -> None:
        if is_real(tensor):
            extent = Extent.of(values)
            extents[tensor] = extent.joined(extents.get(tensor, extent))

    observe_all(graph, samples, observe)
    return extents


def measure_histograms(
    graph: Graph, samples: Iterable[Sequence[Array]], extents: Mapping[Tensor, Extent]
) -> dict[Tensor, Histogram]:
    """Exact zeros are left out: every grid holds them without error."""
    bounds = {
        tensor: (extent.low, extent.span)
        for tensor, extent in extents.items()
        if extent.is_finite and extent.span > 1e-30
    }
    counts = {tensor: np.zeros(_BINS) for tensor in bounds}
    rng = np.random.default_rng(0)

    def observe(tensor: Tensor, values: Array) -> None:
        if tensor not in bounds:
            return
        low, span = bounds[tensor]
        stride = _stride(tensor)
        picked = values.ravel()[rng.integers(stride) :: stride]
        bins = ((picked[picked != 0] - low) * (_BINS / span)).astype(np.intp)
        counts[tensor] += np.bincount(np.clip(bins, 0, _BINS - 1), minlength=_BINS) * stride

    observe_all(graph, samples, observe)
    middles = (np.arange(_BINS) + 0.5) / _BINS
    return {
        tensor: Histogram(low + span * middles, counts[tensor])
        for tensor, (low, span) in bounds.items()
    }


def _stride(tensor: Tensor) -> int:
    """One that shares no factor with the shape, so that it meets every channel and column."""
    stride = max(tensor.size // _COUNTED_VALUES, 1)
    while math.gcd(stride, tensor.size) > 1:
        stride += 1
    return stride
