"""The range of each group's grid: where the errors of rounding and of clipping sum to least."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Array, Graph, Node, Quantization, Tensor
from ..graph.ops.byte_attention import ByteAttention
from ..graph.ops.channelwise import ChannelUnary
from ..graph.ops.movement import Pad
from ..graph.ops.normalization import Softmax
from ..graph.ops.pooling import MaxPool
from ..graph.ops.unary import Clip, Unary, UnaryFunction
from .groups import Group, Groups, carried
from .statistics import Extent, Histogram
from .transformers import has_loud_channels

# Large activations are the features that were found, so their errors count for more.
_CLIPPING_WEIGHT = 3
_SHARES = np.geomspace(1, 1 / 16, 65)
# Room for data beyond the calibration's: cheap in 16 bits, and needed where nothing may clip.
_WIDE_MARGIN = 2.0
_OUTPUT_MARGIN = 1.1
# Beyond these inputs the function is flat, to well within an 8-bit step.
_FLAT_BEYOND = {
    UnaryFunction.SIGMOID: (-8.0, 8.0),
    UnaryFunction.TANH: (-4.0, 4.0),
    UnaryFunction.HARD_SWISH: (-3.1, math.inf),
    UnaryFunction.GELU: (-4.5, math.inf),
    UnaryFunction.GELU_TANH: (-4.5, math.inf),
}


@dataclass(frozen=True)
class Range:
    """Holds zero."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> Range:
        return cls(float(values.min(initial=0)), float(values.max(initial=0)))

    @classmethod
    def around(cls, ranges: Sequence[Range]) -> Range:
        return cls.of(np.array([(each.low, each.high) for each in ranges]))

    @property
    def is_finite(self) -> bool:
        """Models use numbers near float32's largest as stand-ins for infinity."""
        return self.high - self.low < 1e30

    def times(self, factor: float) -> Range:
        return Range(self.low * factor, self.high * factor)

    def within(self, limits: Range) -> Range:
        return Range(max(self.low, limits.low), min(self.high, limits.high))

    def grid(self, bits: int) -> Quantization:
        """16-bit grids are symmetric, as their kernels need."""
        span = self.high - self.low
        if span < 1e-30:
            return Quantization.of(2.0 ** (1 - bits))
        if bits == 16:
            return Quantization.of(max(-self.low, self.high) / 32767)
        return Quantization.of(span / 255, round(-self.low / span * 255) - 128)


_EVERYTHING = Range(-math.inf, math.inf)


class Ranges:
    def __init__(
        self,
        graph: Graph,
        groups: Groups,
        extents: Mapping[Tensor, Extent],
        histograms: Mapping[Tensor, Histogram],
    ) -> None:
        self._graph = graph
        self._groups = groups
        self._extents = extents
        self._histograms = histograms
        self._whole = {group: Range.around(list(self._seen(group))) for group in groups.all}
        self._narrow = {group: self._choose(group) for group in groups.all}

    def whole(self, tensor: Tensor) -> Range:
        """All that was seen on a tensor's grid. A constant has a grid of its own."""
        return Range.of(tensor.value) if tensor.is_constant else self._whole[self._groups[tensor]]

    def grid(self, tensor: Tensor, bits: int) -> Quantization:
        if tensor.is_constant:
            return _constant_grid(tensor.value, bits)
        if bits == 16:
            return self.whole(tensor).times(_WIDE_MARGIN).grid(bits)
        group = self._groups[tensor]
        narrow = self._narrow[group]
        if _holds_queries(group):
            return Quantization.of(max(-narrow.low, narrow.high, 1e-30) / 127)
        return narrow.grid(bits)

    def _seen(self, group: Group) -> Iterator[Range]:
        for tensor in group.tensors:
            if not self._is_pool_padding(tensor):
                yield Range(self._extents[tensor].low, self._extents[tensor].high)
        for node in group.joiners:
            yield from (Range.of(tensor.value) for tensor in carried(node) if tensor.is_constant)

    def _is_pool_padding(self, tensor: Tensor) -> bool:
        """A low value that only keeps padding from winning may saturate."""
        node, readers = self._graph.producer(tensor), self._graph.consumers(tensor)
        is_low = node is not None and isinstance(node.op, Pad) and node.op.value < 0
        return is_low and bool(readers) and all(isinstance(each.op, MaxPool) for each in readers)

    def _choose(self, group: Group) -> Range:
        whole = self._whole[group]
        if not whole.is_finite or (group.has_input and not group.readers):
            return whole
        useful = Range.around([_useful_range(node, whole) for node in group.readers])
        limits = _EVERYTHING if group.has_output or not group.readers else useful
        if group.has_output or any(self._decides(node) for node in group.readers):
            margin = 1 if group.has_input else _OUTPUT_MARGIN
            return whole.times(margin).within(self._reachable(group)).within(limits)
        if has_loud_channels(group) and not group.joiners:
            # Their rare peaks steer attention, and so are worth more than their squared error.
            parts = (useful_extent(self._extents[tensor], group) for tensor in group.tensors)
            return Range.around([Range(part.low, part.high) for part in parts])
        counted = [tensor for tensor in group.tensors if not self._is_pool_padding(tensor)]
        histograms = [self._histograms[tensor] for tensor in counted if tensor in self._histograms]
        if not histograms or group.has_input or group.joiners:
            return whole.within(limits)
        return _least_error(histograms, whole.within(limits))

    def _decides(self, node: Node) -> bool:
        """Whether a node needs the extremes of its input, as a softmax does."""
        return node in self._groups.tail or isinstance(node.op, Softmax)

    def _reachable(self, group: Group) -> Range:
        if group.has_input or group.joiners or not group.writers:
            return _EVERYTHING
        return Range.around([*map(_written_range, group.writers), self._whole[group]])


