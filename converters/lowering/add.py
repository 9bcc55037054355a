"""The residual addition, which has tuned kernels of its own."""

from __future__ import annotations

import numpy as np

from ...graph import Node
from ...graph.fixed_point import Rescale
from ...graph.ops.binary import Binary, BinaryFunction
from ...runtime.schema.container import Split
from ...runtime.schema.operations.spatial import AddI8, Scale
from .call import Call, by_rows


def residual_add(op: Binary, node: Node) -> Call | None:
    """The call for an int8 sum of two tensors of one shape; `None` for any other node."""
    output = node.output
    alike = all(
        tensor.shape == output.shape and tensor.dtype == np.int8 and tensor.quantization
        for tensor in (*node.inputs, output)
    )
    if op.function is not BinaryFunction.ADD or not alike:
        return None
    rescales = op.rescales(node)
    if rescales.output.shift > 0:
        return None
    operation = AddI8(
        (_scale(rescales.left), _scale(rescales.right)),
        _scale(rescales.output),
        tuple(tensor.grid.zero_point for tensor in node.inputs),
        output.grid.zero_point,
        *op.clamp.stored_range(output),
    )
    result = by_rows(output)
    return Call(
        node.name,
        operation,
        tuple(map(by_rows, node.inputs)),
        (result,),
        result.rows,
        result.row_bytes,
        split=Split.ROWS | Split.COLUMNS,
        in_place=True,
    )


def _scale(rescale: Rescale) -> Scale:
    return Scale(int(rescale.multiplier), int(rescale.shift))
