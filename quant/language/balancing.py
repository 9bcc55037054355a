"""Scale a matrix's columns so that rounding costs least, and undo that where its inputs are made.

A column's error counts by its input's power, so each column grows with input power / weight power.
If a group's step followed its mean weight, the best exponent would be 1/4. It follows the largest,
and half of that does better. This also flattens the outliers of the activations, which are
quantized as they run. The layer's float result does not change.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...graph import Array
from ...graph.ops.attention import Heads
from .curvature import Curvature
from .decoder import Layer, Linear, Role

_LARGEST_FACTOR = 16
_EXPONENT = 1 / 8


def balance(
    layer: Layer, curvatures: Mapping[Role, Curvature], heads: Heads
) -> tuple[Layer, dict[Role, Curvature]]:
    columns = {
        role: _factors(linear, curvatures[role], heads if role is Role.OUTPUT else None)
        for role, linear in layer.linears.items()
    }
    rows = {role: np.ones(len(linear.weights), "f4") for role, linear in layer.linears.items()}
    of_values = _by_key_head(columns[Role.OUTPUT], heads)[:, 0].ravel()
    rows[Role.QKV][-len(of_values) :] /= of_values
    rows[Role.GATE_UP][-len(columns[Role.DOWN]) :] /= columns[Role.DOWN]
    balanced = Layer(
        layer.attention_norm / columns[Role.QKV],
        layer.mlp_norm / columns[Role.GATE_UP],
        {role: _scaled(layer.linears[role], rows[role], columns[role]) for role in Role},
    )
    return balanced, {
        role: Curvature(
            _divided(curvatures[role].inputs, columns[role]),
            _divided(curvatures[role].outputs, rows[role]),
        )
        for role in Role
    }


def _factors(linear: Linear, curvature: Curvature, shared_by: Heads | None) -> Array:
    """Query heads that share a head of values must share its factors."""
    powers = [np.diagonal(curvature.inputs), curvature.row_weights @ linear.weights**2]
    if shared_by:
        by_head = [_by_key_head(power, shared_by) for power in powers]
        powers = [np.broadcast_to(x.mean(1, keepdims=True), x.shape).ravel() for x in by_head]
    inputs, weights = (np.log(power + np.median(power) * 1e-3 + 1e-30) for power in powers)
    logarithms = (inputs - weights) * _EXPONENT
    factors = np.exp(logarithms - np.median(logarithms))
    return np.asarray(factors.clip(1 / _LARGEST_FACTOR, _LARGEST_FACTOR), np.float32)


def _by_key_head(values: Array, heads: Heads) -> Array:
    return values.reshape(heads.keys, -1, heads.size)


def _scaled(linear: Linear, rows: Array, columns: Array) -> Linear:
    bias = None if linear.bias is None else linear.bias * rows
    return Linear(linear.weights * rows[:, None] * columns, bias)


def _divided(moments: Array, factors: Array) -> Array:
    return np.asarray(moments / factors / (factors[:, None] if moments.ndim == 2 else factors))
