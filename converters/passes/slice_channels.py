"""Slice an image's channels directly, where a model splits them into axes to pick from.

ShuffleNets take every second channel that way. The image keeps its rows, so it can be streamed.
"""

from __future__ import annotations

import math

from ...graph import Graph, Node, Shape
from ...graph.ops.movement import Slice
from .rewrite import Patch, is_plain_reshape, sweep


def slice_channels(graph: Graph) -> Graph:
    return sweep(graph, _slice)


def _slice(node: Node, patch: Patch) -> None:
    if not isinstance(node.op, Slice) or not node.output.size:
        return
    earlier = patch.producer(node.inputs[0])
    if not (earlier and is_plain_reshape(earlier) and len(earlier.inputs[0].shape) == 4):
        return
    image = earlier.inputs[0]
    if kept := _kept_channels(node.op, earlier.output.shape, image.shape[3]):
        patch.rewrite(node, Slice.along(image.shape, 3, kept), image)


def _kept_channels(op: Slice, shape: Shape, channels: int) -> range | None:
    cut = [axis for axis, kept in enumerate(op.ranges) if kept != range(shape[axis])]
    if len(cut) != 1:
        return None
    kept, length, inner = op.ranges[cut[0]], shape[cut[0]], math.prod(shape[cut[0] + 1 :])
    if inner == len(kept) == 1 and channels % length == 0:
        return range(kept[0], channels, length)
    if length * inner == channels and kept.step == 1:
        return range(kept.start * inner, kept.stop * inner)
    return None
