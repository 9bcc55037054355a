"""Sequences and optionals inside a model. They leave nothing behind in the graph."""

from __future__ import annotations

from .....graph import GraphError, Tensor
from ....limits import require_few_operators
from ..emitter import Emitter
from ..source_node import SourceNode, Value, resolve_axis
from .movement import split_into
from .table import operator

_INSIDE = "not as a model's input or output"
_AT_POSITION = f"constant position; {_INSIDE}"


@operator("SequenceConstruct", "SequenceEmpty", limits=_INSIDE)
def construct(node: SourceNode, emit: Emitter) -> list[Value]:
    node.ignore("dtype")
    return [tuple(node.tensors)]


@operator("SequenceLength", limits=_INSIDE)
def length(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.constant(len(node.sequence(0)), "int64")


@operator("SequenceAt", limits=_AT_POSITION)
def item_at(node: SourceNode, emit: Emitter) -> Tensor:
    return node.sequence(0)[int(node.constant(1, "position").item())]


@operator("SequenceInsert", limits=_AT_POSITION)
def insert(node: SourceNode, emit: Emitter) -> list[Value]:
    items, position = list(node.sequence(0)), node.optional_constant(2, "position")
    items.insert(len(items) if position is None else position.item(), node.input(1))
    return [tuple(items)]


@operator("SequenceErase", limits=_AT_POSITION)
def erase(node: SourceNode, emit: Emitter) -> list[Value]:
    items, position = list(node.sequence(0)), node.optional_constant(1, "position")
    del items[-1 if position is None else position.item()]
    return [tuple(items)]


@operator("SplitToSequence", limits=f"constant sizes; {_INSIDE}")
def split(node: SourceNode, emit: Emitter) -> list[Value]:
    axis, stated = node.axis(0), node.optional_constant(1, "split")
    total = node.data.shape[axis]
    require_few_operators(total // (1 if stated is None else max(stated.max(initial=1), 1)))
    if not node.flag("keepdims", True) and stated is None:
        return [tuple(emit.take(node.data, axis, index) for index in range(total))]
    if stated is not None and stated.ndim:
        return [tuple(split_into(emit, node.data, axis, stated.tolist()))]
    size = 1 if stated is None else stated.item()
    sizes = [min(size, total - start) for start in range(0, total, size)]
    return [tuple(split_into(emit, node.data, axis, sizes))]


@operator("ConcatFromSequence", limits=_INSIDE)
def concat(node: SourceNode, emit: Emitter) -> Tensor:
    parts, is_stack = node.sequence(0), node.flag("new_axis")
    axis = resolve_axis(node.integer("axis"), len(parts[0].shape) + is_stack)
    return emit.stack(parts, axis) if is_stack else emit.concat(parts, axis)


@operator("Optional", limits=_INSIDE)
def optional(node: SourceNode, emit: Emitter) -> list[Value]:
    node.ignore("type")
    return [node.values[0] if node.values else None]


@operator("OptionalHasElement", limits=_INSIDE)
def has_element(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.constant(bool(node.values) and node.values[0] is not None)


@operator("OptionalGetElement", limits=_INSIDE)
def get_element(node: SourceNode, emit: Emitter) -> list[Value]:
    if node.values[0] is None:
        raise GraphError("the optional is empty")
    return [node.values[0]]
