"""Operators along an axis: softmax, norms, reductions, ranking and running sums."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Builder, GraphError, Node, Tensor
from ...graph.ops.movement import Transpose
from ...graph.ops.normalization import Norm, Softmax
from ...graph.ops.reduction import ArgReduce, CumSum, Reduce, ReduceFunction, TopK
from ...graph.ops.softmax_arithmetic import Softmax16
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import lines
from ...runtime.schema.record import Operation
from .call import Call, Operand, Weights
from .primitive import (
    element_cycles,
    element_type,
    in_rows,
    lower_parts,
    lowers_primitive,
    output_range,
    require_float32,
    row_axes,
    scale,
    table,
)

_CANDIDATE_BYTES = 16


@dataclass(frozen=True)
class _Along:
    """A node whose lines run along the axes from `first` up to `end` of `source`."""

    node: Node
    source: Tensor
    first: int
    end: int

    @classmethod
    def axis(cls, node: Node, axis: int) -> _Along:
        return cls(node, node.inputs[0], axis, axis + 1)

    @property
    def rows(self) -> int:
        return math.prod(self.source.shape[: min(self.first, row_axes(self.source))])

    @property
    def lines(self) -> lines.Lines:
        shape = self.source.shape
        return lines.Lines(
            math.prod(shape[: self.first]) // self.rows,
            math.prod(shape[self.first : self.end]),
            math.prod(shape[self.end :]),
            element_type(self.source.dtype),
            element_type(self.node.outputs[-1].dtype),
        )

    def call(
        self, operation: Operation, target: Target, cost: float, weights: Weights | None = None
    ) -> Call:
        node = self.node
        return Call(
            node.name,
            operation,
            (in_rows(self.source, self.rows), *map(Operand, node.inputs[1:])),
            tuple(in_rows(tensor, self.rows) for tensor in node.outputs),
            self.rows,
            split=Split.ROWS,
            weights=weights,
            cycles=element_cycles(node, target, cost),
        )


@lowers_primitive(Softmax)
def lower_softmax(op: Softmax, node: Node, target: Target) -> list[Call]:
    along = _Along.axis(node, op.axis)
    operation: Operation
    weights = None
    if node.output.quantization is None:
        require_float32(along.source)
        operation = lines.SoftmaxF32(along.lines, op.beta, op.log)
    elif isinstance(arithmetic := op.arithmetic(node), Softmax16):
        operation = lines.SoftmaxI16(along.lines, scale(arithmetic.rescale))
        weights = table(
            np.concatenate([arithmetic.powers, arithmetic.reciprocals]).astype(np.int16)
        )
    else:
        record = lines.ByteSoftmax(
            along.lines, *arithmetic.output_factor, output_range(node.output)
        )
        operation = lines.LogSoftmaxI8(record) if op.log else lines.SoftmaxI8(record)
        tables = [arithmetic.powers, arithmetic.exponents] if op.log else [arithmetic.powers]
        weights = table(np.concatenate(tables).astype(np.int32))
    return [replace(along.call(operation, target, 30, weights), in_place=True)]


@lowers_primitive(Norm)
def lower_norm(op: Norm, node: Node, target: Target) -> list[Call]:
    source = node.inputs[0]
    along = _Along(node, source, op.axis, len(source.shape))
    operation: Operation
    if source.quantization is None:
        require_float32(*node.inputs)
        operation = lines.NormF32(along.lines, op.epsilon, lines.NormKind[op.kind.name])
    else:
        operation = lines.L2NormI8(along.lines, source.grid.zero_point, node.output.grid.zero_point)
    in_place = all(other.is_constant or other.size < source.size for other in node.inputs[1:])
    return [replace(along.call(operation, target, 12), in_place=in_place)]


@lowers_primitive(Reduce)
def lower_reduce(op: Reduce, node: Node, target: Target) -> list[Call]:
    source = node.inputs[0]
    shape = source.shape
    axes = sorted(axis for axis in op.axes if shape[axis] > 1)
    first, end = (axes[0], axes[-1] + 1) if axes else (len(shape), len(shape))
    builder = Builder()
    if math.prod(shape[first:end]) != op.count(shape):
        # Kept axes lie between the reduced ones, which therefore move to the end.
        kept = [axis for axis in range(len(shape)) if axis not in axes]
        source = builder.add(Transpose((*kept, *axes)), source)
        first, end = len(kept), len(shape)
    along = _Along(node, source, first, end)
    call = along.call(_reduction(op, node, along.lines), target, 8)
    return [*lower_parts(builder, node, target), call]


def _reduction(op: Reduce, node: Node, record: lines.Lines) -> Operation:
    source = node.inputs[0]
    function = lines.Reduction[op.function.name]
    if source.quantization is not None:
        grids = (output_range(node.output), source.grid.zero_point)
        return lines.ReduceQuantized(record, scale(op.rescale(node)), *grids, function)
    if source.dtype.kind != "f":
        return lines.ReduceInteger(record, function)
    if op.function in (ReduceFunction.ANY, ReduceFunction.ALL):
        raise GraphError(f"{op.function.name} needs bool or integers")
    return lines.ReduceF32(record, function)


@lowers_primitive(ArgReduce)
def lower_arg_reduce(op: ArgReduce, node: Node, target: Target) -> list[Call]:
    along = _Along.axis(node, op.axis)
    return [along.call(lines.ArgReduce(along.lines, op.largest, op.last), target, 12)]


@lowers_primitive(TopK)
def lower_top_k(op: TopK, node: Node, target: Target) -> list[Call]:
    along = _Along.axis(node, op.axis)
    call = along.call(lines.TopK(along.lines, op.count, op.largest), target, 20)
    whole = tuple(replace(operand, reach=None) for operand in call.outputs)
    return [replace(call, outputs=whole, scratch_bytes=op.count * _CANDIDATE_BYTES)]


@lowers_primitive(CumSum)
def lower_cum_sum(op: CumSum, node: Node, target: Target) -> list[Call]:
    along = _Along.axis(node, op.axis)
    call = along.call(lines.CumSum(along.lines, op.exclusive, op.reverse), target, 12)
    return [replace(call, in_place=True)]
