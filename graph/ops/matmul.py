"""The product of two run-time matrices. With constant weights, a 1x1 `Conv` is faster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node
from ..tensor import Array, GraphError, Shape, Tensor
from .primitive import (
    Primitive,
    broadcast_shape,
    centred,
    on_plain_grids,
    require_one_type,
    stored_steps,
)


@dataclass(frozen=True)
class MatMul(Primitive):
    """[..., M, K] times [..., K, N]. Leading axes broadcast; a flag swaps an operand's last two."""

    transpose_left: bool = False
    transpose_right: bool = False

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        require_one_type(*inputs)
        left, right = (tensor.shape for tensor in inputs)
        if min(len(left), len(right)) < 2:
            raise GraphError(f"the shapes {left} and {right} must each have two axes or more")
        rows, depth = left[:-3:-1] if self.transpose_left else left[-2:]
        right_depth, columns = right[:-3:-1] if self.transpose_right else right[-2:]
        if depth != right_depth:
            raise GraphError(f"matrices of shapes {left} and {right} do not multiply")
        return [(*broadcast_shape(left[:-2], right[:-2]), rows, columns)]

    def depth(self, node: Node) -> int:
        return node.inputs[0].shape[-2 if self.transpose_left else -1]

    def macs(self, node: Node) -> int:
        return node.output.size * self.depth(node)

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        left, right = inputs
        left = left.swapaxes(-1, -2) if self.transpose_left else left
        right = right.swapaxes(-1, -2) if self.transpose_right else right
        return [left @ right]

    def runs_quantized(self, node: Node) -> bool:
        tensors = (*node.inputs, node.output)
        return on_plain_grids(*tensors, widest=1) and len({each.dtype for each in tensors}) == 1

    def rescale(self, node: Node) -> Rescale:
        left, right = (tensor.grid.scale for tensor in node.inputs)
        return Rescale.of(left * right / node.output.grid.scale)

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        # float64 holds these sums exactly, and has a fast matrix product.
        operands = [each.astype(np.float64) for each in map(centred, node.inputs, inputs)]
        return [stored_steps(self.rescale(node).apply(self.compute(operands)[0]), node.output)]
