"""What the rules of the general primitives share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...graph import Array, Builder, DType, GraphError, Node, Tensor, evaluate_node
from ...graph.fixed_point import Rescale
from ...graph.ops.clamp import NO_CLAMP, Clamp
from ...graph.ops.primitive import has_integer_kernel
from ...platforms.targets import Target
from ...runtime.schema.container import ElementType, Split
from ...runtime.schema.operations.elementwise import FlipSign, Lookup, OutputRange
from ...runtime.schema.operations.spatial import KeepState, Scale
from ...runtime.schema.record import Operation
from .call import RULES, SAME_ROW, Call, Operand, OpType, Rule, Weights, lowers, natural_rows

# A list of thousands of boxes is faster as one row than as rows of four numbers.
_MANY_ROWS = 1024
_SHORT_ROW = 16


def lowers_primitive(kind: type[OpType]) -> Callable[[Rule[OpType]], Rule[OpType]]:
    """As `lowers`, for a rule that sees only nodes with an integer kernel and some input."""

    def register(rule: Rule[OpType]) -> Rule[OpType]:
        @lowers(kind)
        def guarded(op: OpType, node: Node, target: Target) -> list[Call]:
            if not has_integer_kernel(node):
                raise GraphError("it has no integer kernel for these types and scales")
            if any(tensor.size for tensor in node.inputs):
                return rule(op, node, target)
            (result,) = evaluate_node(node, [np.empty(x.shape, x.dtype) for x in node.inputs])
            return [copy_call(node, Tensor.constant(node.name, result))]

        return guarded

    return register


def lower_parts(builder: Builder, whole: Node, target: Target) -> list[Call]:
    """The calls for simpler nodes that stand in for `whole`."""
    return [
        replace(call, name=whole.name)
        for node in builder.nodes
        for call in RULES[type(node.op)](node.op, node, target)
    ]


def copy_call(node: Node, source: Tensor) -> Call:
    return Call(node.name, KeepState(), (Operand(source),), (Operand(node.output),))


def row_axes(tensor: Tensor) -> int:
    """How many leading axes count the rows of a call that follows `tensor`."""
    rank = len(tensor.shape)
    rows = natural_rows(tensor.shape)
    if rank != 4 and rows > _MANY_ROWS and tensor.size < rows * _SHORT_ROW:
        return 0
    return max(min(2, rank - 1), 0)


def in_rows(tensor: Tensor, rows: int) -> Operand:
    """An operand that is read or written a row at a time, and a ring if neighbours can agree."""
    return Operand(tensor, rows, SAME_ROW if rows == natural_rows(tensor.shape) else None)


def span_call(
    node: Node,
    operation: Operation,
    weights: Weights | None = None,
    *,
    source: Tensor | None = None,
    cycles: float | None = None,
) -> Call:
    """The call of a kernel that maps each element of one input to one of the output."""
    output = node.output
    rows = natural_rows(output.shape)
    return Call(
        node.name,
        operation,
        (in_rows(source or node.inputs[0], rows),),
        (in_rows(output, rows),),
        rows,
        output.size // rows,
        split=Split.ROWS | Split.COLUMNS,
        weights=weights,
        in_place=True,
        cycles=cycles,
    )


def lookup_call(node: Node, source: Tensor, target: Target) -> Call:
    """Any node from the bytes of `source` to bytes, whose other inputs are single constants."""
    every = np.arange(256, dtype=np.uint8)
    probe = replace(source, shape=every.shape)
    inputs = tuple(probe if x is source else replace(x, shape=()) for x in node.inputs)
    data = [every.view(source.dtype) if x is probe else x.value.reshape(()) for x in inputs]
    sample = Node(node.op, inputs, (replace(node.output, shape=every.shape),), node.name)
    entries = evaluate_node(sample, data)[0].view(np.uint8)
    if np.array_equal(entries, every ^ 0x80):
        return span_call(node, FlipSign(), source=source, cycles=element_cycles(node, target, 0.3))
    cycles = element_cycles(node, target, 3)
    return span_call(node, Lookup(), table(entries), source=source, cycles=cycles)


def element_cycles(node: Node, target: Target, cost: float) -> float:
    """For a kernel that spends as long on an element as a plain one does on `cost` bytes."""
    return max(tensor.size for tensor in (node.inputs[0], node.output)) * cost * target.byte_cycles


def table(*arrays: Array) -> Weights:
    return Weights(b"".join(each.astype(each.dtype.newbyteorder("<")).tobytes() for each in arrays))


def element_type(dtype: DType) -> ElementType:
    try:
        return ElementType[dtype.name.upper()]
    except KeyError:
        raise GraphError(f"no kernel computes in {dtype}") from None


def require_float32(*tensors: Tensor) -> None:
    for tensor in tensors:
        if tensor.dtype != np.float32:
            raise GraphError(f"it needs float32, not {tensor.dtype}")


def scale(rescale: Rescale) -> Scale:
    return Scale(int(rescale.multiplier), int(rescale.shift))


def output_range(tensor: Tensor, clamp: Clamp = NO_CLAMP) -> OutputRange:
    return OutputRange(tensor.grid.zero_point, *clamp.stored_range(tensor))


def float32_bounds(clamp: Clamp) -> tuple[float, float]:
    largest = float(np.finfo(np.float32).max)
    low, high = (
        math.copysign(math.inf, bound) if abs(bound) > largest else bound
        for bound in (clamp.low, clamp.high)
    )
    return low, high


def scalar(value: float, like: Tensor) -> Tensor:
    return Tensor.constant(f"{value}", np.array(value).astype(like.dtype))
