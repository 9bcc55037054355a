"""Compute once what several nodes compute alike."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ...graph import Graph, Node, Tensor
from ...graph.ops.binary import Binary
from ...graph.ops.conversion import Cast, Convert
from ...graph.ops.dense import QuantizeBlocks
from ...graph.ops.movement import Pad, Slice, Transpose
from ...graph.ops.reduction import Reduce
from ...graph.ops.reshape import Reshape
from ...graph.ops.unary import Clip, Unary
from .rewrite import substituted

_REPEATED = (
    Binary,
    Cast,
    Clip,
    Convert,
    Pad,
    QuantizeBlocks,
    Reduce,
    Reshape,
    Slice,
    Transpose,
    Unary,
)


def merge_duplicates(graph: Graph) -> Graph:
    firsts: dict[Hashable, Tensor] = {}
    substitutes: dict[Tensor, Tensor] = {}
    nodes = []
    for original in graph.nodes:
        node = substituted(original, substitutes)
        if isinstance(node.op, _REPEATED):
            first = firsts.setdefault(_signature(node), node.output)
            if first is not node.output and node.output not in graph.results:
                substitutes[node.output] = first
                continue
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def _signature(node: Node) -> Hashable:
    return node.op, node.inputs, node.output.dtype, node.output.quantization