def useful_extent(extent: Extent, group: Group) -> Extent:
    """Without what lies where all that reads it is a transformer's activation, and is flat."""
    floors = []
    for node in group.readers:
        if not isinstance(node.op, ChannelUnary) or len(node.op.before) != len(extent.lows):
            return extent
        flat_below, _ = _FLAT_BEYOND.get(node.op.unary.function, (-math.inf, math.inf))
        floors.append(flat_below / np.array(node.op.before))
    if not floors or group.has_output:
        return extent
    return Extent(np.maximum(extent.lows, np.min(floors, axis=0)), extent.highs)


def _holds_queries(group: Group) -> bool:
    """Attention takes them with no zero point."""
    attending = (node for node in group.readers if isinstance(node.op, ByteAttention))
    return any(node.inputs[0] in group.tensors for node in attending)


def _useful_range(node: Node, seen: Range) -> Range:
    """The inputs that a node tells apart."""
    if node.op == Unary(UnaryFunction.SIGMOID) and seen.high == 0:
        # Its outputs are all small, and so is their step.
        return _EVERYTHING
    if isinstance(node.op, Unary) and node.op.function in _FLAT_BEYOND:
        return Range(*_FLAT_BEYOND[node.op.function])
    if isinstance(node.op, Clip):
        return _written_range(node)
    return _EVERYTHING


def _written_range(node: Node) -> Range:
    match node.op:
        case Softmax(log=False) | Unary(UnaryFunction.SIGMOID | UnaryFunction.HARD_SIGMOID):
            return Range(0, 1)
        case Unary(UnaryFunction.TANH):
            return Range(-1, 1)
    clamp = getattr(node.op, "clamp", None)
    return Range(min(clamp.low, 0), max(clamp.high, 0)) if clamp else _EVERYTHING


def _least_error(histograms: Sequence[Histogram], whole: Range) -> Range:
    centres = np.concatenate([each.centres for each in histograms]).clip(whole.low, whole.high)
    counts = np.concatenate([each.counts for each in histograms])
    lows, highs = whole.low * _SHARES, whole.high * _SHARES
    below = np.maximum(lows[:, None] - centres, 0) ** 2 @ counts
    above = np.maximum(centres - highs[:, None], 0) ** 2 @ counts
    rounding = ((highs - lows[:, None]) / 255) ** 2 / 12 * counts.sum()
    errors = rounding + _CLIPPING_WEIGHT * (below[:, None] + above)
    low, high = np.unravel_index(errors.argmin(), errors.shape)
    return Range(float(lows[low]), float(highs[high]))


def _constant_grid(values: Array, bits: int) -> Quantization:
    """Whole numbers, such as a detector's cell offsets, stay exact where they fit."""
    whole = Range.of(values)
    if bits == 16 and (values == np.rint(values)).all() and 0 < np.abs(values).max() < 2**15:
        return Quantization.of(1 / (32767 // np.abs(values).max()))
    return whole.grid(bits)
