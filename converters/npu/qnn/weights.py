"""Symmetric int8 weights, which are all that the NPU multiplies by.

Weights with a zero point, as in TFLite's uint8 models, may lie further than 127 steps from it.
Qualcomm's compiler would round such a channel to a coarser scale unseen. Done here, it is known to
the check on the emulator.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....graph import Array, Node, Quantization, Tensor
from ....graph.ops.convolution import Conv, Filter

_LIMIT = 127


def with_symmetric_weights(node: Node) -> Node:
    """The same node, unless it is a filter whose weights have a zero point."""
    if not isinstance(node.op, Filter):
        return node
    image, weights, bias = node.inputs
    grid = weights.quantization
    if not (grid and any(grid.zero_points) and weights.is_constant and bias.is_constant):
        return node
    axis = 0 if isinstance(node.op, Conv) else 3
    by_channel = np.moveaxis(weights.value, axis, 0)
    centred = by_channel.reshape(bias.size, -1) - np.array(grid.zero_points)[:, None]
    stretch = np.maximum(np.maximum(centred.max(1) / _LIMIT, centred.min(1) / -(_LIMIT + 1)), 1)
    stored = _round_keeping_sums(centred / stretch[:, None]).reshape(by_channel.shape)
    symmetric = Quantization.of(stretch * grid.scales, axis=axis)
    inputs = (
        image,
        Tensor.constant(weights.name, np.moveaxis(stored, 0, axis), symmetric),
        Tensor.constant(bias.name, np.rint(bias.value / stretch).astype(bias.dtype)),
    )
    return replace(node, inputs=inputs)


def _round_keeping_sums(rows: Array) -> Array:
    """Inputs after a ReLU are all positive, so a row's errors had better cancel."""
    rounded = np.rint(rows)
    shortfall = np.rint((rows - rounded).sum(1, keepdims=True))
    direction = np.sign(shortfall)
    # Those that were nearest to rounding the other way now do.
    rank = np.argsort(np.argsort((rounded - rows) * direction, 1, kind="stable"), 1)
    moved = rounded + direction * (rank < np.abs(shortfall))
    return np.asarray(np.clip(moved, -_LIMIT - 1, _LIMIT), np.int8)
