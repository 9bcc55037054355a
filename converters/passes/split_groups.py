"""Leave no convolution with groups: it becomes depthwise, or one convolution for each group."""

from __future__ import annotations

from dataclasses import replace

from ...graph import Graph, Node, Tensor
from ...graph.ops.convolution import Conv, DepthwiseConv
from ...graph.ops.movement import Concat, Slice, Transpose
from ..limits import require_few_operators
from .grids import sliced_grid, transposed_grid
from .rewrite import Patch, sweep

_FILTERS_LAST = (3, 1, 2, 0)


def split_groups(graph: Graph) -> Graph:
    return sweep(graph, _split)


def _split(node: Node, patch: Patch) -> None:
    op = node.op
    if not isinstance(op, Conv) or op.groups == 1:
        return
    image, weights, bias = node.inputs
    if op.groups == image.shape[3]:
        grid = weights.quantization and transposed_grid(weights.grid, _FILTERS_LAST)
        weights = patch.move(Transpose(_FILTERS_LAST), weights, grid)
        patch.rewrite(node, DepthwiseConv(op.window, op.clamp), image, weights, bias)
        return
    require_few_operators(len(patch.nodes) + 2 * op.groups)
    parts = [
        patch.add(
            replace(op, groups=1),
            _part(image, 3, group, op.groups, patch),
            _part(weights, 0, group, op.groups, patch),
            _part(bias, 0, group, op.groups, patch),
            name=f"{node.name}/group{group}",
            quantization=node.output.quantization,
            dtype=node.output.dtype,
        )
        for group in range(op.groups)
    ]
    patch.rewrite(node, Concat(3), *parts)


def _part(tensor: Tensor, axis: int, group: int, groups: int, patch: Patch) -> Tensor:
    size = tensor.shape[axis] // groups
    op = Slice.along(tensor.shape, axis, range(group * size, (group + 1) * size))
    return patch.move(op, tensor, tensor.quantization and sliced_grid(tensor.grid, op.ranges))
