"""Limits and scratch that the targets without vectors share; see csrc/kernels/scalar."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...runtime.schema.record import round_up
from .target import FilterShape, Recipe

DEPTH_GROUP = 4
DEPTHWISE_LANES = 4
TILE_PIXELS = 4
_PLANE_BYTES = 512
# Sub-byte weights are summed at the top of their bytes, which overflows from this depth on.
_DEEPEST_NARROW = 1 << 17


def has_tuned_kernel(shape: FilterShape) -> bool:
    return shape.element_bytes == 1 and (shape.weight_bits == 8 or shape.depth < _DEEPEST_NARROW)


def portable_recipe(shape: FilterShape) -> Recipe:
    """In a layout that no tuned kernel reads."""
    group = 1 if shape.depthwise or shape.element_bytes == 1 else DEPTH_GROUP
    return Recipe(4, group, shape.patch_bytes, 8 * shape.macs + 40 * shape.outputs)


def padded_depth(shape: FilterShape) -> int:
    return round_up(shape.depth, DEPTH_GROUP * 8 // shape.weight_bits)


def convolution_scratch(shape: FilterShape, lanes: int) -> int:
    """A tile's patches, and one panel of sub-byte weights as int8."""
    pixels = min(shape.output_columns, TILE_PIXELS) if shape.output_rows == 1 else TILE_PIXELS
    patches = 0 if shape.pointwise else pixels * round_up(shape.depth + 3, 8)
    return patches + (lanes * padded_depth(shape) if shape.weight_bits < 8 else 0)


def pixel_scratch(shape: FilterShape) -> int:
    """For a depthwise output so narrow that it is read through a list of taps; else 0."""
    is_plain = shape.output_channels == shape.input_channels and not shape.weight_offset
    is_3x3 = shape.rows.size == shape.columns.size == 3
    suits = shape.output_columns <= 2 and is_plain and not is_3x3
    return 4 * shape.taps + shape.output_channels if suits else 0


@dataclass(frozen=True)
class Plane:
    """The block of one channel that a depthwise kernel copies to scratch."""

    shape: FilterShape

    @property
    def columns(self) -> int:
        across = self.shape.columns
        outputs = math.ceil(self.shape.output_columns / across.dilation)
        return (outputs - 1) * across.stride + across.size

    @property
    def scratch_bytes(self) -> int:
        down = self.shape.rows
        rows = (self.shape.output_rows - 1) * down.stride + down.size
        return 4 * self.shape.taps + min(rows * self.columns, max(_PLANE_BYTES, self.shape.taps))

    @property
    def blocks(self) -> int:
        """How many the whole output takes."""
        down = self.shape.rows
        rows = max((_PLANE_BYTES // self.columns - down.size) // down.stride + 1, 1)
        return math.ceil(self.shape.output_rows / rows) * self.shape.columns.dilation

    @property
    def fresh_values(self) -> int:
        """Values copied for all channels, each counted once."""
        shape = self.shape
        return shape.outputs * shape.rows.stride * shape.columns.stride

    @property
    def shared_values(self) -> int:
        """Values that each block copies again, for all channels."""
        rows = max(self.shape.rows.size - self.shape.rows.stride, 0)
        return rows * self.columns * self.shape.output_channels
