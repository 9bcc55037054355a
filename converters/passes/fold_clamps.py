"""Fold ReLU and its kin into the clamp of the node before."""

from __future__ import annotations

from dataclasses import replace

from ...graph import Graph, Node
from ...graph.ops.binary import Binary
from ...graph.ops.clamp import Clamp
from ...graph.ops.convolution import Filter
from ...graph.ops.pooling import Pool
from ...graph.ops.unary import Clip
from .rewrite import Patch, keeps_encoding, sweep


def fold_clamps(graph: Graph) -> Graph:
    return sweep(graph, _fold)


def _fold(node: Node, patch: Patch) -> None:
    # A clip to another grid rounds a second time, which no clamp can repeat.
    if not isinstance(node.op, Clip) or not keeps_encoding(node):
        return
    earlier = patch.private_producer(node.inputs[0])
    if earlier and isinstance(earlier.op, Filter | Pool | Binary | Clip):
        op = replace(earlier.op, clamp=_one_after_the_other(earlier.op.clamp, node.op.clamp))
        patch.rewrite(earlier, op, *earlier.inputs, output=node.output)


def _one_after_the_other(first: Clamp, second: Clamp) -> Clamp:
    return Clamp(*(min(max(bound, second.low), second.high) for bound in (first.low, first.high)))
