"""Transposes, slices, broadcasts, padding and concatenation."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...graph import Builder, Node, Shape, Tensor
from ...graph.ops.indexing import Gather
from ...graph.ops.movement import Broadcast, Concat, Pad, PadMode, Slice, Transpose
from ...platforms.targets import Target
from ...runtime.schema.container import Format, Split
from ...runtime.schema.operations import walks
from .call import Call
from .primitive import in_rows, lower_parts, lowers_primitive, row_axes
from .resize import pick_pixels
from .walk import View, Walk

_WIDEST_CONCAT = Format.MAX_OPERANDS - 1


def copy_by_rows(node: Node) -> Call:
    """The same bytes as another tensor, which may lie in the same place."""
    return replace(_copy_call(node, View.dense(node.inputs[0])), in_place=True)


@lowers_primitive(Transpose)
def lower_transpose(op: Transpose, node: Node, target: Target) -> list[Call]:
    source, output = View.dense(node.inputs[0]), View.dense(node.output)
    if len(op.permutation) - 1 not in op.permutation[: row_axes(node.output)]:
        steps = tuple(source.steps[axis] for axis in op.permutation)
        return [_copy_call(node, View(source.tensor, steps))]
    # Each output row would touch all of the input, as from NHWC to NCHW: follow the input's rows.
    steps = tuple(output.steps[axis] for axis in np.argsort(op.permutation))
    views = (source, View(output.tensor, steps))
    walk = Walk.over(source.tensor.shape, row_axes(source.tensor), views).in_runs()
    return [walk.call(node.name, walks.Copy(_record(walk)))]


@lowers_primitive(Slice)
def lower_slice(op: Slice, node: Node, target: Target) -> list[Call]:
    source = View.dense(node.inputs[0])
    axes = list(zip(op.ranges, source.steps, strict=True))
    steps = tuple(kept.step * step if len(kept) > 1 else 0 for kept, step in axes)
    offset = sum(kept.start * step for kept, step in axes)
    return [_copy_call(node, View(source.tensor, steps, offset))]


@lowers_primitive(Broadcast)
def lower_broadcast(op: Broadcast, node: Node, target: Target) -> list[Call]:
    return [_copy_call(node, View.broadcast(node.inputs[0], op.shape))]


@lowers_primitive(Concat)
def lower_concat(op: Concat, node: Node, target: Target) -> list[Call]:
    inputs = [tensor for tensor in node.inputs if tensor.size]
    if len(inputs) > _WIDEST_CONCAT:
        builder = Builder()
        starts = range(0, len(inputs), _WIDEST_CONCAT)
        parts = [builder.add(op, *inputs[start : start + _WIDEST_CONCAT]) for start in starts]
        builder.write(op, *parts, output=node.output)
        return lower_parts(builder, node, target)
    shape = node.output.shape
    blocks = math.prod(shape[: op.axis])
    rows = math.prod(shape[: min(op.axis, row_axes(node.output))])
    operation = walks.Concat(blocks // rows, tuple(tensor.nbytes // blocks for tensor in inputs))
    operands = tuple(in_rows(tensor, rows) for tensor in inputs)
    return [
        Call(node.name, operation, operands, (in_rows(node.output, rows),), rows, split=Split.ROWS)
    ]


@lowers_primitive(Pad)
def lower_pad(op: Pad, node: Node, target: Target) -> list[Call]:
    source = node.inputs[0]
    padded = [axis for axis, margins in enumerate(op.margins) if any(margins)]
    if not padded:
        return [copy_by_rows(node)]
    if op.mode is PadMode.CONSTANT:
        walk = _pad_walk(op, node, row_axes(node.output))
        if walk.rows > 1 and walk.reach(0) is None:
            walk = _pad_walk(op, node, 0)
        fill = op.stored_value(node.output).tobytes() * (8 // source.dtype.itemsize)
        return [walk.call(node.name, walks.Pad(_record(walk), tuple(fill)))]
    if len(source.shape) == 4 and set(padded) <= {1, 2}:
        return [pick_pixels(node, *(op.sources(axis, source.shape[axis]) for axis in (1, 2)))]
    builder = Builder()
    for axis in padded:
        indices = Tensor.constant("indices", op.sources(axis, source.shape[axis]).astype(np.int32))
        if axis == padded[-1]:
            builder.write(Gather(axis), source, indices, output=node.output)
        else:
            source = builder.add(Gather(axis), source, indices)
    return lower_parts(builder, node, target)


def _pad_walk(op: Pad, node: Node, rows: int) -> Walk:
    """Over the output's rows, and within each over the input."""
    source, output = View.dense(node.inputs[0]), View.dense(node.output)

    def margin_bytes(view: View, axes: range) -> int:
        return sum(op.margins[axis][0] * view.steps[axis] for axis in axes)

    views = (
        replace(source, offset=-margin_bytes(source, range(rows))),
        replace(output, offset=margin_bytes(output, range(rows, len(op.margins)))),
    )
    shape: Shape = output.tensor.shape[:rows] + source.tensor.shape[rows:]
    return Walk.over(shape, rows, views).in_runs()


def _copy_call(node: Node, source: View) -> Call:
    output = node.output
    walk = Walk.over(output.shape, row_axes(output), (source, View.dense(output))).in_runs()
    return walk.call(node.name, walks.Copy(_record(walk)))


def _record(walk: Walk) -> walks.CopyWalk:
    return walks.CopyWalk(walk.loops(), walk.strides(), walk.run_bytes)
