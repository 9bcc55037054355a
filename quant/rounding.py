"""Rounding weights so that a layer's output changes least, rather than each weight.

After Frantar et al., "GPTQ": columns are rounded in turn, and the columns still to come make up
for each error as far as their inputs correlate with it. Arrays are `[blocks, channels, depth]`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graph import Array
from .moments import Moments

# Shares of a channel's largest weight at which its grid may end.
_CLIPPINGS = {8: np.ones(1), 4: np.linspace(1, 0.35, 14), 2: np.linspace(1, 0.15, 14)}
# Making up for errors spreads the weights, so the best step is found by trying some.
_STRETCHES = {8: (1.0,), 4: (0.95, 1.05, 1.17), 2: (1.0, 1.15, 1.3)}
_POLISHING_SWEEPS = 3
_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Rounded:
    integers: Array
    steps: Array  # [blocks, channels]

    @property
    def real(self) -> Array:
        return np.asarray(self.integers * self.steps[..., None])


def integer_range(bits: int) -> tuple[int, int]:
    """8-bit weights leave out -128, as NPUs and TFLite require."""
    half = 1 << (bits - 1)
    return -half + (bits == 8), half - 1


def round_nearest(weights: Array, steps: Array, bits: int) -> Rounded:
    return Rounded(np.rint(weights / steps[..., None]).clip(*integer_range(bits)), steps)


def covering_steps(weights: Array, bits: int) -> Array:
    """The finest steps that clip nothing."""
    low, high = integer_range(bits)
    return np.asarray(np.maximum(weights.min(axis=2) / low, weights.max(axis=2) / high), np.float64)


def corrected(weights: Array, moments: Moments) -> Array:
    """The float weights that best give the float model's output from the quantized inputs."""
    if moments.covariance is None or moments.drift_covariance is None:
        return weights
    change = np.linalg.solve(moments.covariance, moments.drift_covariance)
    return np.asarray(weights + change.transpose(0, 2, 1), np.float32)


def output_error(change: Array, moments: Moments) -> Array:
    """The variance that a change of the weights adds to each output channel."""
    if moments.covariance is None:
        return np.asarray((change**2 * moments.variance[:, None]).sum(axis=2))
    change = change.astype(np.float32)
    return np.asarray((change @ moments.covariance.astype(np.float32) * change).sum(axis=2))


def round_weights(weights: Array, bits: int, least_steps: Array, moments: Moments) -> Rounded:
    steps = _search_steps(weights, bits, least_steps, moments.variance)
    if moments.covariance is None:
        return round_nearest(weights, steps, bits)
    # The inputs that vary most go first, while many columns are left to make up for them.
    order = np.argsort(-moments.variance.mean(axis=0), kind="stable")
    feedback = _feedback(moments.covariance[:, order[:, None], order])
    best, least_error = round_nearest(weights, steps, bits), np.full(steps.shape, np.inf)
    for stretch in _STRETCHES[bits]:
        tried = np.maximum(steps * stretch, least_steps)
        ratios = (weights / tried[..., None]).astype(np.float32)
        integers = _round_in_turn(ratios[..., order], feedback, bits)[..., np.argsort(order)]
        error = output_error(weights - Rounded(integers, tried).real, moments)
        is_better = error < least_error
        best = Rounded(
            np.where(is_better[..., None], integers, best.integers),
            np.where(is_better, tried, best.steps),
        )
        least_error = np.minimum(error, least_error)
    for _ in range(_POLISHING_SWEEPS if bits < 8 else 0):
        best = _polish(weights, best, bits, least_steps, moments.covariance.astype(np.float32))
    return best


def _polish(
    weights: Array, rounded: Rounded, bits: int, least_steps: Array, covariance: Array
) -> Rounded:
    """Move each integer to its best value given all the others, and then each step likewise."""
    low, high = integer_range(bits)
    columns = np.ascontiguousarray(rounded.integers.transpose(0, 2, 1), np.float32)
    errors = (weights / rounded.steps[..., None]).transpose(0, 2, 1).astype(np.float32) - columns
    shares = covariance / np.diagonal(covariance, axis1=1, axis2=2)[..., None]
    for start in range(0, columns.shape[1], _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        wanted = columns[:, block] + shares[:, block] @ errors
        moves = np.zeros_like(wanted)
        for at in range(wanted.shape[1]):
            recent = shares[:, start + at, None, start : start + at] @ moves[:, :at]
            best = np.rint(wanted[:, at] - recent[:, 0]).clip(low, high)
            moves[:, at] = best - columns[:, start + at]
        columns[:, block] += moves
        errors[:, block] -= moves
    integers = columns.transpose(0, 2, 1)
    weighed = integers @ covariance
    power = (weighed * integers).sum(axis=2)
    fitted = (weighed * weights).sum(axis=2) / np.where(power > 0, power, 1)
    return Rounded(integers, np.where(fitted >= least_steps, fitted, rounded.steps))


def _search_steps(weights: Array, bits: int, least_steps: Array, variance: Array) -> Array:
    covering = covering_steps(weights, bits)
    candidates = np.stack([np.maximum(covering * share, least_steps) for share in _CLIPPINGS[bits]])
    importance = variance.astype(np.float32)[..., None]
    errors = [
        ((weights - round_nearest(weights, steps, bits).real) ** 2 @ importance)[..., 0]
        for steps in candidates.astype(np.float32)
    ]
    return np.asarray(np.take_along_axis(candidates, np.argmin(errors, axis=0)[None], axis=0)[0])


def _feedback(covariance: Array) -> Array:
    """U of covariance = U D U', with U upper triangular and ones on its diagonal."""
    upper = np.linalg.cholesky(covariance[:, ::-1, ::-1])[:, ::-1, ::-1]
    return np.asarray(upper / np.diagonal(upper, axis1=1, axis2=2)[:, None], np.float32)


def _round_in_turn(ratios: Array, feedback: Array, bits: int) -> Array:
    low, high = integer_range(bits)
    columns = np.ascontiguousarray(ratios.transpose(0, 2, 1))
    shares = np.ascontiguousarray(feedback.transpose(0, 2, 1))
    errors = np.zeros_like(columns)
    depth = columns.shape[1]
    for start in range(0, depth, _COLUMNS_AT_ONCE):
        end = min(start + _COLUMNS_AT_ONCE, depth)
        wanted = columns[:, start:end] + shares[:, start:end, :start] @ errors[:, :start]
        for at in range(start, end):
            recent = shares[:, at : at + 1, start:at] @ errors[:, start:at]
            rounded = np.rint(wanted[:, at - start] + recent[:, 0]).clip(low, high)
            errors[:, at] = columns[:, at] - rounded
    return np.asarray(np.rint(columns - errors).transpose(0, 2, 1))
