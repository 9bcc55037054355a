"""A kernel call: what lowering makes of a node, and what the planner schedules."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ...graph import Node, Op, Shape, Tensor
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.record import Operation


@dataclass(frozen=True)
class Reach:
    """Row y of a call touches the `size` rows from (y // repeat) * stride - before on."""

    size: int = 1
    stride: int = 1
    before: int = 0
    repeat: int = 1

    def first(self, row: int) -> int:
        return row // self.repeat * self.stride - self.before

    def end(self, row_end: int) -> int:
        """One past the last row that the call's rows before `row_end` touch."""
        return self.first(row_end - 1) + self.size


SAME_ROW = Reach()


@dataclass(frozen=True)
class Operand:
    """A tensor's bytes, cut into `rows` equal rows.

    With a `reach`, the kernel goes through `pinf_row`, and the tensor may be a ring. Without one
    it is whole while the call runs. An output's reach is `SAME_ROW` or none.
    """

    tensor: Tensor
    rows: int = 1
    reach: Reach | None = None

    @property
    def row_bytes(self) -> int:
        return self.tensor.nbytes // self.rows


@dataclass(frozen=True)
class Weights:
    """Packed constants that the kernel finds at `window->weights`.

    By default they are one table. Panels of `panel_channels` output channels can be shared
    between threads and streamed one by one.
    """

    data: bytes | memoryview
    panel_channels: int = 0
    depth_group: int = 0
    bits: int = 0


@dataclass(frozen=True, eq=False)
class Call:
    """A kernel over rows x columns x channels. It must be able to compute any range of rows.

    Rows run in order, each once, unless `split` has `ROWS`: they must then be independent.
    """

    name: str
    operation: Operation
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    rows: int = 1
    columns: int = 1
    channels: int = 1
    split: Split = Split.NONE
    weights: Weights | None = None
    scratch_bytes: int = 0
    # The first output may be the very bytes of any input that is just as large.
    in_place: bool = False
    macs: int = 0
    # Estimates. Without `cycles`, the planner counts the bytes that the call touches.
    cycles: float | None = None
    firing_cycles: float = 0
    tile_pixels: int = 1
    # `Split.CHANNELS` where threads should share the weights out, rather than the rows.
    split_first: Split = Split.ROWS
    # The first input has an int32 in each row: the one channel whose weights that row needs.
    looks_up: bool = False
    # Rows for each token, if a run's length shortens the call. `lower_entries` finds this out.
    token_rows: int = 0

    @property
    def panel_channels(self) -> int:
        return (self.weights and self.weights.panel_channels) or self.channels

    @property
    def panel_bytes(self) -> int:
        panels = -(-self.channels // self.panel_channels)
        return len(self.weights.data) // panels if self.weights else 0


def natural_rows(shape: Shape) -> int:
    """How every lowering cuts a tensor, so that neighbours agree: an NHWC image's N x H.

    With fewer axes it is all but the last; with more, the first two.
    """
    return max(math.prod(shape[: min(2, len(shape) - 1)]), 1) if shape else 1


def by_rows(tensor: Tensor) -> Operand:
    """The operand of a kernel that works on one row at a time."""
    return Operand(tensor, natural_rows(tensor.shape), SAME_ROW)


OpType = TypeVar("OpType", bound=Op)
Rule = Callable[[OpType, Node, Target], list[Call]]
RULES: dict[type[Op], Rule[Op]] = {}


def lowers(kind: type[OpType]) -> Callable[[Rule[OpType]], Rule[OpType]]:
    """Register the rule for an operator. A rule may make tensors of its own for its calls."""

    def register(rule: Rule[OpType]) -> Rule[OpType]:
        RULES[kind] = rule  # type: ignore[assignment]
        return rule

    return register
