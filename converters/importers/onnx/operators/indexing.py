"""Gathers and scatters. Constant indices that describe a slice become one."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .....graph import Array, GraphError, Shape, Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.indexing import Gather, GatherElements, GatherND, ScatterElements, ScatterND
from .....graph.ops.primitive import with_axis
from ..emitter import Emitter
from ..source_node import SourceNode, resolve_axis
from .table import operator

_REDUCTIONS = {"none": None, "add": B.ADD, "mul": B.MUL, "max": B.MAX, "min": B.MIN}
_LIMITS = "no reduction by the mean"


@operator("Gather", sees_grids=True)
def gather(node: SourceNode, emit: Emitter) -> Tensor:
    return gather_along(emit, node.data, node.axis(0), node.input(1))


def gather_along(emit: Emitter, data: Tensor, axis: int, indices: Tensor) -> Tensor:
    if indices.data is None or indices.size == 0:
        return emit.add(Gather(axis), data, indices)
    length = data.shape[axis]
    flat = indices.data.ravel()
    if flat.min() < -length or flat.max() >= length:
        raise GraphError(f"an index is outside an axis of {length}")
    flat = flat % length
    step = int(flat[1] - flat[0]) if flat.size > 1 else 1
    if step == 0 or np.any(np.diff(flat) != step):
        return emit.add(Gather(axis), data, emit.constant(indices.data % length, np.int32))
    kept = emit.slice_along(data, axis, range(int(flat[0]), int(flat[-1]) + step, step))
    return emit.reshape(kept, with_axis(data.shape, axis, *indices.shape))


@operator("GatherElements", sees_grids=True)
def gather_elements(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.add(GatherElements(node.axis(0)), *node.tensors)


@operator("GatherND", sees_grids=True)
def gather_slices(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.add(GatherND(node.integer("batch_dims", 0)), *node.tensors)


@operator("Scatter", "ScatterElements", limits=_LIMITS)
def scatter_elements(node: SourceNode, emit: Emitter) -> Tensor:
    reduction = node.choice("reduction", "none", _REDUCTIONS)
    op = ScatterElements(node.axis(0), reduction=reduction)
    return emit.add(op, *node.tensors) if node.input(2).size else node.data


@operator("ScatterND", limits=_LIMITS)
def scatter_slices(node: SourceNode, emit: Emitter) -> Tensor:
    data, indices, updates = node.tensors
    op = ScatterND(reduction=node.choice("reduction", "none", _REDUCTIONS))
    op.output_shapes(node.tensors)
    if updates.size == 0:
        return data
    # PyTorch writes an assignment to a slice as the coordinates of each of its elements.
    if (
        op.reduction is None
        and indices.data is not None
        and (box := _box(indices.data, data.shape))
    ):
        return _assigned(emit, data, box, emit.reshape(updates, map(len, box)))
    return emit.add(op, data, indices, updates)


def _box(indices: Array, shape: Shape) -> list[range] | None:
    """The ranges whose every point the indices list in order, if there are such."""
    if indices.size == 0:
        return None
    points = indices.reshape(-1, indices.shape[-1])
    first, last = points[0], points[-1]
    sizes = (last - first + 1).tolist()
    inside = first.min() >= 0 and np.all(last < shape[: len(last)])
    if not inside or min(sizes) < 1 or math.prod(sizes) != len(points):
        return None
    if not np.array_equal(np.indices(sizes).reshape(len(sizes), -1).T + first, points):
        return None
    addressed = map(range, first.tolist(), (last + 1).tolist())
    return [*addressed, *map(range, shape[len(sizes) :])]


def _assigned(emit: Emitter, data: Tensor, box: Sequence[range], updates: Tensor) -> Tensor:
    """Grow the updates by the data around them, an axis at a time."""
    result = updates
    for axis in reversed(range(len(box))):
        inner = [range(size) for size in data.shape[axis + 1 :]]
        sides = (range(box[axis].start), range(box[axis].stop, data.shape[axis]))
        before, after = (emit.slice(data, [*box[:axis], side, *inner]) for side in sides)
        result = emit.concat([before, result, after], axis)
    return result


@operator("TensorScatter")
def scatter_into_cache(node: SourceNode, emit: Emitter) -> Tensor:
    cache, update, axis = node.data, node.input(1), node.axis(-2)
    starts = node.optional(2) or emit.filled(cache.shape[:1], 0, np.dtype(np.int64))
    emit.reserve(update.shape[axis])
    steps = np.arange(update.shape[axis]).reshape(-1, *[1] * (node.rank - axis - 1))
    positions = emit.plus(emit.reshape(starts, (-1, *[1] * (node.rank - 1))), steps)
    if node.choice("mode", "linear", {"linear": False, "circular": True}):
        positions = emit.binary(B.FLOOR_MOD, positions, cache.shape[axis])
    return emit.add(ScatterElements(axis), cache, emit.broadcast(positions, update.shape), update)


@operator("Compress", limits="constant condition")
def compress(node: SourceNode, emit: Emitter) -> Tensor:
    chosen = emit.constant(np.flatnonzero(node.constant(1, "condition")))
    if "axis" in node.attributes:
        return gather_along(emit, node.data, node.axis(), chosen)
    return gather_along(emit, emit.reshape(node.data, (-1,)), 0, chosen)


@operator("OneHot", limits="constant depth")
def one_hot(node: SourceNode, emit: Emitter) -> Tensor:
    depth, axis = int(node.constant(1, "depth").item()), node.axis(-1, node.rank + 1)
    indices = emit.cast(node.data, np.int64)
    indices = emit.select(emit.binary(B.LESS, indices, 0), emit.plus(indices, depth), indices)
    off, on = (emit.take(node.input(2), 0, index) for index in range(2))
    return emit.select(is_at(emit, emit.insert_axis(indices, axis), axis, depth), on, off)


def is_at(emit: Emitter, indices: Tensor, axis: int, depth: int) -> Tensor:
    """Widen an axis of length 1 to `depth`, true at the index that it held."""
    emit.reserve(depth)
    places = np.arange(depth).reshape(-1, *[1] * (len(indices.shape) - axis - 1))
    return emit.binary(B.EQUAL, indices, places)


@operator("ReverseSequence")
def reverse_sequence(node: SourceNode, emit: Emitter) -> Tensor:
    time = resolve_axis(node.integer("time_axis", 0), node.rank)
    batch = resolve_axis(node.integer("batch_axis", 1), node.rank)
    lengths = emit.reshape(node.input(1), (-1, *[1] * (node.rank - batch - 1)))
    emit.reserve(node.data.shape[time])
    steps = np.arange(node.data.shape[time]).reshape(-1, *[1] * (node.rank - time - 1))
    mirrored = emit.minus(lengths, steps + 1)
    sources = emit.select(emit.binary(B.LESS, mirrored, 0), steps, mirrored)
    return emit.add(GatherElements(time), node.data, emit.broadcast(sources, node.data.shape))
