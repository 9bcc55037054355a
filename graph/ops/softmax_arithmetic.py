"""TFLite Micro's integer softmax. Tables made at convert time keep the kernels small.

Each function takes how many steps every input lies below the largest of its line.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..fixed_point import Rescale, high_product, rounding_shift
from ..tensor import Array, round_half_away
from . import fixed_functions
from .fixed_functions import bit_length

_LOWEST = -(2**31)


@dataclass(frozen=True)
class Softmax8:
    """For 8-bit inputs whose scale, times beta, is `step`."""

    step: float
    output_scale: float

    @property
    def exponents(self) -> Array:
        """In Q5, an input 0 to 255 steps below the largest. The lowest value means negligible."""
        fraction, shift = math.frexp(min(self.step * 2**26, 2**31 - 1))
        multiplier = min(math.floor(fraction * 2**31 + 0.5), 2**31 - 1)
        below = np.arange(256, dtype=np.int64)
        counts = below <= (31 << 26) >> shift
        return np.where(counts, high_product(-(below * counts) << shift, multiplier), _LOWEST)

    @property
    def powers(self) -> Array:
        """In Q0, the exponential of each of `exponents`."""
        exponents = self.exponents
        return np.where(exponents == _LOWEST, 0, fixed_functions.exp_of_negative(exponents, 5))

    @property
    def output_factor(self) -> tuple[int, int]:
        """1 / scale as multiplier / 2 ** shift. A power of two has the multiplier 2 ** 31."""
        fraction, exponent = math.frexp(self.output_scale)
        return round(2**30 / fraction), 30 + exponent

    def softmax(self, below: Array, axis: int) -> Array:
        powers = self.powers[below]
        total = rounding_shift(powers, 12).sum(axis, keepdims=True)
        multiplier, shift = self.output_factor
        scaled = high_product(powers, high_product(fixed_functions.reciprocal(total), multiplier))
        # The total has 19 fraction bits, so a total of one is 20 bits long.
        return rounding_shift(scaled, bit_length(total) - 20 + shift)

    def log_softmax(self, below: Array, axis: int) -> Array:
        total = rounding_shift(self.powers[below], 12).sum(axis, keepdims=True)
        logarithms = np.maximum(self.exponents[below] - fixed_functions.log(total), _LOWEST)
        multiplier, shift = self.output_factor
        return rounding_shift(high_product(logarithms, multiplier), shift - 5)


@dataclass(frozen=True)
class Softmax16:
    """For 16-bit inputs whose scale, times beta, is `step`. Outputs have 15 fraction bits."""

    step: float

    @property
    def rescale(self) -> Rescale:
        """To the grid of `powers`."""
        return Rescale.of(self.step / (10 / 65535))

    @property
    def powers(self) -> Array:
        return _sampled(np.exp, -10, 0)

    @property
    def reciprocals(self) -> Array:
        return _sampled(lambda x: 1 / (1 + x), 0, 1)

    def softmax(self, below: Array, axis: int) -> Array:
        powers = _interpolate(self.powers, self.rescale.apply(-below) + 65535)
        total = powers.sum(axis, keepdims=True)
        length = bit_length(total)
        fraction = (((total << (31 - length)) + 2**13) >> 14) - 65536
        return rounding_shift(powers * _interpolate(self.reciprocals, fraction), length - 1)


def _sampled(function: Callable[[Array], Array], start: float, stop: float) -> Array:
    """513 samples, each moved by half of the chord's error, in float32 as TFLite makes them."""
    points = np.linspace(start, stop, 1025, dtype=np.float32)
    values = function(points.astype(np.float64)).astype(np.float32) * np.float32(32768)
    samples = round_half_away(values[::2])
    chords = round_half_away((values[2::2] + samples[:-1].astype(np.float32)) / 2)
    samples[:-1] -= round_half_away((chords - round_half_away(values[1::2])) / 2)
    return np.asarray(np.minimum(samples, 32767), np.int64)


def _interpolate(table: Array, positions: Array) -> Array:
    index, fraction = np.divmod(np.clip(positions, 0, 65535), 128)
    return np.asarray(table[index] + (((table[index + 1] - table[index]) * fraction + 64) >> 7))
