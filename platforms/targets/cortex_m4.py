"""Cortex-M4, M7 and M33. Costs are the instruction counts of csrc/kernels/armv7em."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...runtime.schema.record import round_up
from .scalar import has_tuned_kernel, pixel_scratch, portable_recipe
from .target import FilterShape, Recipe, Target

_TILE_PIXELS = 3
_DEPTH_GROUP = 4
_LANES = 4
# Of a depthwise panel's table: biases, two factors for each lane, and the zero point.
_TABLE_BYTES = 52
# A depthwise strip is as wide as fits in this, but no narrower than `_LEAST_STRIP` outputs.
_STRIP_BYTES = 1024
_LEAST_STRIP = 10


@dataclass(frozen=True)
class CortexM4(Target):
    def recipe(self, shape: FilterShape) -> Recipe:
        if not has_tuned_kernel(shape):
            return portable_recipe(shape)
        if shape.depthwise:
            return _depthwise(shape)
        is_plain = shape.weight_bits == 8 and not shape.weight_offset
        if is_plain and shape.pointwise and shape.pixels == 1:
            return Recipe(_LANES, _DEPTH_GROUP, 0, 1.27 * shape.macs + 22 * shape.outputs)
        return _convolution(shape)


def _convolution(shape: FilterShape) -> Recipe:
    """Scratch holds a tile's patches as 16-bit values, and room to gather windows as bytes."""
    depth = round_up(shape.depth, _DEPTH_GROUP * 8 // shape.weight_bits)
    pixels = min(shape.output_columns, _TILE_PIXELS) if shape.output_rows == 1 else _TILE_PIXELS
    whole_words = shape.columns.size * shape.input_channels % _DEPTH_GROUP == 0
    gathered = 0 if shape.pointwise else 1 if whole_words else pixels
    corrections = 4 * pixels if shape.weight_offset else 0
    scratch = 2 * pixels * depth + max(gathered * round_up(shape.depth + 3, 8), corrections)

    widening = 22 + depth if shape.pointwise else 40 + 1.6 * depth + 15 * shape.rows.size
    each_output = 0.81 * depth + 7.5
    if shape.weight_offset:
        widening += 15 + 1.8 * depth
        each_output += 1.2
    if shape.weight_bits < 8:
        each_output += 0.11 * depth + 3.5
    cycles = shape.pixels * (widening + shape.output_channels * each_output)
    # On average a firing ends with a short tile, which widens every weight for fewer pixels.
    short_tile = shape.output_channels * (0.2 * depth + 4) if shape.output_columns % 3 else 0
    return Recipe(2, _DEPTH_GROUP, scratch, cycles, 120 + short_tile)


def _depthwise(shape: FilterShape) -> Recipe:
    """Scratch holds four channels' weights, and their input for a strip, as 16-bit values."""
    if scratch := pixel_scratch(shape):
        return Recipe(_LANES, 1, scratch, 3.3 * shape.macs + 18 * shape.outputs, 100)
    across = shape.columns
    column_bytes = 2 * _LANES * shape.rows.size
    least_bytes = _TABLE_BYTES + 2 * across.size * column_bytes
    output_bytes = across.stride * column_bytes
    widest = max((_STRIP_BYTES - least_bytes) // output_bytes + 1, _LEAST_STRIP)
    outputs = math.ceil(shape.output_columns / across.dilation)
    strips = math.ceil(outputs / widest)
    scratch = least_bytes + (math.ceil(outputs / strips) - 1) * output_bytes

    strips *= across.dilation
    panels = math.ceil(shape.output_channels / _LANES)
    unrolled = shape.rows.size == across.size and across.size in (3, 5, 7)
    each_output = 28 + 3.7 * shape.taps if unrolled else 80 + 7 * shape.taps
    each_column = 14 if shape.taps == 9 else 7 * shape.rows.size
    each_row = 35 if shape.taps == 9 else 30 + 35 * shape.rows.size
    columns = shape.output_columns * across.stride
    row = shape.output_columns * each_output + columns * each_column + strips * each_row
    unpacking = strips * (200 + panels * (80 + 8 * shape.taps))
    return Recipe(_LANES, 1, scratch, panels * shape.output_rows * row, unpacking)


TARGET = CortexM4("cortex-m4", megahertz=100)
