"""TFLite Micro's integer activations, from centred inputs to steps on the output's grid.

Each gives `None` for grids that its arithmetic does not cover.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..fixed_point import Rescale, rounding_shift
from ..tensor import Array, Tensor
from . import fixed_functions


def sigmoid(values: Array, source: Tensor, target: Tensor) -> Array | None:
    return _saturating(fixed_functions.sigmoid, values, source, target, fraction_bits=8)


def tanh(values: Array, source: Tensor, target: Tensor) -> Array | None:
    return _saturating(fixed_functions.tanh, values, source, target, fraction_bits=7)


def hard_swish(values: Array, source: Tensor, target: Tensor) -> Array | None:
    """The input on the output's grid, times a gate from 0 to 1, all in 16 bits."""
    fine_scale = source.grid.scale / 128
    to_output = Rescale.of(fine_scale / target.grid.scale)
    to_gate = Rescale.of(fine_scale / (3 / 32768))
    if to_output.shift > 0:
        return None
    fine = values * 128
    gate_shift = int(to_gate.shift)
    if gate_shift > 0:
        raised = _saturate16(fine << (gate_shift - 1))
        gate = _saturate16(_high_product16(raised, to_gate) * 2)
    else:
        gate = rounding_shift(_high_product16(fine, to_gate), -gate_shift)
    product = ((gate + 2**15) >> 1) * _high_product16(fine, to_output)
    return rounding_shift(np.sign(product) * (np.abs(product) >> 15), -to_output.shift)


def rsqrt(values: Array, source: Tensor, target: Tensor) -> Array | None:
    roots = fixed_functions.inverse_root(values)
    q20 = Rescale(roots.multiplier, roots.shift + 20).apply(np.ones_like(values))
    to_output = Rescale.of(2.0**-20 / (source.grid.scale**0.5 * target.grid.scale))
    return np.where(values > 0, to_output.apply(q20), 255)


def _saturating(
    function: Callable[[Array], Array],
    values: Array,
    source: Tensor,
    target: Tensor,
    fraction_bits: int,
) -> Array | None:
    if target.grid.scale != 2.0**-fraction_bits or not 2.0**-27 < source.grid.scale < 4:
        return None
    to_q4 = Rescale.of(source.grid.scale * 2**27)
    radius = (15 << 27) >> int(to_q4.shift)
    inside = np.abs(values) < radius
    q4 = np.where(inside, to_q4.apply(values * inside), np.sign(values) * (15 << 27))
    return rounding_shift(function(q4), 31 - fraction_bits)


def _high_product16(values: Array, rescale: Rescale) -> Array:
    multiplier = min((int(rescale.multiplier) + 2**15) >> 16, 2**15 - 1)
    return np.asarray((values * multiplier + 2**14) >> 15)


def _saturate16(values: Array) -> Array:
    return np.asarray(np.clip(values, -(2**15), 2**15 - 1))
