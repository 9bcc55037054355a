"""What the converter knows of a kind of chip: layouts, scratch and costs."""

from __future__ import annotations

from dataclasses import dataclass

from ...runtime.schema.operations.spatial import Slide


@dataclass(frozen=True)
class FilterShape:
    """A convolution, as far as its layout and cost depend on it."""

    depthwise: bool
    element_bytes: int
    rows: Slide
    columns: Slide
    input_columns: int
    input_channels: int
    output_rows: int
    output_columns: int
    output_channels: int
    # As the kernels' PINF_POINTWISE: a 1x1 window with no padding.
    pointwise: bool
    weight_offset: bool = False
    weight_bits: int = 8

    @property
    def taps(self) -> int:
        return self.rows.size * self.columns.size

    @property
    def depth(self) -> int:
        """Weights for each output channel."""
        return self.taps if self.depthwise else self.taps * self.input_channels

    @property
    def pixels(self) -> int:
        return self.output_rows * self.output_columns

    @property
    def outputs(self) -> int:
        return self.pixels * self.output_channels

    @property
    def macs(self) -> int:
        return self.outputs * self.depth

    @property
    def patch_bytes(self) -> int:
        """The scratch that the portable kernel needs, and so the least that a file may give."""
        return 0 if self.depthwise or self.pointwise else self.depth * self.element_bytes


@dataclass(frozen=True)
class Recipe:
    """How a target runs a convolution."""

    panel_channels: int
    depth_group: int
    scratch_bytes: int
    cycles: float
    # What each firing costs on top, such as unpacking weights.
    firing_cycles: float = 0
    # A firing's pixels cost as much as the next multiple of this.
    tile_pixels: int = 1


@dataclass(frozen=True)
class Target:
    """A small core with no cache. A subclass fits the recipes to its kernels."""

    name: str
    # Of buffers and weights.
    alignment: int = 8
    # For estimated times only.
    megahertz: int = 100
    # The core's own cost of a firing.
    firing_cycles: float = 150
    # For an operator with no estimate of its own: each byte read or written.
    byte_cycles: float = 4
    # What a byte costs more to write and read once a stage's buffers outgrow `cache_bytes`.
    cache_bytes: int = 0
    miss_cycles: float = 0
    # Set for a conversion with streamed weights, where two panels must fit the RAM.
    streams_weights: bool = False

    def recipe(self, shape: FilterShape) -> Recipe:
        cycles = 5 * shape.macs + 20 * shape.outputs
        return Recipe(4, 1 if shape.depthwise else 4, shape.patch_bytes, cycles)
