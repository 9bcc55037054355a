"""Application processors: one file for x86-64, AArch64, Armv7-A and RV64."""

from __future__ import annotations

from dataclasses import dataclass

from ...runtime.schema.record import round_up
from .target import FilterShape, Recipe, Target

# Kernels may count on this much scratch: twelve patches, widened to 16 bits or as floats.
_SCRATCH_PIXELS = 12
_SCRATCH_DEPTH_MULTIPLE = 32
_LEAST_SCRATCH = 6144


@dataclass(frozen=True)
class Cpu(Target):
    """Eight channels by four int8 weights is one vector for VNNI, and two for Arm's SDOT.

    Costs are those of the AVX2 kernels.
    """

    def recipe(self, shape: FilterShape) -> Recipe:
        is_float = shape.element_bytes == 4
        if shape.depthwise:
            cycles = shape.macs / 12 + shape.outputs * 0.6
            unpacking = shape.output_channels * (1 + shape.taps / 4)
            return Recipe(8 if is_float else 16, 1, 0, cycles, unpacking)
        patch = round_up(shape.depth, _SCRATCH_DEPTH_MULTIPLE) * (4 if is_float else 2)
        scratch = max(_SCRATCH_PIXELS * patch, _LEAST_SCRATCH)
        packing = (
            6 + (0 if is_float else patch / 20) + (0 if shape.pointwise else 3 * shape.rows.size)
        )
        cycles = shape.macs / (18 if is_float else 27) + shape.outputs * (0.2 if is_float else 0.5)
        # With few pixels to share them, a firing waits for its weights from the outer caches.
        fetching = shape.depth * shape.output_channels * shape.element_bytes / 40
        if shape.pixels == 1:
            fetching *= 3
        return Recipe(
            8, 1 if is_float else 4, scratch, cycles + shape.pixels * packing, fetching, 2
        )


TARGET = Cpu(
    "cpu",
    alignment=64,
    megahertz=2600,
    firing_cycles=200,
    byte_cycles=0.3,
    cache_bytes=448 * 1024,
    miss_cycles=0.05,
)
