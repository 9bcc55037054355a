"""The means and covariances of a layer's input patches, which say what its rounding costs."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..graph import Array, Node
from .layers import depth_of, patches, weight_matrix

# A deeper layer's covariance would take too much memory and time. It is rounded weight by weight.
_DEEPEST_COVARIANCE = 4608
_LEAST_PATCHES = 6000
_PATCHES_PER_WEIGHT = 48
# Patches are multiplied in batches of about this many values.
_BATCH_VALUES = 1 << 19
_DAMPING = 0.01
_SHRINKAGE = 2.0


@dataclass(frozen=True, eq=False)
class Moments:
    """For each block of a layer. The drift is what earlier layers' errors take from its output."""

    mean: Array  # [blocks, depth]
    variance: Array  # [blocks, depth], damped
    covariance: Array | None  # [blocks, depth, depth], damped
    drift: Array  # [blocks, channels]
    drift_covariance: Array | None  # [blocks, depth, channels]


class MomentSums:
    """Sums over some patches of each sample."""

    def __init__(self, node: Node, samples: int) -> None:
        self._node = node
        self._weights = weight_matrix(node)
        blocks, channels, depth = self._weights.shape
        self._pixels = math.prod(node.output.shape[:3])
        wanted = max(_LEAST_PATCHES, _PATCHES_PER_WEIGHT * depth)
        self._picks = min(math.ceil(wanted / samples), self._pixels)
        self._rng = np.random.default_rng(0)
        self._pending: list[tuple[Array, Array]] = []
        self._count = 0
        # Sums are taken around the first batch's mean, so that float32 products do not cancel.
        self._origin = np.zeros((blocks, depth), np.float32)
        self._sums, self._squares = np.zeros((2, blocks, depth))
        self._drift = np.zeros((blocks, channels))
        width = depth if depth <= _DEEPEST_COVARIANCE else 0
        self._products = np.zeros((blocks, width, width))
        self._drift_products = np.zeros((blocks, width, channels))

    def add(self, seen: Array, exact: Array) -> None:
        """The layer's input as the quantized model gives it, and as the float model does."""
        pixels = self._rng.choice(self._pixels, self._picks, replace=False)
        given = patches(self._node, seen, pixels)
        self._pending.append(
            (given, given if exact is seen else patches(self._node, exact, pixels))
        )
        if len(self._pending) * given.size >= _BATCH_VALUES:
            self._flush()

    def finish(self) -> Moments:
        self._flush()
        mean, drift = self._sums / self._count, self._drift / self._count
        variance = np.maximum(self._squares / self._count - mean**2, 0)
        # With few patches for its depth, a covariance is mostly chance: lean on its diagonal.
        doubt = _SHRINKAGE * depth_of(self._node) / self._count
        typical = variance.mean(axis=1, keepdims=True)
        damping = doubt * variance + _DAMPING * np.where(typical > 1e-30, typical, 1)
        centre = mean + self._origin
        if not self._products.size:
            return Moments(centre, variance + damping, None, drift, None)
        covariance = self._products / self._count - mean[:, :, None] * mean[:, None, :]
        diagonal = np.arange(mean.shape[1])
        covariance[:, diagonal, diagonal] = variance + damping
        crossed = self._drift_products / self._count - mean[:, :, None] * drift[:, None, :]
        return Moments(centre, variance + damping, covariance, drift, crossed)

    def _flush(self) -> None:
        if not self._pending:
            return
        seen, exact = (
            np.ascontiguousarray(np.concatenate(side, axis=1))
            for side in zip(*self._pending, strict=True)
        )
        self._pending.clear()
        drift = (exact - seen) @ self._weights.transpose(0, 2, 1)
        if not self._count:
            self._origin = seen.mean(axis=1)
        seen -= self._origin[:, None]
        self._count += seen.shape[1]
        self._sums += np.ones(seen.shape[1], np.float32) @ seen
        self._squares += np.einsum("bpd,bpd->bd", seen, seen)
        self._drift += drift.sum(axis=1)
        if self._products.size:
            self._products += seen.transpose(0, 2, 1) @ seen
            self._drift_products += seen.transpose(0, 2, 1) @ drift
