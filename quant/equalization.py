"""Cross-layer equalization: raise quiet channels toward the range of the loudest.

A channel can be multiplied by a gain in the layers that write it, and divided in those that read
it, if all between commutes with a positive gain. That reaches through ReLU, pooling, residual
additions and concatenation. The gains come from measured ranges, so ReLU6 needs no rewriting: a
channel that reaches 6 keeps a gain of 1, and any other is raised only to short of 6.
A transformer's norms, sums and activations take gains too, as layers do.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..graph import Array, Graph, Node, Tensor
from ..graph.ops.binary import Binary, BinaryFunction
from ..graph.ops.byte_attention import ByteAttention
from ..graph.ops.channelwise import ChannelNorm, ChannelSum
from ..graph.ops.clamp import NO_CLAMP, Clamp
from ..graph.ops.convolution import DepthwiseConv
from ..graph.ops.movement import Concat, Pad, Slice, Transpose
from ..graph.ops.pooling import GlobalMean, Pool
from ..graph.ops.reshape import Reshape
from ..graph.ops.resize import Resize
from ..graph.ops.unary import Clip, Unary, UnaryFunction
from .groups import Group, Groups, activations
from .layers import is_layer
from .ranges import useful_extent
from .statistics import Extent
from .transformers import CHANNELWISE, has_loud_channels, with_gains

# A gain is 2 ** (level / LEVELS_PER_OCTAVE). Few levels keep the record of them in a file small.
LEVELS_PER_OCTAVE = 2
_HIGHEST_LEVEL = 12
# The share, in octaves, of its room that a channel takes. The rest is its margin for unseen data.
# A dense reader pays for a gain with uneven weights, and dearly if they are to have 4 or 2 bits.
# A depthwise one has a scale for each channel.
DENSE_SHARE, NARROW_DENSE_SHARE = 0.5, 0.25
_DEPTHWISE_SHARE = 0.75
_EVEN_HANDED = (BinaryFunction.ADD, BinaryFunction.SUB, BinaryFunction.MIN, BinaryFunction.MAX)


def choose_levels(
    graph: Graph,
    extents: Mapping[Tensor, Extent],
    groups: Groups,
    fixed: Collection[Node],
    dense_share: float,
) -> dict[Tensor, Array]:
    """The level of each channel, for the tensors that change. `fixed` layers keep their columns."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.cumsum([0, *(len(extent.lows) for extent in extents.values())])
    ids = {tensor: np.arange(ends[at], ends[at + 1]) for at, tensor in enumerate(extents)}
    octaves = np.zeros(ends[-1])
    for tensor, room in _rooms(graph, extents, groups, dense_share):
        octaves[ids[tensor]] = room
    links = [np.zeros((2, 0), np.intp)]
    pinned = [*graph.inputs, *graph.results, *(state.current for state in graph.states)]
    for node in graph.nodes:
        if is_layer(node):
            pinned += node.inputs[:1] if node in fixed else []
        elif isinstance(node.op, CHANNELWISE):
            pinned += node.inputs if isinstance(node.op, ChannelNorm) else []
            pinned += node.outputs if isinstance(node.op, ChannelSum) else []
        elif isinstance(node.op, ByteAttention) and node.inputs[2] in ids:
            pinned += node.inputs[:2]
            heads = node.op.heads
            values = ids[node.inputs[2]].reshape(heads.keys, -1)
            values = values.repeat(heads.queries // heads.keys, axis=0)
            links.append(np.stack([values.ravel(), ids[node.output]]))
        elif (pairs := _links(node, ids)) is None:
            pinned += [*node.inputs, *node.outputs]
        else:
            links += [np.stack(np.broadcast_arrays(*pair)) for pair in pairs]
    for tensor in activations(pinned):
        octaves[ids[tensor]] = 0

    first, second = np.concatenate(links, axis=1)
    matrix = coo_array((np.ones(len(first)), (first, second)), shape=(ends[-1], ends[-1]))
    count, families = connected_components(matrix, directed=False)
    least = np.full(count, _HIGHEST_LEVEL / LEVELS_PER_OCTAVE)
    np.minimum.at(least, families, octaves)
    levels = np.floor(least[families] * LEVELS_PER_OCTAVE).astype(np.int8)
    return {tensor: levels[at] for tensor, at in ids.items() if levels[at].any()}


def gains_of(levels: Array) -> Array:
    return np.asarray(np.exp2(levels / LEVELS_PER_OCTAVE), np.float32)


def equalize(graph: Graph, levels: Mapping[Tensor, Array]) -> Graph:
    """The same activations, of which those in `levels` now hold their values times the gains."""

    def gains(tensor: Tensor) -> Array:
        return gains_of(levels.get(tensor, np.zeros(tensor.shape[-1])))

    def rescale(node: Node) -> list[Node] | None:
        if isinstance(node.op, CHANNELWISE):
            return [with_gains(node, list(map(gains, node.inputs)), gains(node.output))]
        if not is_layer(node) or not (node.inputs[0] in levels or node.output in levels):
            return None
        image, weights, bias = node.inputs
        before, after = gains(image), gains(node.output)
        if isinstance(node.op, DepthwiseConv):
            factors = after / np.repeat(before, len(after) // len(before))
        else:
            factors = after[:, None, None, None] / before
        scaled = (
            replace(weights, data=weights.value * factors),
            replace(bias, data=bias.value * after),
        )
        return [Node(node.op, (image, *scaled), node.outputs, node.name)]

    return graph.rewritten(rescale)


def _rooms(
    graph: Graph, extents: Mapping[Tensor, Extent], groups: Groups, dense_share: float
) -> Iterator[tuple[Tensor, Array]]:
    """By how many octaves each channel may rise."""
    for group in groups.all:
        if not all(extents[tensor].is_finite for tensor in group.tensors):
            continue
        weighed = {tensor: _weighed(extents[tensor], group) for tensor in group.tensors}
        low = min(extent.low for extent in weighed.values())
        high = max(extent.high for extent in weighed.values())
        is_dense = any(
            is_layer(node) and not isinstance(node.op, DepthwiseConv) for node in group.readers
        )
        for tensor in group.tensors:
            extent, clamp = weighed[tensor], _clamp(graph.producer(tensor))
            if clamp.low > 0 or clamp.high < 0 or extent.span == 0:
                continue
            filled = np.maximum(
                extent.lows / min(max(low, clamp.low), -1e-30),
                extent.highs / max(min(high, clamp.high), 1e-30),
            )
            octaves = -np.log2(np.clip(filled, 1e-9, 1))
            yield tensor, octaves * (dense_share if is_dense else _DEPTHWISE_SHARE)


def _weighed(extent: Extent, group: Group) -> Extent:
    """A transformer's loud channels go one way only, which must not hold the others down."""
    if not has_loud_channels(group):
        return extent
    peaks = np.maximum(-useful_extent(extent, group).lows, extent.highs)
    return Extent(-peaks, peaks)


def _clamp(node: Node | None) -> Clamp:
    return getattr(node.op, "clamp", NO_CLAMP) if node else NO_CLAMP


def _links(node: Node, ids: Mapping[Tensor, Array]) -> list[tuple[Array, Array]] | None:
    """Pairs of channels that need one gain. `None` if the node does not commute with gains."""
    if node.inputs[0] not in ids or node.output not in ids or not node.inputs[0].shape:
        return None
    source, target = ids[node.inputs[0]], ids[node.output]
    last = len(node.output.shape) - 1
    match node.op:
        case Pool() | GlobalMean() | Resize() | Clip() | Unary(function=UnaryFunction.LEAKY_RELU):
            return [(source, target)]
        case Transpose(permutation=permutation) if permutation[-1] == last:
            return [(source, target)]
        case Slice(ranges=ranges):
            return [(source[list(ranges[-1])], target)]
        case Pad(value=0) as pad:
            sources = pad.sources(last, len(source))
            return [(source[sources[sources >= 0]], target[sources >= 0])]
        case Reshape() if len(target) % len(source) == 0:
            return [(np.tile(source, len(target) // len(source)), target)]
        case Binary(function=BinaryFunction.PRELU | BinaryFunction.MUL) if node.inputs[
            1
        ].is_constant:
            return [(source, target)]
    if not all(tensor in ids for tensor in node.inputs):
        return None
    if node.op == Concat(last):
        return [(np.concatenate([ids[tensor] for tensor in node.inputs]), target)]
    if isinstance(node.op, Concat) or (
        isinstance(node.op, Binary) and node.op.function in _EVEN_HANDED
    ):
        return [(ids[tensor], target) for tensor in node.inputs]
    return None
