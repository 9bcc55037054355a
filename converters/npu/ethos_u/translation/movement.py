"""Operators that only move elements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .....graph import Tensor
from .....graph.ops.movement import Broadcast, Concat, Pad, PadMode, Slice, Transpose
from .....graph.ops.primitive import INT8, INT16, with_axis
from .....graph.ops.reshape import Reshape
from .draft import Draft, filled, integers, require, translates

# TFLite Micro's limits.
_MOST_JOINED = 10
_MOST_STRIDED_AXES = 4


@translates(Reshape)
def _reshape(draft: Draft, op: Reshape) -> Tensor:
    require(draft.source.quantization == draft.output.quantization, "it relabels a grid")
    return draft.add("RESHAPE", draft.source, integers(op.shape), new_shape=op.shape)


@translates(Transpose)
def _transpose(draft: Draft, op: Transpose) -> Tensor:
    require(draft.source.dtype in (INT8, INT16), "it is neither int8 nor int16")
    return transposed(draft, draft.source, op.permutation)


def transposed(draft: Draft, tensor: Tensor, order: Sequence[int]) -> Tensor:
    result = replace(tensor, shape=tuple(tensor.shape[axis] for axis in order), data=None)
    return draft.write("TRANSPOSE", tensor, integers(order), output=result)


@translates(Slice)
def _slice(draft: Draft, op: Slice) -> Tensor:
    forward = [sorted(kept) for kept in op.ranges]
    starts = integers([kept[0] for kept in forward])
    steps = [abs(kept.step) if len(kept) > 1 else 1 for kept in op.ranges]
    result = draft.source
    if max(steps, default=1) > 1:
        require(len(steps) <= _MOST_STRIDED_AXES, "it has steps and more than 4 axes")
        stops = integers([kept[-1] + 1 for kept in forward])
        result = draft.add("STRIDED_SLICE", result, starts, stops, integers(steps))
    elif result.shape != draft.output.shape:
        result = draft.add("SLICE", result, starts, integers(draft.output.shape))
    for axis, kept in enumerate(op.ranges):
        if kept[0] > kept[-1]:
            result = draft.add("REVERSE_V2", result, integers([axis]))
    return result


@translates(Concat)
def _concat(draft: Draft, op: Concat) -> Tensor:
    parts = list(draft.node.inputs)
    while len(parts) > 1:
        joined = parts[:_MOST_JOINED]
        shape = with_axis(draft.output.shape, op.axis, sum(part.shape[op.axis] for part in joined))
        parts[:_MOST_JOINED] = [draft.add("CONCATENATION", *joined, shape=shape, axis=op.axis)]
    return parts[0]


@translates(Broadcast)
def _broadcast(draft: Draft, op: Broadcast) -> Tensor:
    """The larger of each element and the lowest value: TFLite Micro has no TILE."""
    source = draft.source
    require(source.quantization, "it is not quantized")
    own = (1,) * (len(op.shape) - len(source.shape)) + source.shape
    rest = tuple(whole // part for whole, part in zip(op.shape, own, strict=True))
    return draft.add("MAXIMUM", source, filled(source, np.iinfo(source.dtype).min, rest))


@translates(Pad)
def _pad(draft: Draft, op: Pad) -> Tensor:
    source = draft.source
    require(source.quantization, "it is not quantized")
    if op.mode is PadMode.CONSTANT:
        return padded(draft, source, op.margins, int(op.stored_value(draft.output)))
    widest = max(map(max, op.margins))
    mode = PadMode.SYMMETRIC if op.mode is PadMode.EDGE and widest == 1 else op.mode
    require(mode in (PadMode.REFLECT, PadMode.SYMMETRIC), f"TFLite has no {mode.name.lower()} pad")
    require(source.dtype == INT8, "TFLite Micro mirrors only int8")
    rooms = (length - (mode is PadMode.REFLECT) for length in source.shape)
    fits = all(max(pair) <= room for pair, room in zip(op.margins, rooms, strict=True))
    require(fits, "TFLite mirrors a tensor only once")
    return draft.add("MIRROR_PAD", source, integers(op.margins), mode=mode.name)


def padded(draft: Draft, tensor: Tensor, margins: Sequence[tuple[int, int]], fill: int) -> Tensor:
    (shape,) = Pad(tuple(margins)).output_shapes([tensor])
    result = replace(tensor, shape=shape, data=None)
    if fill == tensor.grid.zero_point:
        return draft.write("PAD", tensor, integers(margins), output=result)
    return draft.write("PADV2", tensor, integers(margins), filled(tensor, fill), output=result)
