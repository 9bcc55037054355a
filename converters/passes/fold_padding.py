"""Fold a `Pad` of rows and columns into the window that reads it, where no integer changes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Graph, Node, Shape, Tensor
from ...graph.ops.binary import Binary
from ...graph.ops.convolution import DepthwiseConv, Filter
from ...graph.ops.movement import Pad, PadMode
from ...graph.ops.pooling import AveragePool, Pool
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.unary import Clip
from ...graph.ops.window import Slide, Window
from .rewrite import Patch, Step, is_padded, is_plain_reshape, keeps_encoding, sweep

Margins = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class _Border:
    """A constant `Pad`, with its margins on the axes of the image that it becomes."""

    pad: Step[Pad]
    margins: Margins

    @property
    def stored_value(self) -> float:
        return float(self.pad.op.stored_value(self.pad.input))


def fold_padding(graph: Graph) -> Graph:
    return sweep(graph, _fold)


def _fold(node: Node, patch: Patch) -> None:
    if not isinstance(node.op, Filter | Pool):
        return
    op: Filter | Pool = node.op
    image, *operands = node.inputs
    if isinstance(op, AveragePool):
        border = _border(image, patch)
        if image.dtype != FLOAT32 or is_padded(op.window) or not (border and _is_zero(border)):
            return
        op, operands = DepthwiseConv(op.window, op.clamp), _averaging(node, op.window)
    while border := _border(image, patch):
        rows, columns = border.margins[1:3]
        window = Window(_widened(op.window.rows, *rows), _widened(op.window.columns, *columns))
        if not (_is_zero(border) if isinstance(op, Filter) else _never_wins(border, window, patch)):
            break
        shape = tuple(
            size - sum(pair) for size, pair in zip(image.shape, border.margins, strict=True)
        )
        op, image = replace(op, window=window), patch.reshape(border.pad.input, shape)
    if op is not node.op:
        patch.rewrite(node, op, image, *operands)


def _averaging(node: Node, window: Window) -> list[Tensor]:
    """Weights and a bias that average as a pool would if it counted its padding."""
    channels = node.output.shape[3]
    weights = np.full(
        (1, window.rows.size, window.columns.size, channels), 1 / window.taps, FLOAT32
    )
    return [
        Tensor.constant(f"{node.name}/weights", weights),
        Tensor.constant(f"{node.name}/bias", np.zeros(channels, FLOAT32)),
    ]


def _border(image: Tensor, patch: Patch) -> _Border | None:
    padded = image
    while (earlier := patch.producer(padded)) and is_plain_reshape(earlier):
        padded = earlier.inputs[0]
    pad = patch.made_by(padded, Pad)
    if not pad or pad.op.mode is not PadMode.CONSTANT or not keeps_encoding(pad.node):
        return None
    margins = _through_reshape(pad.op.margins, padded.shape, image.shape)
    if not margins or any((*margins[0], *margins[3])) or not pad.input.size:
        return None
    return _Border(pad, margins)


def _through_reshape(margins: Margins, shape: Shape, new_shape: Shape) -> Margins | None:
    """Only for a reshape that adds or removes axes of length 1, as around a 1-D convolution."""
    if [size for size in shape if size != 1] != [size for size in new_shape if size != 1]:
        return None
    kept = (pair for pair, size in zip(margins, shape, strict=True) if size != 1)
    return tuple((0, 0) if size == 1 else next(kept) for size in new_shape)


def _widened(slide: Slide, before: int, after: int) -> Slide:
    return replace(slide, before=slide.before + before, after=slide.after + after)


def _is_zero(border: _Border) -> bool:
    grid = border.pad.input.quantization
    return border.stored_value == (grid.zero_point if grid else 0)


def _never_wins(border: _Border, window: Window, patch: Patch) -> bool:
    """Whether every window holds a pixel of the image, which is no less than the padding."""
    for slide in (window.rows, window.columns):
        if slide.dilation > 1 or max(slide.before, slide.after) >= slide.size:
            return False
    return border.stored_value <= _lowest(border.pad.input, patch)


def _lowest(tensor: Tensor, patch: Patch) -> float:
    node = patch.producer(tensor)
    clamp = node.op.clamp if node and isinstance(node.op, Filter | Binary | Clip) else None
    if clamp and tensor.quantization:
        return min(clamp.stored_range(tensor))
    if tensor.dtype.kind == "f":
        return min(clamp.low, clamp.high) if clamp else -math.inf
    return float(np.iinfo(tensor.dtype).min) if tensor.dtype.kind in "iu" else 0
