"""What the planner decides: stages with their schedules, and a place for every buffer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...graph import Tensor
from ...runtime.schema.container import Region, Schedule
from ..lowering.call import Call
from ..lowering.program import Program


@dataclass(frozen=True)
class Place:
    region: Region
    offset: int
    # None for a buffer that is whole.
    ring_rows: int | None = None


@dataclass(frozen=True)
class PlannedCall:
    call: Call
    schedule: Schedule
    scratch: Place
    cycles: float


@dataclass(frozen=True)
class PlannedStage:
    calls: tuple[PlannedCall, ...]
    steps: int


@dataclass(frozen=True)
class TradeOff:
    """A point on the curve of RAM against time. Both are estimates."""

    ram_bytes: int
    cycles: int


@dataclass(frozen=True)
class Plan:
    program: Program
    stages: tuple[PlannedStage, ...]
    places: Mapping[Tensor, Place]
    state_offset: int
    ram_bytes: int
    fast_bytes: int
    curve: tuple[TradeOff, ...] = ()

    @property
    def calls(self) -> list[PlannedCall]:
        return [call for stage in self.stages for call in stage.calls]
