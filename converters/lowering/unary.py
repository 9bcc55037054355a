"""Functions of one element: a table for bytes, and binary arithmetic for plain integers."""

from __future__ import annotations

import numpy as np

from ...graph import Builder, GraphError, Node, Tensor
from ...graph.ops import sigmoid16
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.clamp import NO_CLAMP, Clamp
from ...graph.ops.conversion import Cast
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.unary import Clip, Slopes, Unary, UnaryFunction, integer_bounds
from ...platforms.targets import Target
from ...runtime.schema.operations import elementwise
from .call import Call
from .primitive import (
    element_cycles,
    element_type,
    float32_bounds,
    lookup_call,
    lower_parts,
    lowers_primitive,
    output_range,
    require_float32,
    scalar,
    scale,
    span_call,
    table,
)

_F = UnaryFunction


@lowers_primitive(Unary)
def lower_unary(op: Unary, node: Node, target: Target) -> list[Call]:
    source = node.inputs[0]
    if source.dtype.itemsize == node.output.dtype.itemsize == 1 and source.dtype != np.bool_:
        return [lookup_call(node, source, target)]
    if source.quantization is not None:
        slopes = op.slopes(node)
        return [
            requantize_call(node, slopes, target) if slopes else _sigmoid_call(op, node, target)
        ]
    if source.dtype.kind == "f" and op.function not in (_F.IS_NAN, _F.IS_INF):
        return [_float_call(op, node, target)]
    builder = Builder()
    _compose(builder, op, source, node.output)
    return lower_parts(builder, node, target)


@lowers_primitive(Clip)
def lower_clip(op: Clip, node: Node, target: Target) -> list[Call]:
    source = node.inputs[0]
    if source.dtype.itemsize == node.output.dtype.itemsize == 1:
        return [lookup_call(node, source, target)]
    if source.quantization is not None:
        return [requantize_call(node, op.slopes(node), target, op.clamp)]
    if source.dtype.kind == "f":
        require_float32(source)
        return [span_call(node, elementwise.ClipF32(*float32_bounds(op.clamp)))]
    builder = Builder()
    low, high = (scalar(bound, source) for bound in integer_bounds(op.clamp, source.dtype))
    raised = builder.add(Binary(BinaryFunction.MAX), source, low)
    builder.write(Binary(BinaryFunction.MIN), raised, high, output=node.output)
    return lower_parts(builder, node, target)


def requantize_call(node: Node, slopes: Slopes, target: Target, clamp: Clamp = NO_CLAMP) -> Call:
    source, output = node.inputs[0], node.output
    if max(source.dtype.itemsize, output.dtype.itemsize) > 4 or output.dtype == np.uint32:
        raise GraphError(f"no kernel requantizes {source.dtype} to {output.dtype}")
    operation = elementwise.Requantize(
        scale(slopes.below),
        scale(slopes.above),
        output_range(output, clamp),
        source.grid.zero_point,
        element_type(source.dtype),
        element_type(output.dtype),
    )
    return span_call(node, operation, cycles=element_cycles(node, target, 12))


def _sigmoid_call(op: Unary, node: Node, target: Target) -> Call:
    multiplier, shift = sigmoid16.input_factor(node.inputs[0].grid.scale)
    operation = elementwise.SigmoidI16(multiplier, shift, op.function is _F.TANH)
    cycles = element_cycles(node, target, 12)
    return span_call(node, operation, table(sigmoid16.TABLE), cycles=cycles)


def _float_call(op: Unary, node: Node, target: Target) -> Call:
    require_float32(node.inputs[0], node.output)
    name = op.function.name
    if name in elementwise.Activation.__members__:
        operation = elementwise.ActivationF32(elementwise.Activation[name], op.alpha, op.beta)
        return span_call(node, operation, cycles=element_cycles(node, target, 12))
    if name not in elementwise.Math.__members__:
        raise GraphError(f"{name} needs integers or bool")
    cycles = element_cycles(node, target, 80)
    return span_call(node, elementwise.MathF32(elementwise.Math[name]), cycles=cycles)


def _compose(builder: Builder, op: Unary, x: Tensor, output: Tensor) -> None:
    """The functions that are too rare for a kernel of their own."""

    def finish(function: BinaryFunction, left: Tensor, right: Tensor) -> None:
        builder.write(Binary(function), left, right, output=output)

    is_signed = x.dtype.kind == "i"
    match op.function:
        case _F.IS_NAN:
            finish(BinaryFunction.NOT_EQUAL, x, x)
        case _F.IS_INF if x.dtype.kind == "f":
            finish(BinaryFunction.EQUAL, builder.add(Unary(_F.ABS), x), scalar(np.inf, x))
        case _F.IS_INF:
            finish(BinaryFunction.NOT_EQUAL, x, x)
        case _F.NOT:
            finish(BinaryFunction.XOR, x, scalar(-1, x))
        case _F.NEG:
            finish(BinaryFunction.SUB, scalar(0, x), x)
        case _F.SQUARE:
            finish(BinaryFunction.MUL, x, x)
        case _F.ABS:
            finish(BinaryFunction.PRELU, x, scalar(-1 if is_signed else 1, x))
        case _F.SIGN:
            builder.write(Clip(Clamp(-1, 1)), x, output=output)
        case _:
            real = builder.add(op, builder.add(Cast(FLOAT32), x))
            builder.write(Cast(output.dtype), real, output=output)
