"""Transcendental functions in 32-bit fixed point, with the bits that TFLite Micro gives.

Qn means n integer bits and 31 - n fraction bits. Results are Q0.
"""

from __future__ import annotations

import math

import numpy as np

from ..fixed_point import high_product, rounding_shift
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
