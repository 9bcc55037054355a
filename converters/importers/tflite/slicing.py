"""Cutting, joining and padding."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from ....graph import GraphError, Shape, Tensor
from ....graph.ops.binary import BinaryFunction, Select
from ....graph.ops.clamp import NO_CLAMP
from ....graph.ops.indexing import Gather
from ....graph.ops.movement import Concat, Pad, PadMode, Slice
from ....graph.ops.primitive import BOOL, with_axis
from ....graph.ops.reshape import Reshape
from ....graph.ops.unary import Clip
from .call import Call, UnsupportedError, resolve_axis
from .elementwise import on_output_grid
from .rules import rule


@rule("CONCATENATION", moves=True)
def _concatenation(call: Call) -> Tensor:
    parts = [tensor for tensor in call.inputs if tensor.size] or call.inputs
    parts = [on_output_grid(call, tensor) for tensor in parts]
    if not parts[0].shape:
        parts = [call.reshape(part, 1) for part in parts]
    op = Concat(resolve_axis(call.option("axis"), len(parts[0].shape)))
    if call.clamp == NO_CLAMP:
        return call.result(op, *parts)
    return call.result(Clip(call.clamp), call.add(op, *parts))


@rule("PACK", moves=True)
def _pack(call: Call) -> Tensor:
    axis = resolve_axis(call.option("axis"), len(call[0].shape) + 1)
    parts = [on_output_grid(call, tensor) for tensor in call.inputs]
    raised = [call.reshape(part, *part.shape[:axis], 1, *part.shape[axis:]) for part in parts]
    return call.result(Concat(axis), *raised)


@rule("UNPACK")
def _unpack(call: Call) -> Sequence[Tensor]:
    source = call[0]
    axis = resolve_axis(call.option("axis"), len(source.shape))
    if source.shape[axis] != len(call.operator.outputs):
        raise GraphError(f"an axis of {source.shape[axis]} needs as many outputs")
    op = Reshape(with_axis(source.shape, axis))
    return [
        call.result(op, call.slice(source, axis, range(index, index + 1)), index=index)
        for index in range(source.shape[axis])
    ]


@rule("SPLIT", note="constant axis")
def _split(call: Call) -> Sequence[Tensor]:
    axis = resolve_axis(call.integer(0, "an axis"), len(call[1].shape))
    count = len(call.operator.outputs)
    return _pieces(call, call[1], axis, [call[1].shape[axis] // count] * count)


@rule("SPLIT_V", note="constant sizes and axis")
def _split_v(call: Call) -> Sequence[Tensor]:
    axis = resolve_axis(call.integer(2, "an axis"), len(call[0].shape))
    sizes = call.integers(1, "sizes")
    rest = call[0].shape[axis] - sum(size for size in sizes if size != -1)
    return _pieces(call, call[0], axis, [rest if size == -1 else size for size in sizes])


def _pieces(call: Call, source: Tensor, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    if sum(sizes) != source.shape[axis] or min(sizes) < 0:
        raise GraphError(f"an axis of {source.shape[axis]} does not split into {sizes}")
    return [
        _sliced(call, source, Slice.along(source.shape, axis, range(start, stop)), index)
        for index, (start, stop) in enumerate(pairwise(accumulate(sizes, initial=0)))
    ]


def _sliced(call: Call, source: Tensor, op: Slice, index: int = 0) -> Tensor:
    is_whole = op.ranges == tuple(map(range, source.shape))
    return call.result(Reshape(source.shape) if is_whole else op, source, index=index)


@rule("SLICE", moves=True, note="constant size")
def _slice(call: Call) -> Tensor:
    source, sizes = call[0], call.integers(2, "a size")
    if not call[1].is_constant:
        return _slice_at_run_time(call, source, sizes)
    spans = zip(call.integers(1, "a start"), sizes, source.shape, strict=True)
    ranges = [range(start, length if size == -1 else start + size) for start, size, length in spans]
    return _sliced(call, source, Slice(tuple(ranges)))


def _slice_at_run_time(call: Call, source: Tensor, sizes: Shape) -> Tensor:
    if -1 in sizes:
        raise UnsupportedError("from a start computed at run time to the end")
    for axis, size in enumerate(sizes):
        if size != source.shape[axis]:
            start = call.slice(call[1], 0, range(axis, axis + 1))
            indices = call.binary(BinaryFunction.ADD, start, range(size))
            source = call.add(Gather(axis), source, indices)
    return source


@rule("STRIDED_SLICE", moves=True, note="constant bounds and strides")
def _strided_slice(call: Call) -> Tensor:
    source = call[0]
    lengths = list(source.shape)
    bounds = list(zip(*(call.integers(index, "bounds") for index in (1, 2, 3)), strict=True))

    def has(mask: str, position: int) -> bool:
        return bool(call.option(f"{mask}_mask") >> position & 1)

    ranges: list[range] = []
    shape: list[int] = []
    for position, (begin, end, stride) in enumerate(bounds):
        if has("ellipsis", position):
            later = sum(not has("new_axis", after) for after in range(position + 1, len(bounds)))
            skipped = lengths[len(ranges) : len(lengths) - later]
            ranges += map(range, skipped)
            shape += skipped
        elif has("new_axis", position):
            shape.append(1)
        elif has("shrink_axis", position):
            index = range(lengths[len(ranges)])[0 if has("begin", position) else begin]
            ranges.append(range(index, index + 1))
        else:
            whole = range(lengths[len(ranges)])
            start = None if has("begin", position) else begin
            if call.option("offset"):
                end += whole[start::stride].start
            ranges.append(whole[start : None if has("end", position) else end : stride])
            shape.append(len(ranges[-1]))
    shape += lengths[len(ranges) :]
    ranges += map(range, lengths[len(ranges) :])
    if shape == [len(kept) for kept in ranges]:
        return _sliced(call, source, Slice(tuple(ranges)))
    return call.result(Reshape(tuple(shape)), call.add(Slice(tuple(ranges)), source))


@rule("REVERSE_V2", moves=True, note="constant axes")
def _reverse(call: Call) -> Tensor:
    shape = call[0].shape
    axes = {resolve_axis(axis, len(shape)) for axis in call.integers(1, "axes")}
    ranges = [range(length)[:: -1 if axis in axes else 1] for axis, length in enumerate(shape)]
    return _sliced(call, call[0], Slice(tuple(ranges)))


@rule("PAD", "PADV2", note="constant margins")
def _pad(call: Call) -> Tensor:
    source, margins, fill = call[0], call.pairs(1, "margins"), call.optional(2)
    if fill is None:
        return call.result(Pad(margins), source)
    if fill.is_constant:
        return call.result(Pad(margins, value=call.real(fill).value.item()), source)
    call.reserve(*source.shape)
    inside = call.add(Pad(margins), call.literal(np.ones(source.shape), BOOL))
    return call.result(Select(), inside, call.add(Pad(margins), source), call.reshape(fill))


@rule("MIRROR_PAD", moves=True, note="constant margins")
def _mirror_pad(call: Call) -> Tensor:
    return call.result(Pad(call.pairs(1, "margins"), PadMode[call.option("mode")]), call[0])
