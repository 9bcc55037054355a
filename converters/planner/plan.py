"""What the planner decides: stages with their schedules, and a place for every buffer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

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


@dataclass(frozen=True, eq=False)
class PlannedRead:
    """One read of streamed weights into the arena."""

    # Each with its offset in the read.
    pieces: tuple[tuple[int, memoryview], ...]
    size: int
    destination: int
    # It starts as soon as the read before it has arrived.
    early: bool
    # The output channels that it brings, for a layer that streams panel by panel.
    channels: int = 0
    # A read of weights that are in the file already: the read that holds them, the offset in it,
    # and the bytes that only the alignment adds in front.
    part_of: PlannedRead | None = None
    start: int = 0
    skip: int = 0


@dataclass(frozen=True)
class PlannedCall:
    call: Call
    schedule: Schedule
    scratch: Place
    cycles: float
    # Streamed weights come by these reads, or else lie at this offset in the arena.
    reads: tuple[PlannedRead, ...] = ()
    weights_at: int = 0
    # For a lookup in streamed weights: each row picks one of these reads.
    choices: tuple[PlannedRead, ...] = ()


@dataclass(frozen=True)
class PlannedStage:
    calls: tuple[PlannedCall, ...]
    steps: int
    # Brings the weights that the stage pins.
    read: PlannedRead | None = None

    @property
    def reads(self) -> list[PlannedRead]:
        return [self.read] if self.read else [read for call in self.calls for read in call.reads]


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
    # With streamed weights: their alignment, the reads made once, and a run's estimated waiting.
    read_alignment: int = 0
    resident: tuple[PlannedRead, ...] = ()
    waiting_cycles: float = 0
    # With entry points, the stages are theirs in turn.
    entries: tuple[PlannedEntry, ...] = ()
    context: int = 0
    attachments: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def reads(self) -> list[PlannedRead]:
        return [*self.resident, *(read for stage in self.stages for read in stage.reads)]

    @property
    def cache_bytes(self) -> int:
        """From the end of the other state to the end of the last cache."""
        ends = [
            (state.is_cache, self.places[state.current].offset + state.current.nbytes)
            for state in self.program.states
        ]
        start = max((end for is_cache, end in ends if not is_cache), default=self.state_offset)
        return max((end - start for is_cache, end in ends if is_cache), default=0)

    @property
    def cycles(self) -> float:
        return self.waiting_cycles + sum(call.cycles for call in self.calls)

    @property
    def calls(self) -> list[PlannedCall]:
        return [call for stage in self.stages for call in stage.calls]


@dataclass(frozen=True)
class PlannedEntry:
    name: str
    max_length: int
    plan: Plan
