"""Turn images of one long row into one long column, which the planner can cut into rows.

The bytes stay as they are, so this costs only reshapes. Kernels are faster along a row, so the
converter uses it only where a RAM budget or a streamed input calls for it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from ...graph import Graph, Node, Op, Tensor
from ...graph.ops.binary import Binary
from ...graph.ops.conversion import Cast, Convert
from ...graph.ops.convolution import Filter
from ...graph.ops.movement import Concat, Pad, Slice
from ...graph.ops.pooling import GlobalMean, Pool
from ...graph.ops.unary import Clip, Unary
from ...graph.ops.window import Window
from .rewrite import Patch, has_channel_grid, sweep

Item = TypeVar("Item")


def stand_upright(graph: Graph) -> Graph:
    """Gives `graph` itself if it convolves no long row."""
    if not any(isinstance(node.op, Filter) and _is_flat(node) for node in graph.nodes):
        return graph
    return sweep(graph, _stand)


def _is_flat(node: Node) -> bool:
    shapes = [_four_axes(tensor) for tensor in (*node.inputs, *node.outputs)]
    if isinstance(node.op, Filter):
        shapes[1:3] = [(1, *shapes[1][1:])]
    single_rows = all(len(shape) == 4 and shape[:2] == (1, 1) for shape in shapes)
    return single_rows and len(node.output.shape) == 4 and max(shape[2] for shape in shapes) > 1


def _four_axes(tensor: Tensor) -> tuple[int, ...]:
    return (1,) * (4 - len(tensor.shape)) + tensor.shape


def _swapped(axes: tuple[Item, ...]) -> tuple[Item, ...]:
    return axes[0], axes[2], axes[1], axes[3]


def _turned(op: Op) -> Op | None:
    if isinstance(op, Filter | Pool):
        return replace(op, window=Window(op.window.columns, op.window.rows))
    if isinstance(op, Concat):
        return replace(op, axis=_swapped((0, 1, 2, 3))[op.axis])
    if isinstance(op, Pad):
        return replace(op, margins=_swapped(op.margins))
    if isinstance(op, Slice):
        return replace(op, ranges=_swapped(op.ranges))
    return op if isinstance(op, Binary | Unary | Clip | Cast | Convert | GlobalMean) else None


def _stand(node: Node, patch: Patch) -> None:
    op = _turned(node.op) if _is_flat(node) else None
    if op is None:
        return
    inputs = list(node.inputs)
    if isinstance(op, Filter):
        inputs[:2] = [_upright(tensor, patch) for tensor in inputs[:2]]
    elif any(map(has_channel_grid, (*inputs, node.output))):
        return
    else:
        inputs = [_upright(tensor, patch) for tensor in inputs]
    patch.rewrite(node, op, *inputs)


def _upright(tensor: Tensor, patch: Patch) -> Tensor:
    shape = _swapped(_four_axes(tensor))
    if tensor.is_constant:
        return Tensor.constant(tensor.name, tensor.value.reshape(shape), tensor.quantization)
    return patch.reshape(tensor, shape)
