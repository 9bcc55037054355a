"""Transcendental functions in 32-bit fixed point, with the bits that TFLite Micro gives.

Qn means n integer bits and 31 - n fraction bits. Results are Q0 unless stated.
"""

from __future__ import annotations

import math

import numpy as np

from ..fixed_point import Rescale, high_product, rounding_shift
from ..tensor import Array

ONE = 2**31 - 1


def exp_of_negative(values: Array, integer_bits: int) -> Array:
    """A polynomial on the last quarter, times a constant for each higher bit."""
    fraction_bits = 31 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    within_quarter = (values & (quarter - 1)) - quarter
    result = _exp_on_last_quarter(within_quarter << integer_bits)
    whole_quarters = within_quarter - values
    for power in range(-2, integer_bits):
        factor = _q0(math.exp(-(2.0**power)))
        has_bit = (whole_quarters >> (fraction_bits + power)) & 1
        result = np.where(has_bit, high_product(result, factor), result)
    return np.where(values == 0, ONE, result)


def reciprocal_of_one_plus(values: Array) -> Array:
    return _saturate(_two_over_one_plus(values) << 1)


def reciprocal(values: Array) -> Array:
    """The reciprocal of a positive integer that is first halved until it lies in [1, 2)."""
    return reciprocal_of_one_plus((values << (62 - bit_length(values)) >> 30) - 2**31)


def inverse_root(values: Array) -> Rescale:
    """1 / sqrt of a whole number, by five Newton steps in Q3. Zero counts as one."""
    pairs = (29 - bit_length(np.maximum(values, 2))) // 2
    normal = np.maximum(values, 2) << 2 * np.maximum(pairs, 0) >> 2 * np.maximum(-pairs, 0)
    half = rounding_shift(normal >> 1, 1)
    estimate = np.full(values.shape, 2**28, np.int64)
    for _ in range(5):
        cube = _saturate(high_product(high_product(estimate, estimate), estimate) << 6)
        estimate = _saturate((high_product(3 << 27, estimate) - high_product(half, cube)) << 3)
    multiplier = high_product(estimate, _q0(0.5**0.5)) << np.maximum(pairs - 11, 0)
    shift = np.minimum(pairs - 11, 0)
    return Rescale(np.where(values <= 1, ONE, multiplier), np.where(values <= 1, 0, shift))


def log(q12: Array) -> Array:
    """In Q5, for one and above: quarter octaves, and a rational function of what remains."""
    root_half, centre = _q0(0.5**0.5), _q0(0.5**0.25)
    length, lowered_length = bit_length(q12), bit_length(high_product(q12, root_half))
    rest = np.minimum(
        high_product(q12 << (31 - length), root_half) * 2, _saturate(q12 << (31 - lowered_length))
    )
    quarters = np.maximum(4 * (length - 20) + 1, 4 * (lowered_length - 19) - 1)
    offset = 2 * (rest - centre)
    square = high_product(offset, offset)
    cube = high_product(offset, square)
    numerator = high_product(offset, rest) + high_product(cube, _q0(11 / 240 * 2**0.25))
    series = _q0(2**0.75 - 2**0.25) + offset + high_product(_q0(2**0.25 / 20), square)
    excess = high_product((rest + centre + 1) >> 1, series) + high_product(_q0(2**-1.75), offset)
    fraction = high_product(rounding_shift(numerator, 6), reciprocal_of_one_plus(excess))
    return np.asarray(2 * (high_product(quarters << 23, _q0(math.log(2))) + fraction))


def sigmoid(q4: Array) -> Array:
    upper = reciprocal_of_one_plus(exp_of_negative(-np.abs(q4), 4))
    return np.select([q4 > 0, q4 < 0], [upper, ONE - upper], 2**30)


def tanh(q4: Array) -> Array:
    # Reading Q4 as Q5 doubles it.
    magnitude = _saturate((_two_over_one_plus(exp_of_negative(-np.abs(q4), 5)) - 2**29) << 2)
    return np.asarray(np.sign(q4) * magnitude)


def bit_length(values: Array) -> Array:
    return np.asarray(np.frexp(values.astype(np.float64))[1], np.int64)


def _exp_on_last_quarter(values: Array) -> Array:
    """Taylor's series to the fourth power, around -1/8."""
    x = values + 2**28
    square = high_product(x, x)
    cube = high_product(square, x)
    fourth = high_product(square, square)
    tail = rounding_shift(high_product(rounding_shift(fourth, 2) + cube, _q0(1 / 3)) + square, 1)
    centre = _q0(math.exp(-1 / 8))
    return centre + high_product(centre, x + tail)


def _two_over_one_plus(values: Array) -> Array:
    """Three Newton steps from the best line. The result is Q2."""
    half = (values + 2**31) >> 1
    estimate = _q0(12 / 17) + high_product(half, -_q0(8 / 17))
    for _ in range(3):
        error = 2**29 - high_product(half, estimate)
        estimate = estimate + (high_product(estimate, error) << 2)
    return estimate


def _q0(value: float) -> int:
    return round(value * 2**31)


def _saturate(values: Array) -> Array:
    return np.asarray(np.clip(values, -ONE - 1, ONE))
