"""Operators that rearrange a tensor in a way that is known at convert time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .....graph import GraphError, Tensor
from .....graph.ops.movement import Pad, PadMode
from .....graph.ops.primitive import broadcast_shape
from ..emitter import Emitter
from ..source_node import SourceNode, Value, resolve_axis
from .table import expanded, operator

_PAD_MODES = {mode.name.lower(): mode for mode in PadMode}

expanded("CenterCropPad", limits="constant shape")


@operator("Identity", sees_grids=True)
def identity(node: SourceNode, emit: Emitter) -> list[Value]:
    return [node.values[0]]


@operator("Reshape", limits="constant shape", sees_grids=True)
def reshape(node: SourceNode, emit: Emitter) -> Tensor:
    sizes = node.constant(1, "shape").ravel().tolist()
    if not node.flag("allowzero"):
        sizes = [size or node.data.shape[axis] for axis, size in enumerate(sizes)]
    return emit.reshape(node.data, sizes)


@operator("Flatten", sees_grids=True)
def flatten(node: SourceNode, emit: Emitter) -> Tensor:
    shape, axis = node.data.shape, node.integer("axis", 1)
    return emit.reshape(node.data, (math.prod(shape[:axis]), math.prod(shape[axis:])))


@operator("Squeeze", limits="constant axes", sees_grids=True)
def squeeze(node: SourceNode, emit: Emitter) -> Tensor:
    shape = node.data.shape
    listed = node.listed("axes", 1) or [axis for axis, size in enumerate(shape) if size == 1]
    axes = {resolve_axis(axis, node.rank) for axis in listed}
    return emit.reshape(node.data, (size for axis, size in enumerate(shape) if axis not in axes))


@operator("Unsqueeze", limits="constant axes", sees_grids=True)
def unsqueeze(node: SourceNode, emit: Emitter) -> Tensor:
    listed = node.listed("axes", 1) or []
    shape = list(node.data.shape)
    for axis in sorted(resolve_axis(axis, node.rank + len(listed)) for axis in listed):
        shape.insert(axis, 1)
    return emit.reshape(node.data, shape)


@operator("Transpose", sees_grids=True)
def transpose(node: SourceNode, emit: Emitter) -> Tensor:
    order = node.integers("perm", range(node.rank)[::-1])
    return emit.transpose(node.data, (resolve_axis(axis, node.rank) for axis in order))


@operator("Concat", sees_grids=True)
def concat(node: SourceNode, emit: Emitter) -> Tensor:
    parts = node.tensors
    if len({part.quantization for part in parts}) > 1:
        parts = [emit.with_grid(part, None) for part in parts]
    return emit.concat(parts, node.axis(rank=max(len(part.shape) for part in parts)))


@operator("Slice", limits="constant bounds", sees_grids=True)
def strided_slice(node: SourceNode, emit: Emitter) -> Tensor:
    starts, ends = node.listed("starts", 1) or [], node.listed("ends", 2) or []
    axes = node.listed("axes", 3) or range(len(starts))
    steps = node.listed("steps", 4) or [1] * len(starts)
    ranges = [range(size) for size in node.data.shape]
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        whole = ranges[resolve_axis(axis, node.rank)]
        # Going backwards, ONNX moves a start that is before the axis onto it. Python does not.
        kept = whole[max(start, -len(whole)) : end : step]
        ranges[axis] = kept if len(kept) > 1 else range(kept.start, kept.start + len(kept))
    return emit.slice(node.data, ranges)


@operator("Split", limits="constant sizes", sees_grids=True)
def split(node: SourceNode, emit: Emitter) -> list[Tensor]:
    axis, count = node.axis(0), node.integer("num_outputs", len(node.wanted))
    length = node.data.shape[axis]
    sizes = node.listed("split", 1)
    if not sizes:
        size = -(-length // count)
        sizes = [max(min(size, length - index * size), 0) for index in range(count)]
    return split_into(emit, node.data, axis, sizes)


def split_into(emit: Emitter, tensor: Tensor, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    if sum(sizes) != tensor.shape[axis] or min(sizes, default=0) < 0:
        raise GraphError(f"the sizes {list(sizes)} do not make an axis of {tensor.shape[axis]}")
    return [
        emit.slice_along(tensor, axis, range(end - size, end))
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]


@operator("Expand", limits="constant shape", sees_grids=True)
def expand(node: SourceNode, emit: Emitter) -> Tensor:
    wanted = tuple(node.constant(1, "shape").ravel().tolist())
    return emit.broadcast(node.data, broadcast_shape(node.data.shape, wanted))


@operator("Tile", limits="constant repeats", sees_grids=True)
def tile(node: SourceNode, emit: Emitter) -> Tensor:
    pairs = list(zip(node.constant(1, "repeats").tolist(), node.data.shape, strict=True))
    spaced = emit.reshape(node.data, (length for _, size in pairs for length in (1, size)))
    repeated = emit.broadcast(spaced, tuple(length for pair in pairs for length in pair))
    return emit.reshape(repeated, map(math.prod, pairs))


@operator("Pad", limits="constant pads and value", sees_grids=True)
def pad(node: SourceNode, emit: Emitter) -> Tensor:
    data, mode = node.data, node.choice("mode", "constant", _PAD_MODES)
    amounts = node.listed("pads", 1) or []
    axes = node.listed("axes", 3) or range(node.rank)
    margins = [(0, 0)] * node.rank
    for axis, before, after in zip(axes, amounts[: len(axes)], amounts[len(axes) :], strict=True):
        margins[resolve_axis(axis, node.rank)] = (before, after)
    given = node.optional_constant(2, "constant_value")
    value = given.item() if given is not None and given.size else node.number("value", 0)
    if data.quantization:
        value = data.grid.dequantize(np.array(value, data.dtype)).item()
    added = tuple((max(before, 0), max(after, 0)) for before, after in margins)
    # A constant margin can be cropped from the far side. A mirrored one mirrors what is left.
    if mode is not PadMode.CONSTANT:
        data = _cropped(emit, data, margins)
    if any(map(any, added)):
        data = emit.add(Pad(added, mode, value), data)
    return _cropped(emit, data, margins) if mode is PadMode.CONSTANT else data


def _cropped(emit: Emitter, data: Tensor, margins: Sequence[tuple[int, int]]) -> Tensor:
    """Take off the negative margins."""
    pairs = zip(data.shape, margins, strict=True)
    return emit.slice(
        data, (range(max(-before, 0), size + min(after, 0)) for size, (before, after) in pairs)
    )


@operator("DepthToSpace", sees_grids=True)
def depth_to_space(node: SourceNode, emit: Emitter) -> Tensor:
    block = node.integer("blocksize")
    batch, channels, height, width = node.data.shape
    depth = channels // block**2
    pixels = emit.move_axis(node.data, 1, 3)
    if node.choice("mode", "DCR", {"DCR": False, "CRD": True}):
        pixels = emit.move_axis(emit.reshape(pixels, (-1, depth, block**2)), 1, 2)
    lines = emit.move_axis(
        emit.reshape(pixels, (batch * height, width, block, block * depth)), 2, 1
    )
    image = emit.reshape(lines, (batch, height * block, width * block, depth))
    return emit.move_axis(image, 3, 1)


@operator("SpaceToDepth", sees_grids=True)
def space_to_depth(node: SourceNode, emit: Emitter) -> Tensor:
    block = node.integer("blocksize")
    batch, depth, height, width = node.data.shape
    rows, columns = height // block, width // block
    image = emit.move_axis(node.data, 1, 3)
    pixels = emit.move_axis(
        emit.reshape(image, (batch * rows, block, columns, block * depth)), 1, 2
    )
    if node.choice("mode", "DCR", {"DCR": False, "CRD": True}):
        pixels = emit.move_axis(emit.reshape(pixels, (-1, block**2, depth)), 1, 2)
    return emit.move_axis(emit.reshape(pixels, (batch, rows, columns, depth * block**2)), 3, 1)


@operator("Trilu", limits="constant diagonal")
def triangle(node: SourceNode, emit: Emitter) -> Tensor:
    given = node.optional_constant(1, "diagonal")
    diagonal = 0 if given is None else given.item()
    emit.reserve(2, *node.data.shape[-2:])
    rows, columns = np.indices(node.data.shape[-2:])
    kept = columns - rows >= diagonal if node.flag("upper", True) else columns - rows <= diagonal
    return emit.select(emit.constant(kept), node.data, 0)
