"""Rounding a matrix to integers in groups: plainly, or so that predictions change least.

The second follows Frantar et al., "GPTQ": columns are rounded in turn, and those still to come make
up for each error as far as their inputs correlate. Bands of rows do the same for the bands before
them, as far as their gradients correlate. Each group is rounded with several scales, and keeps the
best.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from ...graph import Array
from ...graph.ops.dense import Grouping, Matrix
from .curvature import Curvature

# A group's peak lands on the lowest integer, plus each of these. Negative ones clip it.
_OFFSETS = np.array([0, -1.5, -1.2, -0.9, -0.6, -0.3, 0.3, 0.6], np.float32)
# How much of each correlation is put down to the sample of text.
_INPUT_DOUBT = 0.03
_GRADIENT_DOUBT = 0.2
# Without it, faint columns would take on huge corrections, and coarsen their groups.
_DAMPING = 0.15
_BANDS = 8
_MOST_ROWS = 2048
_LARGEST_SCALE = float(np.finfo(np.float16).max)


@dataclass(frozen=True, eq=False)
class Grouped:
    stored: Array
    scales: Array
    grouping: Grouping

    @classmethod
    def empty(cls, like: Array, grouping: Grouping) -> Grouped:
        scales = np.empty((len(like), grouping.groups(like.shape[1])), np.float16)
        return cls(np.empty(like.shape, np.int8), scales, grouping)

    def real(self) -> Array:
        return self.grouping.dequantize(self.stored, self.scales)

    def matrix(self, name: str) -> Matrix:
        return Matrix.of_groups(name, self.stored, self.scales, self.grouping)


@dataclass(frozen=True, eq=False)
class _Feedback:
    """Moments, taken in `order`, are `shares.T @ diag(costs) @ shares`.

    `shares` is lower triangular with ones on its diagonal. A cost is what remains of an error's
    once all that come later have made up for it.
    """

    order: Array
    shares: Array
    costs: Array

    @classmethod
    def of(cls, moments: Array, order: Array, doubt: float) -> _Feedback:
        backwards = order[::-1]
        damped = moments[np.ix_(backwards, backwards)].astype(np.float64)
        powers = np.diagonal(damped)
        floor = _DAMPING * np.median(powers) + 1e-6 * powers.mean() + 1e-30
        np.fill_diagonal(damped, powers * (1 + doubt) + floor)
        lower = np.linalg.cholesky(damped).T[::-1, ::-1]
        pivots = np.diagonal(lower)
        shares = np.ascontiguousarray(lower / pivots[:, None], np.float32)
        return cls(order, shares, (pivots**2).astype(np.float32))


def round_plainly(weights: Array, grouping: Grouping) -> Grouped:
    """To the nearest integers, with the scale that each group's peak gives."""
    result = Grouped.empty(weights, grouping)
    for rows in _bands(len(weights), _MOST_ROWS):
        for group, columns in enumerate(_bands(weights.shape[1], grouping.size)):
            values = weights[rows, columns].astype(np.float32).T
            scales = _candidate_scales(values, grouping.bits, _OFFSETS[:1])[0]
            result.scales[rows, group] = scales
            result.stored[rows, columns] = _nearest(values * _inverse(scales), grouping.bits).T
    return result


