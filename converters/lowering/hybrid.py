"""Float layers whose weights lie on an 8-bit grid, which the file then holds as bytes.

Dynamic-range and weight-only quantization leave such weights. The grid is found from the values,
so it survives the passes that fold a scale into them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...graph import Array, Node
from ...graph.ops.convolution import Conv, Filter
from ...platforms.targets import Recipe
from ...runtime.schema.operations.hybrid import HybridDense
from ...runtime.schema.record import Operation
from .call import Weights
from .panels import pack_panels

PANEL_CHANNELS = 16
# Smaller layers save little, and keep the tuned float kernels.
_FEWEST_WEIGHTS = 4096
_LEAST_DEPTH = 32
# As a share of a channel's largest weight: a few roundings of float32.
_TOLERANCE = 2.0**-21
# The closest two weights of a channel are one of these numbers of steps apart.
_GAPS = (1, 2, 3)
_CHANNELS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class _ByteWeights:
    """Weight k of channel c is `scales[c] * (stored[c, k] + offsets[c])`."""

    stored: Array
    scales: Array
    offsets: Array


def hybrid_dense(op: Filter, node: Node, recipe: Recipe) -> tuple[Operation, Weights] | None:
    """`None` unless the node is a float 1x1 convolution whose weights bytes can hold."""
    _, weights, bias = node.inputs
    depth = weights.shape[3]
    if op != Conv(clamp=op.clamp) or any(tensor.dtype != np.float32 for tensor in node.inputs):
        return None
    if weights.size < _FEWEST_WEIGHTS or depth < _LEAST_DEPTH or bias.size < PANEL_CHANNELS // 2:
        return None
    found = _find_bytes(weights.value.reshape(-1, depth))
    if found is None:
        return None
    layout = replace(recipe, panel_channels=PANEL_CHANNELS, depth_group=1)
    panels = pack_panels([bias.value, found.scales, found.offsets], found.stored, layout)
    return HybridDense(depth, op.clamp.low, op.clamp.high), panels


def _find_bytes(weights: Array) -> _ByteWeights | None:
    parts = []
    # The first channel rules out ordinary float weights, at little cost.
    for block in np.split(weights, range(1, len(weights), _CHANNELS_AT_ONCE)):
        part = _fit(block.astype(np.float64))
        if part is None:
            return None
        parts.append(part)
    return _ByteWeights(
        np.concatenate([part.stored for part in parts]),
        np.concatenate([part.scales for part in parts]),
        np.concatenate([part.offsets for part in parts]),
    )


def _fit(weights: Array) -> _ByteWeights | None:
    peaks = np.abs(weights).max(axis=1, keepdims=True)
    if not np.isfinite(peaks).all():
        return None
    gaps = np.diff(np.sort(np.pad(weights, ((0, 0), (0, 1))), axis=1), axis=1)
    closest = np.where(gaps > 0, gaps, np.where(peaks > 0, peaks, 1)).min(axis=1, keepdims=True)
    steps, scales = np.zeros_like(weights), np.ones_like(peaks)
    pending = peaks[:, 0] > 0
    for gap in _GAPS:
        rows, peak = weights[pending], peaks[pending]
        most = np.round(peak / closest[pending] * gap)
        scales[pending] = peak / most
        steps[pending] = np.round(rows / scales[pending])
        errors = np.abs(steps[pending] * scales[pending] - rows)
        pending[pending] = (errors > _TOLERANCE * peak).any(axis=1)
    lowest = np.minimum(steps.min(axis=1, keepdims=True), 0)
    if pending.any() or (steps - lowest).max() > 255 or lowest.min() < -255:
        return None
    offsets = lowest + 128
    return _ByteWeights(
        (steps - offsets).astype(np.int8),
        scales[:, 0].astype(np.float32),
        offsets[:, 0].astype(np.int32),
    )
