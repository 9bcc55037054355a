"""Integer rescaling with TFLite Micro's double rounding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .tensor import Array, GraphError, round_half_away

_LARGEST_LEFT_SHIFT = 30


@dataclass(frozen=True, eq=False)
class Rescale:
    """Multiplication by multiplier * 2 ** (shift - 31), for one channel or for each."""

    multiplier: Array
    shift: Array

    @classmethod
    def of(cls, factor: ArrayLike) -> Rescale:
        fraction, shift = np.frexp(np.asarray(factor, np.float64))
        multiplier = round_half_away(fraction * 2.0**31).astype(np.int64)
        carried = multiplier == 2**31
        multiplier = np.where(carried, 2**30, multiplier)
        shift = shift.astype(np.int64) + carried
        if np.any(shift > _LARGEST_LEFT_SHIFT):
            raise GraphError("the output scale is too small for the scales of the inputs")
        vanishes = shift < -31
        return cls(np.where(vanishes, 0, multiplier), np.where(vanishes, 0, shift))

    def apply(self, values: Array) -> Array:
        """Rescale 32-bit values, which wrap as they do in C."""
        raised = (values.astype(np.int64) << np.maximum(self.shift, 0)).astype(np.int32)
        return rounding_shift(high_product(raised, self.multiplier), np.maximum(-self.shift, 0))

    def apply_wide(self, values: Array) -> Array:
        """Rescale 48-bit values: a 16-bit multiplier, and one rounding with halves up."""
        reduced = np.minimum((self.multiplier + 2**15) >> 16, 2**15 - 1)
        halves = (values * reduced) >> (14 - self.shift)
        return np.asarray((halves + 1) >> 1).astype(np.int32).astype(np.int64)


def high_product(left: ArrayLike, right: ArrayLike) -> Array:
    """left * right / 2 ** 31, with halves rounded up."""
    product = np.asarray(left, np.int64) * np.asarray(right, np.int64)
    return np.asarray(np.minimum((product + 2**30) >> 31, 2**31 - 1))


def rounding_shift(values: Array, bits: ArrayLike) -> Array:
    """values / 2 ** bits, with halves rounded away from zero."""
    count = np.asarray(bits, np.int64)
    half = (1 << count) >> 1
    return np.asarray(np.sign(values) * ((np.abs(values) + half) >> count))
