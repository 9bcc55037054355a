"""Activations as TFLite spells them, for an NPU whose compiler reads only TFLite."""

from __future__ import annotations

import numpy as np

from ..graph import Builder, Node, Op, Quantization, Tensor
from ..graph.ops.binary import Binary, BinaryFunction
from ..graph.ops.clamp import Clamp
from ..graph.ops.normalization import Softmax
from ..graph.ops.unary import Unary, UnaryFunction
from .statistics import is_real


def spell_out(node: Node) -> list[Node] | None:
    """A rule for `Graph.rewritten`, for the functions that TFLite has no operator for."""
    op = node.op
    if not isinstance(op, Unary) or not is_real(node.output):
        return None
    (source,), builder = node.inputs, Builder()
    times = Binary(BinaryFunction.MUL)

    def number(value: float) -> Tensor:
        return Tensor.constant(f"{node.name}/constant", np.array([value], source.dtype))

    def scaled() -> Tensor:
        if op.alpha == 1:
            return source
        return builder.add(times, source, number(op.alpha), name=f"{node.name}/scaled")

    if op.function is UnaryFunction.SWISH and source.shape:
        gate = builder.add(Unary(UnaryFunction.SIGMOID), scaled(), name=f"{node.name}/gate")
        builder.write(times, source, gate, output=node.output)
    elif op.function is UnaryFunction.HARD_SIGMOID and source.shape:
        plus = Binary(BinaryFunction.ADD, Clamp(0.0, 1.0))
        builder.write(plus, scaled(), number(op.beta), output=node.output)
    return builder.nodes or None


def fixed_grid(op: Op) -> Quantization | None:
    """The only 8-bit grid that TFLite allows an operator's output, if there is one."""
    match op:
        case Softmax(log=False) | Unary(UnaryFunction.SIGMOID):
            return Quantization.of(2.0**-8, -128)
        case Unary(UnaryFunction.TANH):
            return Quantization.of(2.0**-7)
    return None
