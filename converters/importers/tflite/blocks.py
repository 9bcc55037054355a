"""Operators that move blocks of pixels to and from the channels or the batch."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TypeVar

from ....graph import GraphError, Shape, Tensor
from ....graph.ops.convolution import Filter
from ....graph.ops.movement import Pad, Transpose
from ....graph.ops.reshape import Reshape
from ....graph.ops.window import Slide, Window, require_nhwc
from .call import Call, Spread
from .rules import rule

_Item = TypeVar("_Item")
_Margins = tuple[tuple[int, int], ...]


@rule("SPACE_TO_DEPTH")
def _space_to_depth(call: Call) -> Tensor:
    batch, height, width, channels = require_nhwc(call[0].shape)
    size = call.option("block_size")
    blocks = call.reshape(call[0], batch * (height // size), size, width // size, size * channels)
    shape = (batch, height // size, width // size, size * size * channels)
    return call.result(Reshape(shape), call.add(Transpose((0, 2, 1, 3)), blocks))


@rule("DEPTH_TO_SPACE")
def _depth_to_space(call: Call) -> Tensor:
    batch, height, width, channels = require_nhwc(call[0].shape)
    size = call.option("block_size")
    blocks = call.reshape(call[0], batch * height, width, size, channels // size)
    shape = (batch, height * size, width * size, channels // size**2)
    return call.result(Reshape(shape), call.add(Transpose((0, 2, 1, 3)), blocks))


@rule("SPACE_TO_BATCH_ND", note="constant block and margins")
def _space_to_batch(call: Call) -> Tensor:
    source, block, margins = call[0], call.integers(1, "a block"), call.pairs(2, "margins")
    count = len(block)
    rest = source.shape[count + 1 :]
    padded = call.add(Pad(((0, 0), *margins, *((0, 0),) * len(rest))), source)
    lengths = [length // size for length, size in zip(padded.shape[1:], block, strict=False)]
    parted = [each for pair in zip(lengths, block, strict=True) for each in pair]
    blocks = call.reshape(padded, source.shape[0], *parted, math.prod(rest))
    order = (*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2))
    shape = (source.shape[0] * math.prod(block), *lengths, *rest)
    result = call.result(Reshape(shape), call.add(Transpose(order), blocks))
    call.draft.spreads[result] = Spread(source, block, margins)
    return result


@rule("BATCH_TO_SPACE_ND", note="around a convolution, the three become one dilated convolution")
def _batch_to_space(call: Call) -> Tensor:
    source, block, crops = call[0], call.integers(1, "a block"), call.pairs(2, "crops")
    count = len(block)
    lengths, rest = source.shape[1 : count + 1], source.shape[count + 1 :]
    whole = [length * size for length, size in zip(lengths, block, strict=True)]
    kept = [length - sum(crop) for length, crop in zip(whole, crops, strict=True)]
    if min(kept) < 0 or min(map(min, crops)) < 0:
        raise GraphError(f"the crops {crops} do not suit the lengths {whole}")
    shape = (source.shape[0] // math.prod(block), *kept, *rest)
    if dilated := _dilated_convolution(call, block, crops):
        return call.result(Reshape(shape), dilated)
    blocks = call.reshape(source, *block, shape[0], *lengths, math.prod(rest))
    paired = [each for axis in range(count) for each in (count + 1 + axis, axis)]
    moved = call.add(Transpose((count, *paired, 2 * count + 1)), blocks)
    return _cropped(call, call.reshape(moved, shape[0], *whole, *rest), crops)


def _cropped(call: Call, tensor: Tensor, crops: _Margins) -> Tensor:
    for axis, (before, after) in enumerate(crops, start=1):
        tensor = call.slice(tensor, axis, range(before, tensor.shape[axis] - after))
    return tensor


def _dilated_convolution(call: Call, block: Shape, crops: _Margins) -> Tensor | None:
    """The one convolution that equals SPACE_TO_BATCH_ND, a convolution and this operator."""
    node = call.draft.producers.get(_before_reshapes(call, call[0]))
    if node is None or not isinstance(node.op, Filter):
        return None
    image, weights, bias = node.inputs
    spread_result = _before_reshapes(call, image)
    spread = call.draft.spreads.get(spread_result)
    if spread is None or spread.block != block:
        return None
    source, margins = spread.source, spread.margins
    shapes = [spread_result.shape, call[0].shape]
    if len(block) == 1 and len(source.shape) == 3:
        # A 1-D convolution runs on an image of one row or one column.
        unit = 1 if image.shape[1] == node.output.shape[1] == 1 else 2
        shapes = [_inserted(shape, unit, 1) for shape in shapes]
        source = call.reshape(source, *_inserted(source.shape, unit, 1))
        block = _inserted(block, unit - 1, 1)
        margins, crops = (_inserted(each, unit - 1, (0, 0)) for each in (margins, crops))
    slides = (node.op.window.rows, node.op.window.columns)
    is_plain = len(block) == 2 and all(slide.stride == 1 for slide in slides)
    if not is_plain or shapes != [image.shape, node.output.shape]:
        return None
    dilated, surplus = [], []
    for slide, size, margin, crop in zip(slides, block, margins, crops, strict=True):
        before = margin[0] + slide.before * size - crop[0]
        after = margin[1] + slide.after * size - crop[1]
        dilated.append(Slide(slide.size, 1, slide.dilation * size, max(before, 0), max(after, 0)))
        surplus.append((max(-before, 0), max(-after, 0)))
    op = replace(node.op, window=Window(*dilated))
    return _cropped(call, call.add(op, source, weights, bias, like=node.output), tuple(surplus))


def _before_reshapes(call: Call, tensor: Tensor) -> Tensor:
    while tensor not in call.draft.spreads:
        node = call.draft.producers.get(tensor)
        if node is None or not isinstance(node.op, Reshape):
            break
        tensor = node.inputs[0]
    return tensor


def _inserted(items: tuple[_Item, ...], position: int, item: _Item) -> tuple[_Item, ...]:
    return (*items[:position], item, *items[position:])
