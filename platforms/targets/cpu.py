"""Application processors: one file for x86-64, AArch64, Armv7-A and RV64."""

from __future__ import annotations

from dataclasses import dataclass

from ...runtime.schema.record import round_up
from .target import FilterShape, Recipe, Target

# Kernels may count on this much scratch: twelve patches, widened to 16 bits or as floats.
_SCRATCH_PIXELS = 12
_SCRATCH_DEPTH_MULTIPLE = 32
_LEAST_SCRATCH = 6144
_TILE_PIXELS = 6


@dataclass(frozen=True)
class Cpu(Target):
    """Eight channels by four int8 weights is one vector for VNNI, and two for Arm's SDOT.

    Costs are those of the AVX2 kernels.
    """

    def recipe(self, shape: FilterShape) -> Recipe:
        is_float = shape.element_bytes == 4
        if shape.depthwise:
            cycles = shape.macs / 12 + shape.outputs / 4
            unpacking = shape.output_channels * (1 + shape.taps / 4)
            return Recipe(8 if is_float else 16, 1, 0, cycles, unpacking)
        patch = round_up(shape.depth, _SCRATCH_DEPTH_MULTIPLE) * (4 if is_float else 2)
        scratch = max(_SCRATCH_PIXELS * patch, _LEAST_SCRATCH)
        cycles = (
            shape.macs / (15 if is_float else 26) + shape.outputs / 3 + shape.pixels * patch / 16
        )
        # Each firing streams the weights in from the last-level cache.
        fetching = shape.depth * shape.output_channels * shape.element_bytes / 64
        return Recipe(8, 1 if is_float else 4, scratch, cycles, fetching, _TILE_PIXELS // 3)


TARGET = Cpu(
    "cpu",
    alignment=64,
    megahertz=3000,
    firing_cycles=150,
    byte_cycles=0.2,
    cache_bytes=448 * 1024,
    miss_cycles=0.05,
)
