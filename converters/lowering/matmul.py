"""Products of two run-time matrices."""

from __future__ import annotations

import math

import numpy as np

from ...graph import Array, Builder, GraphError, Node, Shape, Tensor
from ...graph.ops.matmul import MatMul
from ...graph.ops.movement import Transpose
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import indexing
from ...runtime.schema.record import Operation
from .call import Call, Operand
from .primitive import element_type, lower_parts, lowers_primitive, output_range, scale, table


@lowers_primitive(MatMul)
def lower_matmul(op: MatMul, node: Node, target: Target) -> list[Call]:
    builder = Builder()
    left, right = node.inputs
    left = _transposed(builder, left) if op.transpose_left else left
    right = _transposed(builder, right) if op.transpose_right else right
    *batch, height, width = node.output.shape
    counts = (math.prod(tensor.shape[:-2]) for tensor in (left, right))
    pairs = np.stack([_matrix_numbers(tensor, tuple(batch)) for tensor in (left, right)], axis=-1)
    call = Call(
        node.name,
        _operation(op, node, indexing.Matrices(height, op.depth(node), *counts)),
        (Operand(left), Operand(right)),
        (Operand(node.output),),
        node.output.size // width,
        width,
        split=Split.ROWS | Split.COLUMNS,
        weights=table(pairs),
        macs=op.macs(node),
    )
    return [*lower_parts(builder, node, target), call]


def _transposed(builder: Builder, tensor: Tensor) -> Tensor:
    if tensor.is_constant:
        return Tensor.constant(
            tensor.name, tensor.value.swapaxes(-1, -2).copy(), tensor.quantization
        )
    rank = len(tensor.shape)
    return builder.add(Transpose((*range(rank - 2), rank - 1, rank - 2)), tensor)


def _matrix_numbers(tensor: Tensor, batch: Shape) -> Array:
    own = tensor.shape[:-2]
    return np.broadcast_to(np.arange(math.prod(own), dtype=np.uint32).reshape(own), batch)


def _operation(op: MatMul, node: Node, matrices: indexing.Matrices) -> Operation:
    output = node.output
    if output.quantization is not None:
        if output.dtype != np.int8:
            raise GraphError("a quantized product must be made signed before lowering")
        zero_points = tuple(tensor.grid.zero_point for tensor in node.inputs)
        return indexing.MatmulI8(
            matrices, zero_points, scale(op.rescale(node)), output_range(output)
        )
    if output.dtype == np.float32:
        return indexing.MatmulF32(matrices)
    return indexing.MatmulInteger(matrices, element_type(output.dtype))