def round_carefully(weights: Array, grouping: Grouping, curvature: Curvature) -> Grouped:
    order = _column_order(np.diagonal(curvature.inputs), grouping.size)
    columns = _Feedback.of(curvature.inputs, order, _INPUT_DOUBT)
    result = Grouped.empty(weights, grouping)
    if curvature.outputs.ndim == 1:
        for band in _bands(len(weights), _MOST_ROWS):
            rounded = _round_band(weights[band].astype(np.float32), grouping, columns)
            result.stored[band], result.scales[band] = rounded.stored, rounded.scales
        return result
    rows = _row_feedback(curvature)
    errors = np.empty_like(weights)
    for band in _bands(len(weights), -(-len(weights) // _BANDS)):
        chosen, done = rows.order[band], slice(band.start)
        owed = rows.shares[band, done] @ errors[done]
        wanted = weights[chosen] + solve_triangular(rows.shares[band, band], owed, lower=True)
        rounded = _round_band(wanted, grouping, columns)
        result.stored[chosen], result.scales[chosen] = rounded.stored, rounded.scales
        errors[band] = weights[chosen] - rounded.real()
    return result


def estimate_divergences(
    weights: Array, groupings: tuple[Grouping, ...], curvature: Curvature
) -> dict[Grouping, float]:
    """What `round_carefully` would cost in nats a token, were its errors uniform within a step."""
    order = np.argsort(-np.diagonal(curvature.inputs), kind="stable")
    column_costs = _Feedback.of(curvature.inputs, order, _INPUT_DOUBT).costs[np.argsort(order)]
    row_costs = curvature.row_weights
    if curvature.outputs.ndim == 2:
        rows = _row_feedback(curvature)
        row_costs = rows.costs[np.argsort(rows.order)]
    at_peaks = dict.fromkeys((grouping.size for grouping in groupings), 0.0)
    for band in _bands(len(weights), _MOST_ROWS):
        squares = weights[band].astype(np.float32) ** 2
        for size in at_peaks:
            starts = np.arange(0, weights.shape[1], size)
            peaks = np.maximum.reduceat(squares, starts, axis=1)
            at_peaks[size] += float(row_costs[band] @ peaks @ np.add.reduceat(column_costs, starts))
    return {each: at_peaks[each.size] / 4 ** (each.bits - 1) / 24 for each in groupings}


def _row_feedback(curvature: Curvature) -> _Feedback:
    order = np.argsort(-curvature.row_weights, kind="stable")
    return _Feedback.of(curvature.outputs, order, _GRADIENT_DOUBT)


def _column_order(importance: Array, size: int) -> Array:
    """Groups stay whole. What matters most goes first, while much is left to make up for it."""
    groups = np.arange(len(importance)) // size
    group_importance = np.bincount(groups, importance) / np.bincount(groups)
    return np.lexsort((-importance, groups, -group_importance[groups]))


def _round_band(weights: Array, grouping: Grouping, feedback: _Feedback) -> Grouped:
    result = Grouped.empty(weights, grouping)
    columns = np.ascontiguousarray(weights.T[feedback.order])
    errors = np.empty_like(columns)
    start = 0
    while start < len(columns):
        group = feedback.order[start] // grouping.size
        span = slice(start, start + min(grouping.size, len(columns) - group * grouping.size))
        shares = feedback.shares[span, span]
        owed = feedback.shares[span, :start] @ errors[:start]
        wanted = columns[span] + solve_triangular(shares, owed, lower=True, check_finite=False)
        integers, scales = _round_group(wanted, shares, feedback.costs[span], grouping.bits)
        result.stored[:, feedback.order[span]], result.scales[:, group] = integers.T, scales
        errors[span] = columns[span] - integers * scales
        start = span.stop
    return result


def _round_group(wanted: Array, shares: Array, costs: Array, bits: int) -> tuple[Array, Array]:
    """`wanted` is `[columns, rows]`. All candidate scales run side by side."""
    scales = _candidate_scales(wanted, bits, _OFFSETS)
    ratios = (wanted[:, None] * _inverse(scales)).reshape(len(wanted), -1)
    errors = np.empty_like(ratios)
    for at, ratio in enumerate(ratios):
        target = shares[at, :at] @ errors[:at]
        target += ratio
        np.subtract(ratio, _nearest(target, bits), out=errors[at])
    losses = (costs @ (shares @ errors) ** 2).reshape(scales.shape) * scales**2
    losses[scales == 0] = np.inf
    best = losses.argmin(axis=0) * wanted.shape[1] + np.arange(wanted.shape[1])
    return np.rint(ratios[:, best] - errors[:, best]), scales.ravel()[best]


def _candidate_scales(values: Array, bits: int, offsets: Array) -> Array:
    """Signed, since the integers reach one further below zero than above it."""
    lowest, highest = values.min(axis=0), values.max(axis=0)
    peaks = np.where(highest > -lowest, highest, lowest)
    scales: Array = peaks / (offsets[:, None] - (1 << (bits - 1)))
    stored = scales.clip(-_LARGEST_SCALE, _LARGEST_SCALE).astype(np.float16)
    return np.asarray(stored, np.float32)


def _inverse(scales: Array) -> Array:
    return np.asarray(np.divide(1, scales, out=np.zeros_like(scales), where=scales != 0))


def _nearest(ratios: Array, bits: int) -> Array:
    """Overwrites `ratios`."""
    half = 1 << (bits - 1)
    np.rint(ratios, out=ratios)
    np.maximum(ratios, -half, out=ratios)
    np.minimum(ratios, half - 1, out=ratios)
    return ratios


def _bands(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
