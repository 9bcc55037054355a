"""Give an attention its queries, keys and values straight from a projection each.

Exporters cut heads from one fused projection in many ways, so a chain of moves is known by where
it sends each element. Keys and values come first: queries can then follow a few tokens at a time.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...graph import Array, Graph, Node, Tensor
from ...graph.ops.attention import Attention
from ...graph.ops.convolution import Conv
from ...graph.ops.movement import Slice, Transpose
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.reshape import Reshape
from .rewrite import Patch, constant_factor, sweep


@dataclass(frozen=True, eq=False)
class _Pick:
    """Each token is these channels of a row of `source`, times `factor`."""

    source: Tensor
    channels: Array
    factor: float


def split_projections(graph: Graph) -> Graph:
    return sweep(graph, _split)


def _split(node: Node, patch: Patch) -> None:
    if not isinstance(node.op, Attention) or len(node.inputs) < 3:
        return
    inputs, scale = list(node.inputs), node.op.scale
    for place in (1, 2, 0):
        pick = _find_pick(inputs[place], patch, through_factors=place < 2)
        if pick and (picked := _picked(pick, patch)):
            inputs[place] = patch.reshape(picked, inputs[place].shape)
            scale *= pick.factor
    patch.rewrite(node, replace(node.op, scale=scale), *inputs)


def _find_pick(tokens: Tensor, patch: Patch, through_factors: bool) -> _Pick | None:
    source, moves, factor = tokens, [], 1.0
    while (node := patch.producer(source)) and node.inputs[0].dtype == FLOAT32:
        if isinstance(node.op, Reshape | Transpose | Slice):
            moves.append(node)
        elif through_factors and (gain := constant_factor(node)) and gain > 0:
            factor *= gain
        else:
            break
        source = node.inputs[0]
    places: Array = np.arange(source.size, dtype=np.int32)
    for move in reversed(moves):
        (places,) = move.op.evaluate(move, [places.reshape(move.inputs[0].shape)])
    places = places.reshape(-1, tokens.shape[-1])
    width, rest = divmod(source.size, len(places))
    starts = np.arange(len(places))[:, None] * width
    if rest or places[0].max() >= width or not np.array_equal(places, starts + places[0]):
        return None
    producer = patch.producer(source)
    if not (producer and _is_projection(producer) and source.shape[3] == width):
        source = patch.reshape(source, (len(places), width))
    return _Pick(source, places[0], factor)


def _is_projection(node: Node) -> bool:
    is_dense = isinstance(node.op, Conv) and node.op.groups == 1
    return is_dense and all(tensor.is_constant for tensor in node.inputs[1:])


def _picked(pick: _Pick, patch: Patch) -> Tensor | None:
    source, channels = pick.source, pick.channels
    first, count = int(channels[0]), len(channels)
    is_run = np.array_equal(channels, np.arange(first, first + count))
    is_all = is_run and count == source.shape[-1]
    layer = patch.producer(source)
    if layer and _is_projection(layer) and _only_attends(source, patch.source, is_all):
        image, *constants = layer.inputs
        parts = (Tensor.constant(each.name, each.value[channels]) for each in constants)
        name = layer.name if is_all else f"{layer.name}/{first}"
        return patch.add(layer.op, image, *parts, name=name)
    if is_all:
        return source
    kept = Slice.along(source.shape, len(source.shape) - 1, range(first, first + count))
    return patch.add(kept, source, name=f"{source.name}/{first}") if is_run else None


def _only_attends(tensor: Tensor, graph: Graph, once: bool) -> bool:
    """Whether the layer goes once its parts are made, so that nothing is computed twice."""
    readers = graph.consumers(tensor)
    if tensor in graph.results or (once and len(readers) > 1):
        return False
    return all(
        node.inputs.count(tensor) == 1
        if isinstance(node.op, Attention)
        else (isinstance(node.op, Reshape | Transpose | Slice) or bool(constant_factor(node)))
        and _only_attends(node.output, graph, once)
        for node in readers
    )
