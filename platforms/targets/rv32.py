"""RV32IMC. Costs are the instruction counts of csrc/kernels/rv32."""

from __future__ import annotations

from dataclasses import dataclass

from .scalar import (
    DEPTH_GROUP,
    DEPTHWISE_LANES,
    Plane,
    convolution_scratch,
    has_tuned_kernel,
    padded_depth,
    pixel_scratch,
    portable_recipe,
)
from .target import FilterShape, Recipe, Target

_LANES = 4
_DENSE_LANES = 16


@dataclass(frozen=True)
class Rv32(Target):
    def recipe(self, shape: FilterShape) -> Recipe:
        if not has_tuned_kernel(shape):
            return portable_recipe(shape)
        return _depthwise(shape) if shape.depthwise else _convolution(shape, self.streams_weights)


def _convolution(shape: FilterShape, streams_weights: bool) -> Recipe:
    depth, channels = padded_depth(shape), shape.output_channels
    scratch = convolution_scratch(shape, _LANES)
    is_plain = shape.weight_bits == 8 and not shape.weight_offset
    # Wide panels pay only while their spare lanes are few, and they need not fit in RAM.
    suits_wide_panels = -channels % _DENSE_LANES <= channels // 16 and not streams_weights
    if is_plain and shape.pixels == 1 and suits_wide_panels:
        return Recipe(_DENSE_LANES, DEPTH_GROUP, scratch, channels * (3.11 * depth + 18))

    each_output = 2.55 * depth + 13 if is_plain else 2.55 * depth + 25
    if shape.weight_bits < 8:
        each_output += 0.2 * depth
    gathering = 25 if shape.pointwise else 60 + 25 * shape.rows.size + depth
    cycles = shape.pixels * (gathering + channels * each_output)
    short_tile = channels * (0.7 if is_plain else 4) * depth if shape.output_columns % 4 else 0
    return Recipe(_LANES, DEPTH_GROUP, scratch, cycles, 120 + short_tile)


def _depthwise(shape: FilterShape) -> Recipe:
    """The 3x3 kernel needs no scratch, but a large scale may hand its layer to the other."""
    if scratch := pixel_scratch(shape):
        return Recipe(DEPTHWISE_LANES, 1, scratch, 5 * shape.macs + 32 * shape.outputs, 100)
    plane, channels = Plane(shape), shape.output_channels
    if shape.taps == 9 and not shape.weight_offset:
        row = 40 + shape.output_columns * (28 + 6 * shape.columns.stride)
        return Recipe(
            DEPTHWISE_LANES, 1, plane.scratch_bytes, channels * shape.output_rows * row, 60
        )
    block = 300 + channels * (90 + 7 * shape.taps) + 6 * plane.shared_values
    cycles = 2.9 * shape.macs + 20 * shape.outputs + 6 * plane.fresh_values
    return Recipe(
        DEPTHWISE_LANES, 1, plane.scratch_bytes, cycles + (plane.blocks - 1) * block, block
    )


TARGET = Rv32("rv32", megahertz=160, byte_cycles=8)
