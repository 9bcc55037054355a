"""Fit the weights and bias of a QDQ convolution to a 32-bit accumulator.

In float any scale will do. In integers the bias is counted in units of the input's scale times
the weights' scale, so that unit must be neither too coarse for the output nor too fine for 32 bits.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...graph import Array, Quantization, Tensor
from ...graph.ops.primitive import INT8, INT32

_LARGEST_SUM = 2**31 - 1
_INPUT_SPAN = 255
# In steps of the output. Rounding twice in the kernel takes up the rest of one step.
_LARGEST_ERROR = 0.5


@dataclass(frozen=True)
class Operands:
    weights: Tensor
    bias: Tensor


def fit_accumulators(
    weights: Tensor, bias: Tensor, axis: int, input_scale: float, output_scale: float
) -> Operands | None:
    """None if some channel cannot stay within a step. `axis` holds the output channels."""
    grid = weights.grid
    if grid.axis is not None and (grid.axis != axis or any(grid.zero_points)):
        return None
    real_bias = bias.grid.dequantize(bias.value) if bias.quantization else bias.value
    if not (weights.size and np.isfinite(real_bias).all()):
        return None
    wanted = real_bias.astype(np.float64) / output_scale
    to_output = input_scale / output_scale
    original = fitted = _Channels.of(weights, axis, to_output)
    if not original.suits(wanted).all() and not any(grid.zero_points):
        weights = _rescaled(weights, axis, original, original.better_units(wanted), to_output)
        fitted = _Channels.of(weights, axis, to_output)
    if not fitted.suits(wanted, original).all():
        return None
    steps = np.rint(wanted / fitted.units).astype(INT32)
    return Operands(weights, Tensor.constant(bias.name, steps))


@dataclass(frozen=True)
class _Channels:
    """Centred weights, a row for each output channel, and each row's unit in output steps."""

    steps: Array
    units: Array

    @classmethod
    def of(cls, weights: Tensor, axis: int, to_output: float) -> _Channels:
        rows = np.moveaxis(weights.value, axis, 0).reshape(weights.shape[axis], -1)
        units = np.broadcast_to(np.array(weights.grid.scales) * to_output, len(rows))
        return cls(rows.astype(np.int16) - weights.grid.zero_points[0], units)

    def largest_sums(self, bias: Array) -> Array:
        """In output steps."""
        return np.asarray(np.abs(self.steps).sum(1) * _INPUT_SPAN * self.units + np.abs(bias))

    def suits(self, bias: Array, original: _Channels | None = None) -> Array:
        error = np.abs(np.rint(bias / self.units) * self.units - bias)
        if original and original is not self:
            changes = self.steps * self.units[:, None] - original.steps * original.units[:, None]
            error += np.abs(changes).sum(1) * _INPUT_SPAN
        # A unit above one is applied by shifting the sum left, by up to twice as much.
        fits = self.largest_sums(bias) / np.minimum(self.units, 0.5) < _LARGEST_SUM
        return np.asarray(fits & (error <= _LARGEST_ERROR))

    def better_units(self, bias: Array) -> Array:
        """Quantizers give a dead channel any scale: often one, or one that the bias just fits."""
        roomy = np.maximum(self.largest_sums(bias), 1) / (_LARGEST_SUM / 2)
        changed = np.where(self.steps.any(1), np.maximum(roomy, self.units), roomy)
        return np.where(self.suits(bias), self.units, changed)


def _rescaled(weights: Tensor, axis: int, old: _Channels, units: Array, to_output: float) -> Tensor:
    ratios = (old.units / units).reshape([-1 if at == axis else 1 for at in range(4)])
    steps = np.rint(weights.value * ratios).astype(INT8)
    return Tensor.constant(weights.name, steps, Quantization.of(units / to_output, 0, axis))
