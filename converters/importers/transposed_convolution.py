"""A transposed convolution, built from ordinary ones.

The outputs whose row and column leave the same remainders by the strides form a phase. Each phase
is an ordinary convolution with its own share of the taps, so the tuned kernels run it and no zero
is inserted. Joining the phases along channels and columns interleaves them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Array, Builder, GraphError, Quantization, Tensor
from ...graph.ops.clamp import NO_CLAMP, Clamp
from ...graph.ops.conversion import Convert
from ...graph.ops.convolution import Conv
from ...graph.ops.movement import Concat, Slice
from ...graph.ops.reshape import Reshape
from ...graph.ops.window import Slide, Window, require_nhwc

# Stands for a weight of zero.
_NO_TAP = -1
# So few filters would leave most of a kernel's lanes idle, so a row's phases share them.
_FEW_FILTERS = 4


@dataclass(frozen=True)
class Spread:
    """Tap k of input i lands on output i * stride + k * dilation - crop, of `length` outputs."""

    length: int
    stride: int = 1
    crop: int = 0
    dilation: int = 1

    def __post_init__(self) -> None:
        if min(self.length, self.stride, self.dilation) < 1:
            raise GraphError("the output size, strides and dilations must be positive")

    @property
    def steps(self) -> int:
        """The length of a phase."""
        return -(-self.length // self.stride)


@dataclass(frozen=True)
class _Phase:
    """Output m reads `taps` at the inputs m + first, m + first + gap, and so on."""

    taps: tuple[int, ...]
    first: int
    gap: int

    def slide(self, length: int, steps: int) -> tuple[Slide, range]:
        """The window, and the inputs that it covers."""
        plain = Slide(max(len(self.taps), 1), dilation=self.gap)
        stop = self.first + steps - 1 + plain.reach
        covered = range(max(self.first, 0), min(stop, length))
        if not covered:
            return plain, covered
        return replace(plain, before=covered.start - self.first, after=stop - covered.stop), covered


@dataclass(frozen=True)
class TransposedConv:
    """A recipe for nodes, not an operator."""

    rows: Spread
    columns: Spread
    groups: int = 1
    clamp: Clamp = NO_CLAMP

    def build(
        self,
        builder: Builder,
        image: Tensor,
        weights: Tensor,
        bias: Tensor,
        *,
        name: str,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """The operands are those of `Conv`, with constant weights and bias.

        A quantized image needs the output's `quantization`. With a float image, quantized
        constants are read through a `Convert`.
        """
        batch = require_nhwc(image.shape)[0]
        filters, height, width, _ = require_nhwc(weights.shape)
        writer = _PhaseWriter(self, builder, image, weights, bias, name, quantization)
        row_phases, column_phases = _phases(self.rows, height), _phases(self.columns, width)
        if filters <= _FEW_FILTERS and self.groups == 1 and self.columns.dilation == 1:
            column_phases = _on_one_window(column_phases)
        runs = self._runs(column_phases)
        lines = [
            writer.join([writer.convolve(row, run) for run in runs], axis=3) for row in row_phases
        ]
        padded_size = [spread.steps * spread.stride for spread in (self.rows, self.columns)]
        result = writer.add(Reshape((batch, *padded_size, filters)), writer.join(lines, axis=2))
        return writer.crop(result, range(self.rows.length), range(self.columns.length))

    def _runs(self, phases: Sequence[_Phase]) -> list[list[_Phase]]:
        """Neighbours that read the same inputs can share one convolution."""
        runs: list[list[_Phase]] = []
        previous = None
        for phase in phases:
            reads = (len(phase.taps), phase.first)
            if reads != previous or self.groups > 1:
                runs.append([])
            runs[-1].append(phase)
            previous = reads
        return runs


def _phases(spread: Spread, size: int) -> list[_Phase]:
    phases = []
    for remainder in range(spread.stride):
        distances = {tap: remainder + spread.crop - tap * spread.dilation for tap in range(size)}
        taps = [tap for tap in reversed(range(size)) if distances[tap] % spread.stride == 0]
        inputs = [distances[tap] // spread.stride for tap in taps] or [0]
        gap = inputs[1] - inputs[0] if len(inputs) > 1 else 1
        phases.append(_Phase(tuple(taps), inputs[0], gap))
    return phases


def _on_one_window(phases: Sequence[_Phase]) -> list[_Phase]:
    """Pad phases of adjacent inputs with zero weights, until all read the same ones."""
    first = min(phase.first for phase in phases)
    stop = max(phase.first + len(phase.taps) for phase in phases)
    widened = []
    for phase in phases:
        before, after = phase.first - first, stop - phase.first - len(phase.taps)
        widened.append(_Phase((_NO_TAP,) * before + phase.taps + (_NO_TAP,) * after, first, 1))
    return widened


@dataclass(frozen=True)
class _PhaseWriter:
    recipe: TransposedConv
    builder: Builder
    image: Tensor
    weights: Tensor
    bias: Tensor
    name: str
    quantization: Quantization | None

    def add(self, op: Concat | Reshape | Slice, *inputs: Tensor) -> Tensor:
        return self.builder.add(op, *inputs, name=self._fresh_name())

    def join(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return self.add(Concat(axis), *parts) if len(parts) > 1 else parts[0]

    def crop(self, image: Tensor, rows: range, columns: range) -> Tensor:
        batch, height, width, channels = image.shape
        if (len(rows), len(columns)) == (height, width):
            return image
        return self.add(Slice((range(batch), rows, columns, range(channels))), image)

    def convolve(self, row: _Phase, run: Sequence[_Phase]) -> Tensor:
        recipe = self.recipe
        _, height, width, _ = self.image.shape
        rows, covered_rows = row.slide(height, recipe.rows.steps)
        columns, covered_columns = run[0].slide(width, recipe.columns.steps)
        if covered_rows and covered_columns:
            window = Window(rows, columns)
            image = self.crop(self.image, covered_rows, covered_columns)
        else:
            # The phase lies wholly beyond the image: one pixel with no weights gives the bias.
            row, run = replace(row, taps=()), [replace(phase, taps=()) for phase in run]
            window = Window(
                Slide(after=recipe.rows.steps - 1), Slide(after=recipe.columns.steps - 1)
            )
            image = self.crop(self.image, range(1), range(1))
        taps = np.concatenate([self._taps(row, column) for column in run])
        return self.builder.add(
            Conv(window, recipe.clamp, groups=recipe.groups),
            image,
            self._operand(self.weights, taps, len(run)),
            self._operand(self.bias, np.tile(self.bias.value, len(run)), len(run)),
            name=self._fresh_name(),
            quantization=self.quantization,
        )

    def _taps(self, row: _Phase, column: _Phase) -> Array:
        weights, grid = self.weights.value, self.weights.quantization
        # A stride longer than the kernel leaves outputs that hold only the bias.
        rows, columns = (np.array(phase.taps or [_NO_TAP]) for phase in (row, column))
        is_real = np.outer(rows != _NO_TAP, columns != _NO_TAP)[:, :, None]
        zeros = np.array(grid.zero_points if grid else 0, weights.dtype).reshape(-1, 1, 1, 1)
        return np.where(is_real, weights.take(rows, axis=1).take(columns, axis=2), zeros)

    def _operand(self, whole: Tensor, data: Array, copies: int) -> Tensor:
        grid = whole.quantization
        if grid and grid.axis is not None:
            if grid.axis != 0:
                raise GraphError("the weights need one scale, or one for each output channel")
            grid = Quantization(grid.scales * copies, grid.zero_points * copies, 0)
        operand = Tensor.constant(f"{self._fresh_name()}/{whole.name}", data, grid)
        if grid is None or self.image.quantization:
            return operand
        return self.builder.add(Convert(), operand, name=self._fresh_name(), dtype=self.image.dtype)

    def _fresh_name(self) -> str:
        return f"{self.name}/{len(self.builder.nodes)}"
