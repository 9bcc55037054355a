"""Cortex-M55 and M85. Costs are instructions of the kernels in csrc/kernels/helium."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

from ...runtime.schema.operations.spatial import Slide
from ...runtime.schema.record import round_up
from .target import FilterShape, Recipe, Target

_VECTOR_BYTES = 16
_TILE_PIXELS = 2
_GEMM_LANES = 4
_DEPTHWISE_LANES = 8
_MAX_DEPTHWISE_TAPS = 128
# Scratch beyond this saves little time, so a layer gets more only if one tile needs it.
_USEFUL_SCRATCH = 1200
# A strip's columns overlap the next strip's, so a narrow one copies much of its input twice.
_LEAST_STRIP_COLUMNS = 8


@dataclass(frozen=True)
class CortexM55(Target):
    def recipe(self, shape: FilterShape) -> Recipe:
        if shape.element_bytes != 1 or (shape.depthwise and shape.taps > _MAX_DEPTHWISE_TAPS):
            return super().recipe(shape)
        return _depthwise(shape) if shape.depthwise else _convolution(shape)


def _convolution(shape: FilterShape) -> Recipe:
    patch = round_up(shape.depth, _VECTOR_BYTES)
    groups, panels = patch // _VECTOR_BYTES, ceil(shape.output_channels / _GEMM_LANES)
    per_pixel = panels * _panel_cycles(shape, groups)
    per_block = 60 + 12 * panels * (shape.pixels > 1)
    if shape.pointwise:
        cycles = shape.pixels * per_pixel
        return Recipe(_GEMM_LANES, _VECTOR_BYTES, 0, cycles, 150 + per_block)
    tiles = max(_USEFUL_SCRATCH // (_TILE_PIXELS * patch), 1)
    block = min(_TILE_PIXELS * tiles, shape.output_columns)
    blocks = shape.output_rows * ceil(shape.output_columns / block)
    per_pixel += 6 * shape.rows.size + 3 * groups
    per_block += 90 + 30 * shape.rows.size
    edge_pixels = 2 * ceil(shape.columns.before / shape.columns.stride) * shape.output_rows
    cycles = shape.pixels * per_pixel + blocks * per_block
    cycles += edge_pixels * (110 + 12 * shape.rows.size + 2 * groups)
    return Recipe(_GEMM_LANES, _VECTOR_BYTES, block * patch, cycles, 110)


def _panel_cycles(shape: FilterShape, groups: int) -> float:
    """For one pixel."""
    if shape.weight_bits < 8:
        return 22 * groups + 90
    if shape.weight_offset:
        return 10 * groups + 45
    return 9.2 * groups + 16 if shape.pixels == 1 else 7.1 * groups + 14


def _depthwise(shape: FilterShape) -> Recipe:
    """The scratch holds a strip of the input: a vector for each pixel of a block."""
    all_columns = round_up(shape.output_columns, _TILE_PIXELS)
    room = _USEFUL_SCRATCH // _VECTOR_BYTES
    fitting = _outputs(shape.columns, room // shape.rows.size) // _TILE_PIXELS * _TILE_PIXELS
    columns = min(max(fitting, _LEAST_STRIP_COLUMNS), all_columns)
    width = _inputs(shape.columns, columns)
    down = shape.rows
    rows = 1 if down.dilation > 1 else min(max(_outputs(down, room // width), 1), shape.output_rows)
    height = (rows - 1) * down.stride + down.size

    panels = ceil(shape.output_channels / _DEPTHWISE_LANES)
    is_unrolled = shape.columns.size in (3, 5, 7) and shape.columns.dilation == 1
    per_tile = shape.taps * (8.6 if is_unrolled and not shape.weight_offset else 14) + 54
    per_strip_row = ceil(panels / 2) * (14 + 4 * width) + 2 * width
    strips = ceil(all_columns / columns)
    per_block = strips * (110 + 45 * panels + (down.size - down.stride) * per_strip_row)
    per_row = panels * all_columns / _TILE_PIXELS * per_tile + strips * down.stride * per_strip_row
    # A firing ends a block, so that on average it adds the part of one that its rows leave.
    cycles = shape.output_rows * (per_row + per_block / rows)
    firing = 90 + per_block * (1 - 1 / rows)
    return Recipe(_DEPTHWISE_LANES, 1, height * width * _VECTOR_BYTES, cycles, firing)


def _inputs(slide: Slide, outputs: int) -> int:
    return (outputs - 1) * slide.stride + (slide.size - 1) * slide.dilation + 1


def _outputs(slide: Slide, inputs: int) -> int:
    return (inputs - _inputs(slide, 1)) // slide.stride + 1


TARGET = CortexM55("cortex-m55", megahertz=200, byte_cycles=1.5)
