"""Pooling over any number of spatial axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .....graph import Array, GraphError, Shape, Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.indexing import Gather, GatherElements, ScatterElements
from .....graph.ops.movement import Pad
from .....graph.ops.pooling import AveragePool, GlobalMean, MaxPool, Pool
from .....graph.ops.reduction import ArgReduce, ReduceFunction as R
from .....graph.ops.unary import UnaryFunction as U
from .....graph.ops.window import Slide, Window
from ..emitter import Emitter
from ..source_node import SourceNode
from .table import operator
from .windows import from_nhwc, per_axis, read_slides, to_nhwc


@operator("MaxPool", sees_grids=True)
def max_pool(node: SourceNode, emit: Emitter) -> list[Tensor]:
    slides, data = _fitted(node, _stated_slides(node)), node.data
    column_major = node.flag("storage_order")
    is_plain_integer = data.quantization is None and data.dtype.kind != "f"
    pooled = _pool(emit, MaxPool, emit.cast(data, np.float32) if is_plain_integer else data, slides)
    result = emit.cast(pooled, data.dtype)
    return [result, _max_indices(emit, data, slides, column_major)] if node.wants(1) else [result]


@operator("AveragePool", limits="not count_include_pad, ceil_mode and dilations all at once")
def average_pool(node: SourceNode, emit: Emitter) -> Tensor:
    stated = _stated_slides(node)
    data, slides = node.data, _fitted(node, stated)
    if node.flag("count_include_pad"):
        # The stated padding counts as zeros. What ceil_mode adds beyond it never counts.
        pairs = zip(stated, slides, strict=True)
        margins = [(slide.before, min(own.after, slide.after)) for own, slide in pairs]
        data, slides = _zero_padded(emit, data, slides, margins)
        # Here ONNX's tests and ONNX Runtime disagree, so either answer would be wrong for someone.
        if any(slide.after and slide.dilation > 1 for slide in slides):
            raise GraphError("count_include_pad with both ceil_mode and dilations is not supported")
    return _pool(emit, AveragePool, data, slides)


@operator("LpPool")
def lp_pool(node: SourceNode, emit: Emitter) -> Tensor:
    order, slides = node.integer("p", 2), _fitted(node, _stated_slides(node))
    powers = emit.binary(B.POW, emit.unary(U.ABS, node.data), order)
    margins = [(slide.before, slide.after) for slide in slides]
    means = _pool(emit, AveragePool, *_zero_padded(emit, powers, slides, margins))
    sums = emit.times(means, math.prod(slide.size for slide in slides))
    return emit.binary(B.POW, sums, 1 / order)


@operator("GlobalAveragePool")
def global_average_pool(node: SourceNode, emit: Emitter) -> Tensor:
    if node.rank not in (3, 4):
        return emit.reduce(R.MEAN, node.data, range(2, node.rank))
    return from_nhwc(emit, emit.add(GlobalMean(), to_nhwc(emit, node.data)), node.rank)


@operator("GlobalMaxPool")
def global_max_pool(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.reduce(R.MAX, node.data, range(2, node.rank))


@operator("GlobalLpPool")
def global_lp_pool(node: SourceNode, emit: Emitter) -> Tensor:
    order = node.integer("p", 2)
    powers = emit.binary(B.POW, emit.unary(U.ABS, node.data), order)
    return emit.binary(B.POW, emit.reduce(R.SUM, powers, range(2, node.rank)), 1 / order)


@operator("MaxUnpool", limits="constant output_shape")
def max_unpool(node: SourceNode, emit: Emitter) -> Tensor:
    data, pads = node.data, per_axis(node, "pads", 0, copies=2)
    axes = zip(
        data.shape[2:], per_axis(node, "strides", 1), node.integers("kernel_shape"), strict=True
    )
    lengths = [
        (length - 1) * stride + size - sum(pads[axis :: node.rank - 2])
        for axis, (length, stride, size) in enumerate(axes)
    ]
    shape = tuple(node.listed("output_shape", 2) or (*data.shape[:2], *lengths))
    zeros = emit.broadcast(emit.constant(0, data.dtype), (math.prod(shape),))
    indices, values = (emit.reshape(tensor, (-1,)) for tensor in (node.input(1), data))
    return emit.reshape(emit.add(ScatterElements(0), zeros, indices, values), shape)


def _stated_slides(node: SourceNode) -> list[Slide]:
    return read_slides(node, node.integers("kernel_shape"))


def _fitted(node: SourceNode, slides: Sequence[Slide]) -> list[Slide]:
    """End each axis's padding with its last window."""
    ceil_mode, fitted = node.flag("ceil_mode"), []
    for length, slide in zip(node.data.shape[2:], slides, strict=True):
        room = length + slide.before + slide.after - slide.reach
        last = -(-room // slide.stride) if ceil_mode else slide.output_length(length) - 1
        # A window that would start in the padding is dropped.
        if ceil_mode and last * slide.stride >= length + slide.before:
            last -= 1
        after = last * slide.stride + slide.reach - length - slide.before
        fitted.append(replace(slide, after=max(after, 0)))
    return fitted


def _zero_padded(
    emit: Emitter, data: Tensor, slides: Sequence[Slide], margins: Sequence[tuple[int, int]]
) -> tuple[Tensor, list[Slide]]:
    """Move `margins` out of the windows' padding and into the data."""
    if any(map(any, margins)):
        data = emit.add(Pad(((0, 0), (0, 0), *margins)), data)
    return data, [
        replace(slide, before=slide.before - before, after=slide.after - after)
        for slide, (before, after) in zip(slides, margins, strict=True)
    ]


def _pool(emit: Emitter, kind: type[Pool], data: Tensor, slides: Sequence[Slide]) -> Tensor:
    if len(slides) <= 2:
        pooled = emit.add(kind(Window(*slides)), to_nhwc(emit, data))
        return from_nhwc(emit, pooled, len(data.shape))
    # A box's maximum or mean can be taken an axis at a time.
    for axis, slide in enumerate(slides, 2):
        outer, length, inner = data.shape[:axis], data.shape[axis], data.shape[axis + 1 :]
        image = emit.reshape(data, (1, math.prod(outer), length, math.prod(inner)))
        pooled = emit.add(kind(Window(columns=slide)), image)
        data = emit.reshape(pooled, (*outer, pooled.shape[2], *inner))
    return data


def _max_indices(
    emit: Emitter, data: Tensor, slides: Sequence[Slide], column_major: bool
) -> Tensor:
    lengths = data.shape[2:]
    area, planes = math.prod(lengths), math.prod(data.shape[:2])
    table = _window_positions(emit, lengths, slides)
    shape, positions = table.shape[:-1], table.reshape(-1, table.shape[-1])
    flat = emit.reshape(emit.with_grid(data, None), (planes, area))
    windows = emit.add(Gather(1), flat, emit.constant(positions, np.int32))
    winners = emit.transpose(emit.add(ArgReduce(2), windows), (1, 0))
    if column_major:
        positions = np.ravel_multi_index(np.unravel_index(positions, lengths), lengths, order="F")
    found = emit.add(GatherElements(1), emit.constant(positions, np.int64), winners)
    emit.reserve(planes)
    offsets = np.arange(planes)[:, None] * area
    return emit.reshape(emit.plus(emit.transpose(found, (1, 0)), offsets), data.shape[:2] + shape)


def _window_positions(emit: Emitter, lengths: Shape, slides: Sequence[Slide]) -> Array:
    """[*output, taps]: the flat position of each tap. One in the padding repeats its neighbour."""
    counts = tuple(map(Slide.output_length, slides, lengths))
    emit.reserve(*counts, *(slide.size for slide in slides))
    positions = np.zeros((1,) * 2 * len(slides), np.int64)
    for axis, (length, slide) in enumerate(zip(lengths, slides, strict=True)):
        starts = np.arange(counts[axis])[:, None] * slide.stride - slide.before
        first, last = -(starts // slide.dilation), (length - 1 - starts) // slide.dilation
        places = starts + np.clip(np.arange(slide.size), first, last) * slide.dilation
        shape = [1] * positions.ndim
        shape[axis], shape[len(slides) + axis] = places.shape
        positions = positions * length + places.reshape(shape)
    return positions.reshape(*counts, -1)
