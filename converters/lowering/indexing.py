"""Gathering and scattering."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...graph import GraphError, Node, Tensor
from ...graph.ops.binary import BinaryFunction
from ...graph.ops.indexing import (
    Gather,
    GatherElements,
    GatherND,
    Scatter,
    ScatterElements,
    ScatterND,
)
from ...platforms.targets import Target
from ...runtime.schema.container import Format, Split
from ...runtime.schema.operations import indexing
from ...runtime.schema.operations.walks import Arithmetic
from .call import Call, Operand
from .primitive import copy_call, element_type, in_rows, lowers_primitive, row_axes
from .walk import View

_JOINS = (BinaryFunction.ADD, BinaryFunction.MUL, BinaryFunction.MIN, BinaryFunction.MAX)


@lowers_primitive(Gather)
def lower_gather(op: Gather, node: Node, target: Target) -> list[Call]:
    data, indices = node.inputs
    _require_data(data)
    blocks, batches = (math.prod(data.shape[:end]) for end in (op.axis, op.batch_dims))
    rows = math.prod(data.shape[: min(op.axis, row_axes(data))])
    operation = indexing.Gather(
        blocks // rows,
        data.shape[op.axis],
        View.dense(data).steps[op.axis],
        indices.size // batches,
        batches,
        blocks // batches,
        element_type(indices.dtype),
    )
    inputs, outputs = (in_rows(data, rows), Operand(indices)), (in_rows(node.output, rows),)
    cycles = 2 * node.output.nbytes * target.byte_cycles
    return [Call(node.name, operation, inputs, outputs, rows, split=Split.ROWS, cycles=cycles)]


@lowers_primitive(GatherND)
def lower_gather_slices(op: GatherND, node: Node, target: Target) -> list[Call]:
    return [_gather_call(node, _by_coordinates(node, op.batch_dims))]


@lowers_primitive(GatherElements)
def lower_gather_elements(op: GatherElements, node: Node, target: Target) -> list[Call]:
    return [_gather_call(node, _along_axis(node, op.axis))]


@lowers_primitive(ScatterND)
def lower_scatter_slices(op: ScatterND, node: Node, target: Target) -> list[Call]:
    return [_scatter_call(op, node, _by_coordinates(node, 0))]


@lowers_primitive(ScatterElements)
def lower_scatter_elements(op: ScatterElements, node: Node, target: Target) -> list[Call]:
    return [_scatter_call(op, node, _along_axis(node, op.axis))]


def _gather_call(node: Node, addressing: indexing.Addressing) -> Call:
    inputs = tuple(map(Operand, node.inputs))
    return Call(node.name, indexing.GatherSlices(addressing), inputs, (Operand(node.output),))


def _scatter_call(op: Scatter, node: Node, addressing: indexing.Addressing) -> Call:
    data, indices, updates = node.inputs
    if updates.size == 0:
        return copy_call(node, data)
    if op.reduction is None:
        operation = indexing.ScatterSlices(addressing)
    elif op.reduction in _JOINS:
        function = Arithmetic[op.reduction.name]
        operation = indexing.ScatterSlices(addressing, element_type(data.dtype), function)
    else:
        raise GraphError(f"no kernel scatters with {op.reduction.name}")
    in_place = data.nbytes not in (indices.nbytes, updates.nbytes)
    inputs = tuple(map(Operand, node.inputs))
    return Call(node.name, operation, inputs, (Operand(node.output),), in_place=in_place)


def _by_coordinates(node: Node, batch_dims: int) -> indexing.Addressing:
    data, indices = node.inputs[:2]
    _require_data(data)
    batches, slices = math.prod(data.shape[:batch_dims]), math.prod(indices.shape[:-1])
    end = batch_dims + indices.shape[-1]
    loops = [indexing.Axis(batches, data.nbytes // batches), indexing.Axis(slices // batches, 0)]
    slice_bytes = data.nbytes // math.prod(data.shape[:end])
    return _addressing(loops, _axes(data)[batch_dims:end], slice_bytes, indices)


def _along_axis(node: Node, axis: int) -> indexing.Addressing:
    data, indices = node.inputs[:2]
    _require_data(data)
    axes = _axes(data)
    loops = [
        indexing.Axis(length, 0 if at == axis else axes[at].step)
        for at, length in enumerate(indices.shape)
    ]
    return _addressing(loops, [axes[axis]], data.dtype.itemsize, indices)


def _axes(data: Tensor) -> list[indexing.Axis]:
    return list(map(indexing.Axis, data.shape, View.dense(data).steps))


def _addressing(
    loops: Sequence[indexing.Axis], indexed: Sequence[indexing.Axis], size: int, indices: Tensor
) -> indexing.Addressing:
    turning = tuple(loop for loop in reversed(loops) if loop.length > 1)
    if max(len(turning), len(indexed)) > Format.MAX_RANK:
        raise GraphError(f"it indexes more than {Format.MAX_RANK} axes")
    slices = math.prod(loop.length for loop in loops)
    index_type = element_type(indices.dtype)
    return indexing.Addressing(turning, tuple(indexed), slices, size, len(indexed), index_type)


def _require_data(data: Tensor) -> None:
    if data.size == 0:
        raise GraphError("it indexes an empty tensor")
