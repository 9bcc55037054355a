"""TFLite's 16-bit sigmoid and tanh, which interpolate one table. Results have 15 fraction bits."""

from __future__ import annotations

import numpy as np

from ..tensor import Array


def _table() -> Array:
    """sigmoid(i / 24) in 16 bits, raised by half of the chord's error between entries."""
    exact = 65536 / (1 + np.exp(-np.arange(-1, 256) / 24))
    raised = np.rint(exact[1:-1] - np.diff(exact, 2) / 16)
    return np.append(raised, 65535).astype(np.uint16)


TABLE = _table()


def input_factor(scale: float) -> tuple[int, int]:
    """The multiplier and right shift that take an input to units of 1 / (3 * 4096)."""
    multiplier, shift = scale * 4096 * 3, 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    return int(multiplier), shift


def sigmoid(values: Array, multiplier: int, shift: int) -> Array:
    x = _scaled(values, multiplier, shift)
    upper = _interpolate(np.abs(x), 9, limit=0x7FFF << 10)
    return np.asarray(np.where(x >= 0, upper + 512, (1 << 25) - upper + 511) >> 10)


def tanh(values: Array, multiplier: int, shift: int) -> Array:
    x = _scaled(values, multiplier, shift)
    upper = _interpolate(np.abs(x), 8, limit=0xFFFF << 8) - (1 << 23)
    return np.asarray(np.where(x >= 0, upper + 128, 127 - upper) >> 8)


def _scaled(values: Array, multiplier: int, shift: int) -> Array:
    return np.asarray((values.astype(np.int64) * multiplier + (1 << shift >> 1)) >> shift)


def _interpolate(magnitude: Array, bits: int, limit: int) -> Array:
    index, fraction = np.divmod(magnitude, 1 << bits)
    lower, upper = (TABLE[np.minimum(index + step, 255)].astype(np.int64) for step in (0, 1))
    return np.where(index >= 255, limit, (lower << bits) + fraction * (upper - lower))
