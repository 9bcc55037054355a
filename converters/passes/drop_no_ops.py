"""Turn each node that leaves its input's bytes as they are into a reshape."""

from __future__ import annotations

import math

import numpy as np

from ...graph import Graph, Node, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.clamp import NO_CLAMP, Clamp
from ...graph.ops.conversion import Convert
from ...graph.ops.movement import Broadcast, Concat, Pad, Slice, Transpose
from ...graph.ops.pooling import Pool
from ...graph.ops.reduction import Reduce, ReduceFunction
from ...graph.ops.resize import Coordinates, Resize
from ...graph.ops.unary import Clip
from ...graph.ops.window import Window
from .axis_order import natural, same_bytes
from .grids import stored_form
from .rewrite import Patch, has_channel_grid, same_encoding, scalar, sweep

_RIGHT_IDENTITIES = {
    BinaryFunction.ADD: 0.0,
    BinaryFunction.SUB: 0.0,
    BinaryFunction.MUL: 1.0,
    BinaryFunction.DIV: 1.0,
    BinaryFunction.POW: 1.0,
}


def drop_no_ops(graph: Graph) -> Graph:
    return sweep(graph, _drop)


def _drop(node: Node, patch: Patch) -> None:
    if not node.inputs or has_channel_grid(node.output):
        return
    source = node.inputs[0]
    if isinstance(node.op, Convert) and node.output.dtype.itemsize <= 2:
        # float32 holds a 16-bit value closely enough to find its step again.
        source = stored_form(source, patch) or source
    is_alike = source.size == node.output.size and same_encoding(source, node.output)
    if is_alike and _changes_nothing(node):
        patch.forward(source, node.output)


def _changes_nothing(node: Node) -> bool:
    """For a node whose output has the size and the encoding of its first input."""
    source = node.inputs[0]
    match node.op:
        case Pad() | Broadcast() | Concat() | Convert():
            return all(same_encoding(tensor, node.inputs[0]) for tensor in node.inputs)
        case Transpose(permutation):
            return same_bytes(source.shape, natural(len(source.shape)), permutation)
        case Slice(ranges):
            return all(kept == range(len(kept)) for kept in ranges)
        case Reduce(function):
            return function not in (ReduceFunction.ANY, ReduceFunction.ALL)
        case Resize(size, coordinates=coordinates, scales=None | (1, 1)):
            return size == source.shape[1:3] and coordinates is not Coordinates.TF_HALF_PIXEL_FOR_NN
        case Pool(window, clamp):
            return window == Window() and clamp == NO_CLAMP
        case Clip(clamp):
            return _covers(clamp, source)
        case Binary(function, clamp) if clamp == NO_CLAMP and function in _RIGHT_IDENTITIES:
            return scalar(node.inputs[1]) == _RIGHT_IDENTITIES[function]
    return False


def _covers(clamp: Clamp, tensor: Tensor) -> bool:
    if tensor.quantization is None:
        return clamp.low == -math.inf and clamp.high == math.inf
    limits = np.iinfo(tensor.dtype)
    return clamp.stored_range(tensor) == (limits.min, limits.max)
