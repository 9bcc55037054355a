"""Broadcasting arithmetic, and the choice between two tensors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import Builder, GraphError, Node, Tensor
from ...graph.ops.binary import COMPARISONS, Binary, BinaryFunction, Select
from ...graph.ops.clamp import NO_CLAMP
from ...graph.ops.unary import Clip, Unary, UnaryFunction
from ...platforms.targets import Target
from ...runtime.schema.operations import walks
from ...runtime.schema.operations.elementwise import OutputRange
from ...runtime.schema.record import Operation
from .add import residual_add
from .call import Call
from .primitive import (
    element_type,
    float32_bounds,
    lookup_call,
    lower_parts,
    lowers_primitive,
    output_range,
    scale,
)
from .walk import Walk

# What an element costs, as the bytes that a plain kernel touches in that time.
_COSTS: dict[type[Operation], float] = {
    walks.BinaryF32: 6,
    walks.MultiplyI8: 8,
    walks.BinaryQuantized: 24,
    walks.BinaryInteger: 40,
    walks.BinaryMathF32: 60,
}
# Below this, a table of 256 bytes costs more than it saves.
_LEAST_LOOKUP = 256


@lowers_primitive(Binary)
def lower_binary(op: Binary, node: Node, target: Target) -> list[Call]:
    if call := residual_add(op, node):
        return [call]
    if source := _only_variable(node):
        return [lookup_call(node, source, target)]
    if builder := _simpler_parts(op, node):
        return lower_parts(builder, node, target)
    walk = Walk.broadcasting(node)
    if _is_byte_product(op, node) and walk.inner_loops[-1].steps[0] == 0:
        return lower_binary(op, replace(node, inputs=node.inputs[::-1]), target)
    if target.cache_bytes:
        walk = walk.with_longer_lines()
    operation = _operation(op, node, walk)
    cycles = node.output.size * _COSTS[type(operation)] * target.byte_cycles
    return [walk.call(node.name, operation, in_place=True, cycles=cycles)]


@lowers_primitive(Select)
def lower_select(op: Select, node: Node, target: Target) -> list[Call]:
    walk = Walk.broadcasting(node)
    operation = walks.Select(walk.loops(), walk.strides(), node.output.dtype.itemsize)
    return [walk.call(node.name, operation, in_place=True)]


def _only_variable(node: Node) -> Tensor | None:
    """The one input of bytes that decides an output of bytes, if there is one."""
    variables = {x for x in node.inputs if not (x.is_constant and x.size == 1)}
    if len(variables) != 1 or node.output.size < _LEAST_LOOKUP:
        return None
    source = variables.pop()
    return source if source.dtype in (np.int8, np.uint8) else None


def _simpler_parts(op: Binary, node: Node) -> Builder | None:
    left, right = node.inputs
    builder = Builder()
    is_float = left.dtype.kind == "f"
    has_clamp = left.quantization is not None or (is_float and _vectorizes(op))
    if op.clamp != NO_CLAMP and not has_clamp:
        result = builder.add(Binary(op.function), left, right)
        builder.write(Clip(op.clamp), result, output=node.output)
    elif is_float and op.function is BinaryFunction.POW and left.shape == node.output.shape:
        exponent = right.value.item() if right.is_constant and right.size == 1 else None
        if exponent not in (2, 3):
            return None
        if exponent == 2:
            builder.write(Unary(UnaryFunction.SQUARE), left, output=node.output)
        else:
            square = builder.add(Unary(UnaryFunction.SQUARE), left)
            builder.write(Binary(BinaryFunction.MUL), square, left, output=node.output)
    return builder if builder.nodes else None


def _vectorizes(op: Binary) -> bool:
    return walks.Arithmetic[op.function.name] <= walks.Arithmetic.PRELU


def _is_byte_product(op: Binary, node: Node) -> bool:
    output = node.output
    if op.function is not BinaryFunction.MUL or output.dtype != np.int8 or not output.quantization:
        return False
    return bool(op.rescales(node).output.shift <= 0)


def _operation(op: Binary, node: Node, walk: Walk) -> Operation:
    source = node.inputs[0]
    function = walks.Arithmetic[op.function.name]
    record = walks.BinaryWalk(walk.loops(), walk.strides(), function, element_type(source.dtype))
    if source.quantization is not None:
        return _quantized_operation(op, node, record)
    if source.dtype.kind != "f":
        if op.function is BinaryFunction.ATAN2:
            raise GraphError(f"ATAN2 needs float32, not {source.dtype}")
        return walks.BinaryInteger(record)
    if _vectorizes(op):
        return walks.BinaryF32(record, *float32_bounds(op.clamp))
    return walks.BinaryMathF32(record)


def _quantized_operation(op: Binary, node: Node, walk: walks.BinaryWalk) -> Operation:
    rescales = op.rescales(node)
    zero_points = tuple(tensor.grid.zero_point for tensor in node.inputs)
    output = (
        OutputRange(0, 0, 1) if op.function in COMPARISONS else output_range(node.output, op.clamp)
    )
    if _is_byte_product(op, node):
        return walks.MultiplyI8(walk, zero_points, scale(rescales.output), output)
    input_scales = (scale(rescales.left), scale(rescales.right))
    return walks.BinaryQuantized(
        walk, zero_points, rescales.headroom, input_scales, scale(rescales.output), output
    )
