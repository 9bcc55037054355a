"""Convolutions as matrices: `[blocks, channels, depth]`, where a depthwise one has many blocks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graph import Array, Node
from ..graph.ops.convolution import DepthwiseConv, Filter
from .statistics import is_real

WEIGHT_WIDTHS = (2, 4, 8)
# How far from a grid a float32 weight may be, in steps, after batch normalization is folded in.
_ON_GRID = 1e-3
# Fewer weights than this lie on a grid by chance, and packing them saves nothing.
_LEAST_PACKED_DEPTH = 8


@dataclass(frozen=True, eq=False)
class TrainedGrid:
    """The grid that quantization-aware training left a layer on: a step for each channel."""

    bits: int
    steps: Array


def is_layer(node: Node) -> bool:
    """Whether a node is a float convolution or fully connected layer with constant weights."""
    if not isinstance(node.op, Filter) or not all(map(is_real, (*node.inputs, node.output))):
        return False
    image, weights, bias = node.inputs
    return not image.is_constant and weights.is_constant and bias.is_constant


def is_packable(node: Node) -> bool:
    """Depthwise weights are few and sensitive, so they always keep 8 bits."""
    return not isinstance(node.op, DepthwiseConv) and depth_of(node) >= _LEAST_PACKED_DEPTH


def depth_of(node: Node) -> int:
    return node.inputs[1].size // node.output.shape[3]


def weight_matrix(node: Node) -> Array:
    weights = node.inputs[1].value
    if isinstance(node.op, DepthwiseConv):
        channels = weights.reshape(-1, weights.shape[3]).T
        return channels.reshape(node.inputs[0].shape[3], -1, depth_of(node))
    return weights.reshape(1, len(weights), -1)


def as_weights(matrix: Array, node: Node) -> Array:
    """The inverse of `weight_matrix`."""
    channels = matrix.reshape(-1, matrix.shape[2])
    ordered = channels.T if isinstance(node.op, DepthwiseConv) else channels
    return np.ascontiguousarray(ordered).reshape(node.inputs[1].shape)


def patches(node: Node, image: Array, pixels: Array) -> Array:
    """What the flat output positions `pixels` read, padding included: `[blocks, pixels, depth]`."""
    assert isinstance(node.op, Filter)
    batch, *place = np.unravel_index(pixels, node.output.shape[:3])
    slides = (node.op.window.rows, node.op.window.columns)
    rows, columns = (
        at[:, None] * slide.stride - slide.before + np.arange(slide.size) * slide.dilation
        for at, slide in zip(place, slides, strict=True)
    )
    rows, columns = rows[:, :, None], columns[:, None, :]
    _, height, width, channels = image.shape
    taps = image[batch[:, None, None], rows.clip(0, height - 1), columns.clip(0, width - 1)]
    taps[(rows < 0) | (rows >= height) | (columns < 0) | (columns >= width)] = 0
    if isinstance(node.op, DepthwiseConv):
        return np.asarray(taps.reshape(len(pixels), -1, channels).transpose(2, 0, 1))
    return np.asarray(taps.reshape(1, len(pixels), -1))


def find_trained_grid(node: Node) -> TrainedGrid | None:
    if not is_packable(node):
        return None
    rows = weight_matrix(node)[0]
    for bits in WEIGHT_WIDTHS[:-1]:
        # The first channels rule out nearly every layer, at little cost.
        if _steps(rows[:4], bits) is not None and (steps := _steps(rows, bits)) is not None:
            return TrainedGrid(bits, steps[None])
    return None


def _steps(rows: Array, bits: int) -> Array | None:
    """A channel's largest weight is a whole number of steps, so few steps are possible."""
    peaks = np.abs(rows).max(axis=1).astype(np.float64)
    steps, is_found = np.zeros(len(rows)), peaks == 0
    half = 1 << (bits - 1)
    for count in range(1, half + 1):
        ratios = rows * (count / np.where(peaks > 0, peaks, 1))[:, None]
        fits = (np.abs(ratios - np.rint(ratios).clip(-half, half - 1)) < _ON_GRID).all(axis=1)
        steps = np.where(fits, peaks / count, steps)
        is_found |= fits
    return steps if is_found.all() else None
