"""Resizing, by tables of the input rows and columns that make each output pixel."""

from __future__ import annotations

import numpy as np

from ...graph import Array, GraphError, Node, Tensor
from ...graph.ops.resize import Interpolation, Resize, Taps
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import indexing
from ...runtime.schema.record import Operation
from .call import Call, Operand, Reach, Weights, by_rows, natural_rows
from .primitive import element_type, lowers_primitive, require_float32, table


@lowers_primitive(Resize)
def lower_resize(op: Resize, node: Node, target: Target) -> list[Call]:
    image = node.inputs[0]
    if op.interpolation is Interpolation.NEAREST:
        return [pick_pixels(node, *(op.taps(image.shape, axis).indices[:, 0] for axis in (1, 2)))]
    is_float = image.dtype.kind == "f"
    rows, columns = (
        op.taps(image.shape, axis) if is_float else op.integer_taps(image, axis) for axis in (1, 2)
    )
    rows = Taps(_in_every_image(rows.indices, image), np.tile(rows.weights, (image.shape[0], 1)))
    counts = (rows.indices.shape[1], columns.indices.shape[1])
    resampling = indexing.Resampling(image.shape[2], *counts)
    operation: Operation
    if is_float:
        require_float32(image)
        operation = indexing.ResizeF32(resampling)
    elif image.dtype.itemsize > 2 or image.dtype == np.bool_:
        raise GraphError(f"{image.dtype} images can only be resized to the nearest pixel")
    else:
        bits = op.weight_bits(image.dtype)
        operation = indexing.ResizeInteger(resampling, bits, element_type(image.dtype))
    weights = table(*(_packed(taps, is_float) for taps in (rows, columns)))
    cycles = node.output.size * counts[0] * counts[1] * 2 * target.byte_cycles
    return [_call(node, operation, rows.indices, image.shape[3], weights, cycles)]


def pick_pixels(node: Node, rows: Array, columns: Array) -> Call:
    """Each output pixel is the input's at its entries in `rows` and `columns`."""
    image = node.inputs[0]
    rows = _in_every_image(rows[:, None], image)
    weights = table(rows.astype(np.uint32), columns.astype(np.uint32))
    pixel_bytes = image.shape[3] * image.dtype.itemsize
    return _call(node, indexing.PickPixels(image.shape[2]), rows, pixel_bytes, weights)


def _in_every_image(rows: Array, image: Tensor) -> Array:
    batch, height = image.shape[:2]
    return np.concatenate([rows + index * height for index in range(batch)])


def _packed(taps: Taps, is_float: bool) -> Array:
    weights = taps.weights.astype(np.float32 if is_float else np.int32)
    return np.stack([taps.indices.astype(np.uint32), weights.view(np.uint32)], axis=-1)


def _call(
    node: Node,
    operation: Operation,
    rows: Array,
    channels: int,
    weights: Weights,
    cycles: float | None = None,
) -> Call:
    length = natural_rows(node.inputs[0].shape)
    return Call(
        node.name,
        operation,
        (Operand(node.inputs[0], length, _covering_reach(rows, length)),),
        (by_rows(node.output),),
        len(rows),
        node.output.shape[2],
        channels,
        Split.ROWS | Split.COLUMNS,
        weights,
        cycles=cycles,
    )


def _covering_reach(rows: Array, length: int) -> Reach | None:
    """The narrowest steady window that holds each output row's input `rows`, if it saves memory."""
    count = len(rows)
    stride, repeat = max(round(length / count), 1), max(round(count / length), 1)
    ahead = rows - (np.arange(count) // repeat * stride)[:, None]
    size = int(ahead.max() - ahead.min()) + 1
    return Reach(size, stride, -int(ahead.min()), repeat) if 2 * size <= length else None
