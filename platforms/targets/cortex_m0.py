"""Cortex-M0, M0+ and M3. Costs are the instruction counts of csrc/kernels/armv6m on an M0."""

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


@dataclass(frozen=True)
class CortexM0(Target):
    def recipe(self, shape: FilterShape) -> Recipe:
        if not has_tuned_kernel(shape):
            return portable_recipe(shape)
        return _depthwise(shape) if shape.depthwise else _convolution(shape)


def _convolution(shape: FilterShape) -> Recipe:
    depth, channels = padded_depth(shape), shape.output_channels
    each_output = (3.56 if shape.weight_bits == 8 else 3.85) * depth + 50
    gathering = 35 if shape.pointwise else 90 + 45 * shape.rows.size + depth
    cycles = shape.pixels * (gathering + channels * each_output)
    short_tile = 50 * channels if shape.output_columns % 4 else 0
    return Recipe(1, DEPTH_GROUP, convolution_scratch(shape, 1), cycles, 200 + short_tile)


def _depthwise(shape: FilterShape) -> Recipe:
    if scratch := pixel_scratch(shape):
        return Recipe(DEPTHWISE_LANES, 1, scratch, 8 * shape.macs + 75 * shape.outputs, 100)
    plane = Plane(shape)
    block = 600 + shape.output_channels * (130 + 9 * shape.taps) + 8 * plane.shared_values
    cycles = 3.9 * shape.macs + 50 * shape.outputs + 8 * plane.fresh_values
    return Recipe(
        DEPTHWISE_LANES, 1, plane.scratch_bytes, cycles + (plane.blocks - 1) * block, block
    )


TARGET = CortexM0("cortex-m0", megahertz=48, firing_cycles=300, byte_cycles=16)
