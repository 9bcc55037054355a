"""Swish and its kin in 16 bits, where a table would be too large: built from sums and products."""

from __future__ import annotations

import numpy as np

from ..graph import Builder, Node, Quantization, Tensor
from ..graph.ops.binary import Binary, BinaryFunction
from ..graph.ops.clamp import Clamp
from ..graph.ops.primitive import INT16
from ..graph.ops.reshape import Reshape
from ..graph.ops.unary import Unary, UnaryFunction

_F = UnaryFunction
_UNIT_GRID = Quantization.of(2.0**-15)
# The 16-bit sigmoid takes steps below this.
_COARSEST_STEP = 2


def is_gated(node: Node, input_step: float) -> bool:
    op = node.op
    if not isinstance(op, Unary) or op.function not in (_F.SWISH, _F.HARD_SWISH, _F.HARD_SIGMOID):
        return False
    return 0 < op.alpha * input_step < _COARSEST_STEP


def expand_gate(node: Node) -> list[Node]:
    """For a node between 16-bit grids. The last of the nodes has its name and its output."""
    assert isinstance(node.op, Unary)
    builder, (source,) = Builder(), node.inputs
    is_hard_swish = node.op.function is _F.HARD_SWISH
    slope, offset = (1 / 6, 0.5) if is_hard_swish else (node.op.alpha, node.op.beta)
    # The same integers on another grid are the input times the slope.
    sloped_grid = Quantization.of(source.grid.scale * slope)
    sloped = builder.add(Reshape(source.shape), source, name=source.name, quantization=sloped_grid)
    gate_op: Unary | Binary = Unary(_F.SIGMOID)
    operands: tuple[Tensor, ...] = (sloped,)
    if node.op.function is not _F.SWISH:
        grid = Quantization.of((abs(offset) or 1) / 2**14)
        constant = Tensor.constant("offset", grid.quantize(np.array(offset), INT16), grid)
        gate_op = Binary(BinaryFunction.ADD, Clamp(0, 1))
        operands = (sloped, constant)
    if node.op.function is _F.HARD_SIGMOID:
        return [*builder.nodes, Node(gate_op, operands, node.outputs, node.name)]
    gate = builder.add(gate_op, *operands, name=f"{node.name}/gate", quantization=_UNIT_GRID)
    return [
        *builder.nodes,
        Node(Binary(BinaryFunction.MUL), (source, gate), node.outputs, node.name),
    ]
