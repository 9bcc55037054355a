"""Compute at convert time what does not depend on the inputs."""

from __future__ import annotations

import math
from dataclasses import replace

from ...graph import Graph, Node, Quantization, Shape, Tensor, evaluate_node
from ...graph.ops.conversion import Cast, Convert
from ...graph.ops.convolution import Filter
from ...graph.ops.movement import Slice, Transpose
from ...graph.ops.pooling import GlobalMean, Pool
from ...graph.ops.primitive import Primitive
from ...graph.ops.reshape import Reshape
from .grids import is_dequantize, sliced_grid, transposed_grid
from .rewrite import Patch, substituted

# A node that would add more elements than this to the file, such as a broadcast, runs instead.
LARGEST_GROWTH = 1 << 18

_PURE = (Primitive, Filter, Pool, GlobalMean, Reshape, Cast, Convert)


def fold_constants(graph: Graph, *, keep_quantized: bool = False) -> Graph:
    """`keep_quantized` leaves 8-bit weights behind their `Convert`, for `lower_qdq` to find."""
    patch = Patch(graph)
    constants: dict[Tensor, Tensor] = {}
    for original in graph.nodes:
        node = substituted(original, constants)
        if keep_quantized and _rearrange_before_dequantize(node, patch):
            continue
        if not _is_foldable(node) or (keep_quantized and _dequantizes_weights(node)):
            patch.nodes.append(node)
            continue
        values = evaluate_node(node, [tensor.value for tensor in node.inputs])
        for tensor, value in zip(node.outputs, values, strict=True):
            constants[tensor] = replace(tensor, data=value)
            if tensor in graph.results:
                patch.forward(constants[tensor], tensor)
    return replace(graph, nodes=tuple(patch.nodes)).pruned()


def _is_foldable(node: Node) -> bool:
    if not isinstance(node.op, _PURE) or not all(tensor.is_constant for tensor in node.inputs):
        return False
    written = sum(tensor.size for tensor in node.outputs)
    return written - sum(tensor.size for tensor in node.inputs) <= LARGEST_GROWTH


def _dequantizes_weights(node: Node) -> bool:
    return is_dequantize(node) and node.inputs[0].dtype.itemsize == 1


def _rearrange_before_dequantize(node: Node, patch: Patch) -> bool:
    if not isinstance(node.op, Transpose | Slice | Reshape) or node.output.quantization:
        return False
    earlier = patch.producer(node.inputs[0])
    if not (earlier and is_dequantize(earlier) and earlier.inputs[0].is_constant):
        return False
    stored = earlier.inputs[0]
    if isinstance(node.op, Transpose):
        moved = patch.move(node.op, stored, transposed_grid(stored.grid, node.op.permutation))
    elif isinstance(node.op, Slice):
        moved = patch.move(node.op, stored, sliced_grid(stored.grid, node.op.ranges))
    elif grid := _reshaped_grid(stored.grid, stored.shape, node.op.shape):
        moved = Tensor.constant(stored.name, stored.value.reshape(node.op.shape), grid)
    else:
        return False
    patch.rewrite(earlier, earlier.op, moved, output=node.output)
    return True


def _reshaped_grid(grid: Quantization, shape: Shape, new_shape: Shape) -> Quantization | None:
    if grid.axis is None:
        return grid
    leading = math.prod(shape[: grid.axis])
    for axis, length in enumerate(new_shape):
        if length == shape[grid.axis] and math.prod(new_shape[:axis]) == leading:
            return replace(grid, axis=axis)
    return None
