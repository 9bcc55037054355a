"""Where to cut a program into stages: dynamic programming over every stage worth having."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...runtime.schema.operations.spatial import ReadInput
from .dataflow import Dataflow
from .stage import Pace, Stage

# Bounds the search, which is then linear in the program's length.
_LONGEST_STAGE = 48

_PLAIN_PACES = (
    Pace(),
    *(Pace(rows, least) for rows, least in ((1, 1), (2, 1), (2, 2), (3, 1), (3, 3), (4, 1))),
    *(Pace(rows, least) for rows, least in ((4, 2), (4, 4), (6, 3))),
    *(Pace(rows, least) for rows, least in ((8, 2), (8, 4), (16, 4), (32, 8))),
)
_RECOMPUTING_PACES = tuple(
    Pace(rows, 1, factor) for rows in (1, 2) for factor in (1.5, 3, math.inf)
)

# Holding a streamed input's whole frame defeats its purpose, so it is the last resort.
_HELD_FRAME_PENALTY = 1e13


@dataclass(frozen=True, slots=True)
class Option:
    """One way to run the calls from `start` to `end`."""

    start: int
    end: int
    pace: Pace
    overlaps: bool
    ram_bytes: int
    cycles: float
    penalty: float

    def build(self, flow: Dataflow) -> Stage:
        stage = Stage(flow, self.start, self.pace)
        while stage.end < self.end:
            stage.extend()
        return stage


class Menu:
    """Every option for a program, in order of `start`."""

    def __init__(self, flow: Dataflow) -> None:
        self.flow = flow
        self.plain = _find_options(flow, _PLAIN_PACES)

    @cached_property
    def recomputing(self) -> list[Option]:
        return _find_options(self.flow, _RECOMPUTING_PACES)


def unfused_options(flow: Dataflow) -> list[Option]:
    return _find_options(flow, [Pace()])


def _find_options(flow: Dataflow, paces: Sequence[Pace]) -> list[Option]:
    return [
        option
        for start in range(len(flow.calls))
        for pace in paces
        if pace.rows < flow.calls[start].rows
        for option in _grow(Stage(flow, start, pace))
    ]


def _grow(stage: Stage) -> Iterator[Option]:
    calls = stage.flow.calls
    while stage.end - stage.start < _LONGEST_STAGE and stage.extend() and not stage.is_overgrown:
        if stage.pace.recompute > 1 and not stage.recomputes:
            continue
        held = sum(isinstance(calls[item.born].operation, ReadInput) for item in stage.results)
        penalty = held * _HELD_FRAME_PENALTY
        ram, cycles = stage.ram_bytes, stage.total_cycles
        yield Option(stage.start, stage.end, stage.pace, False, ram, cycles, penalty)
        if overlap := stage.overlap():
            # Working in place is free; an overlap at a distance makes offsets harder to find.
            penalty += 0.002 * cycles if overlap.distance else -0.5
            yield Option(
                stage.start, stage.end, stage.pace, True, ram - overlap.saving, cycles, penalty
            )


def fastest(
    options: Sequence[Option], count: int, allowed: Callable[[Option], bool], byte_price: float = 0
) -> list[Option] | None:
    """The quickest chain of allowed options over `count` calls. RAM may have a price in cycles."""
    best = [0.0] + [math.inf] * count
    last: list[Option | None] = [None] * (count + 1)
    for option in options:
        price = byte_price * option.ram_bytes * (option.end - option.start)
        total = best[option.start] + option.cycles + option.penalty + price
        if total < best[option.end] and allowed(option):
            best[option.end], last[option.end] = total, option
    chain: list[Option] = []
    while count > 0:
        chosen = last[count]
        if chosen is None:
            return None
        chain.append(chosen)
        count = chosen.start
    return chain[::-1]


def least_peak(options: Sequence[Option], count: int) -> int:
    """The smallest peak of RAM that any chain has."""
    best = [0.0] + [math.inf] * count
    for option in options:
        best[option.end] = min(best[option.end], max(best[option.start], option.ram_bytes))
    return int(best[count])
