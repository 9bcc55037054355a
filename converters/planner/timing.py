"""When a call fires within its stage. Every call fires as soon as its input rows exist.

Timings extend without end in both directions, and rows outside a tensor count as written. That
makes the start and the end of a stage no different from its middle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...runtime.schema.container import Schedule
from ..lowering.call import Reach

_LONGEST_PERIOD = 4096


@dataclass(frozen=True, slots=True)
class Timing:
    """As the format's `Schedule`, except that steps may be negative."""

    period: int
    phase: int
    lead: int
    advance: int
    span: int

    @classmethod
    def source(cls, advance: int, period: int = 1) -> Timing:
        return cls(period, 0, advance, advance, advance)

    def end_at(self, step: int) -> int:
        """One past the last row written once `step` is over."""
        return self.lead + (step - self.phase) // self.period * self.advance

    def step_reaching(self, row_end: int) -> int:
        """The first step after which every row before `row_end` is written."""
        return self.phase - (self.lead - row_end) // self.advance * self.period

    def rebased(self, first_step: int) -> Schedule:
        phase = (self.phase - first_step) % self.period
        lead = self.end_at(first_step + phase)
        return Schedule(lead, self.advance, self.span, self.period, phase)


@dataclass(frozen=True, slots=True)
class Feed:
    """An input that is written in the same stage."""

    timing: Timing
    reach: Reach
    row_bytes: int

    def rows_ready(self, step: int) -> int:
        """How many of the reader's rows this input allows once `step` is over."""
        reach = self.reach
        return (
            (self.timing.end_at(step) + reach.before - reach.size) // reach.stride + 1
        ) * reach.repeat

    def ring_rows(self, reader: Timing) -> int:
        held = self.timing.end_at(reader.phase) - self.reach.first(reader.lead - reader.span)
        return max(held, self.timing.span)

    def is_transient(self, reader: Timing) -> bool:
        """The reader wants only rows of the same step, so others may use the ring in between."""
        together = (reader.phase - self.timing.phase) % self.timing.period == 0
        return together and self.ring_rows(reader) == self.timing.span


def follow(feeds: Sequence[Feed], least_rows: int) -> Timing | None:
    """The timing with the smallest rings; `None` where the inputs come at different rates."""
    period = math.lcm(*(feed.timing.period for feed in feeds))
    for feed in feeds:
        arriving = period // feed.timing.period * feed.timing.advance
        period *= feed.reach.stride // math.gcd(arriving, feed.reach.stride)
    advances = {
        period // feed.timing.period * feed.timing.advance // feed.reach.stride * feed.reach.repeat
        for feed in feeds
    }
    advance = advances.pop()
    while advance < least_rows:
        advance, period = 2 * advance, 2 * period
    if advances or period > _LONGEST_PERIOD:
        return None

    phases = {
        phase for feed in feeds for phase in range(feed.timing.phase, period, feed.timing.period)
    }
    timings = [
        Timing(period, phase, min(feed.rows_ready(phase) for feed in feeds), advance, advance)
        for phase in sorted(phases)
    ]
    if len(timings) == 1:
        return timings[0]
    return min(timings, key=lambda own: sum(feed.ring_rows(own) * feed.row_bytes for feed in feeds))


def on_demand(reader: Timing, reach: Reach) -> Timing:
    """Write all the rows that each firing of `reader` wants, shared ones again."""
    lead = reach.end(reader.lead)
    span = lead - reach.first(reader.lead - reader.span)
    return Timing(reader.period, reader.phase, lead, reader.advance * reach.stride, span)
