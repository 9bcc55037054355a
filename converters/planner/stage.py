"""Growing a stage one call at a time, with its RAM and its estimated time."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...runtime.schema.container import Split
from .dataflow import Buffer, Dataflow
from .timing import Feed, Timing, follow, on_demand

# Recomputing pays only where the ring that it saves is this much wider than the one it needs.
_WORTHWHILE_EXPANSION = 1.5
# Calls of a stage that share no tensor with those before them, as the heads of branches do.
_MOST_STRANGERS = 4


@dataclass(frozen=True)
class Pace:
    """How a stage steps. `rows` of 0 runs one call in one step."""

    # Rows of the first call in a step.
    rows: int = 0
    # After a stride, calls fire less often rather than with fewer rows than this.
    least_rows: int = 1
    # A wide expansion is made again for each window while that costs at most this factor.
    recompute: float = 1


@dataclass(frozen=True, slots=True)
class Ring:
    rows: int
    size: int
    transient: bool


@dataclass(frozen=True, slots=True)
class Overlap:
    """`output` may start `distance` or more bytes below `source`; with 0, exactly on it."""

    output: Buffer
    source: Buffer
    distance: int

    @property
    def saving(self) -> int:
        together = max(self.output.size, self.distance + self.source.size)
        return self.output.size + self.source.size - together


class Stage:
    """The calls from `start` to `end`, fused."""

    def __init__(self, flow: Dataflow, start: int, pace: Pace) -> None:
        self.flow = flow
        self.start = self.end = start
        self.pace = pace
        self.timings: list[Timing] = []
        self.cycles: list[float] = []
        self.rings: dict[Buffer, Ring] = {}
        # Buffers that are written or read here for the last time, and are whole.
        self.results: dict[Buffer, None] = {}
        self.sources: list[Buffer] = []
        self.recomputes = False
        self._lasting_bytes = 0
        self._passing_bytes: list[int] = []
        self._ring_traffic = 0
        self._strangers = 0
        self._pointless_bytes = math.inf

    def extend(self) -> bool:
        """Take in the next call, if it can be fused."""
        index = self.end
        timing = self._timing(index) if index < len(self.flow.calls) else None
        if timing is None:
            return False
        call = self.flow.calls[index]
        self._strangers += not any(self._is_known(buffer) for buffer, _ in self.flow.reads[index])
        self.end += 1
        self.timings.append(timing)
        self.cycles.append(self._cycles(index, timing))
        self._passing_bytes.append(self.flow.aligned(call.scratch_bytes))
        self.results.update(
            (item, None) for item in self.flow.writes[index] if item.born >= self.start
        )
        self._recompute_input(index)
        for buffer in dict.fromkeys(buffer for buffer, _ in self.flow.reads[index]):
            if buffer.dies == index and buffer.born < self.start:
                self.sources.append(buffer)
            elif buffer.dies == index:
                del self.results[buffer]
                self._ring_traffic += buffer.size
                self._size_ring(buffer)
        self._note_cut()
        return True

    @property
    def is_overgrown(self) -> bool:
        """Cut in two at some point, this stage and any longer one would need less RAM."""
        return self._lasting_bytes > self._pointless_bytes or self._strangers > _MOST_STRANGERS

    @property
    def inner_bytes(self) -> int:
        """Rings and scratch."""
        return self._lasting_bytes + max(self._passing_bytes)

    @property
    def ram_bytes(self) -> int:
        whole = self.flow.live_before[self.start] + sum(buffer.size for buffer in self.results)
        return whole + self.inner_bytes

    @property
    def total_cycles(self) -> float:
        target = self.flow.target
        missed = sum(item.size for item in self.results if 2 * item.size > target.cache_bytes)
        if self.inner_bytes + self.flow.weight_bytes(self.start, self.end) > target.cache_bytes:
            missed += self._ring_traffic
        return sum(self.cycles) + missed * target.miss_cycles

    def timing_of(self, index: int) -> Timing:
        return self.timings[index - self.start]

    def steps(self) -> range:
        calls = self.flow.calls[self.start : self.end]
        first = min(timing.step_reaching(1) for timing in self.timings)
        ends = (
            timing.step_reaching(call.rows)
            for timing, call in zip(self.timings, calls, strict=True)
        )
        return range(first, max(ends) + 1)

    def overlap(self) -> Overlap | None:
        """The best way for the last call's output to take the place of a source."""
        outputs = self.flow.writes[self.end - 1]
        if not outputs or outputs[0].written is not self.flow.calls[self.end - 1].outputs[0]:
            return None
        largest = sorted(self.sources, key=lambda source: -source.size)[:2]
        found = (self._overlap(outputs[0], source) for source in largest)
        best = max(filter(None, found), key=lambda item: item.saving, default=None)
        return best if best and best.saving > 0 else None

    def _is_known(self, buffer: Buffer) -> bool:
        if buffer.born >= self.start:
            return True
        return buffer.first_reader_from(self.start) < buffer.first_reader_from(self.end)

    def _note_cut(self) -> None:
        """A cut here holds the results whole, which beats adding more than that in rings."""
        results = sum(buffer.size for buffer in self.results)
        if results <= self._lasting_bytes + sum(buffer.size for buffer in self.sources):
            self._pointless_bytes = min(self._pointless_bytes, self._lasting_bytes + results)

    def _timing(self, index: int) -> Timing | None:
        call = self.flow.calls[index]
        if self.pace.rows == 0:
            return Timing.source(call.rows) if index == self.start else None
        if call.rows == 1 or any(item.written is None for item in self.flow.writes[index]):
            return None
        feeds = []
        for buffer, operand in self.flow.reads[index]:
            if buffer.born >= self.start:
                written = buffer.written
                if not (
                    operand.reach and written and written.reach and written.rows == operand.rows
                ):
                    return None
                feeds.append(Feed(self.timing_of(buffer.born), operand.reach, operand.row_bytes))
        return follow(feeds, self.pace.least_rows) if feeds else self._source_timing(call.rows)

    def _source_timing(self, rows: int) -> Timing:
        """A call that waits for nothing here keeps pace with the first, by its share of rows."""
        halvings = round(math.log2(self.flow.calls[self.start].rows / rows))
        advance = max(int(self.pace.rows * 2.0**-halvings), self.pace.least_rows)
        return Timing.source(
            advance, min(max(int(advance * 2.0**halvings) // self.pace.rows, 1), 4096)
        )

    def _cycles(self, index: int, timing: Timing) -> float:
        call = self.flow.calls[index]
        firings = (call.rows - 1 + -timing.lead % timing.advance) // timing.advance + 1
        pixels = min(timing.span, call.rows) * call.columns
        waste = (pixels + -pixels % call.tile_pixels) / pixels * timing.span / timing.advance
        overhead = self.flow.target.firing_cycles + call.firing_cycles
        return self.flow.cycles[index] * waste + firings * overhead

    def _size_ring(self, buffer: Buffer) -> None:
        if buffer in self.rings:
            self._count(buffer, -1)
        writer = self.timing_of(buffer.born)
        rows, transient = 1, True
        for index, operand in buffer.readers:
            assert operand.reach
            feed, reader = Feed(writer, operand.reach, operand.row_bytes), self.timing_of(index)
            rows = min(max(rows, feed.ring_rows(reader)), operand.rows)
            transient = transient and feed.is_transient(reader)
        self.rings[buffer] = Ring(rows, self.flow.aligned(rows * operand.row_bytes), transient)
        self._count(buffer, +1)

    def _count(self, buffer: Buffer, sign: int) -> None:
        ring = self.rings[buffer]
        if not ring.transient:
            self._lasting_bytes += sign * ring.size
            return
        for position in range(buffer.born - self.start, buffer.dies - self.start + 1):
            self._passing_bytes[position] += sign * ring.size

    def _recompute_input(self, index: int) -> None:
        """Trade the wide ring that this call reads for a narrow one before its writer."""
        reads = self.flow.reads[index]
        if self.pace.recompute == 1 or len(reads) != 1:
            return
        buffer, operand = reads[0]
        if buffer.born < self.start or len(buffer.readers) > 1 or buffer.dies != index:
            return
        assert operand.reach
        timing = on_demand(self.timing_of(index), operand.reach)
        affordable = 1 < timing.span / timing.advance <= self.pace.recompute
        if operand.reach.repeat == 1 and affordable and self._is_expansion(buffer.born):
            self.recomputes = True
            self.timings[buffer.born - self.start] = timing
            self.cycles[buffer.born - self.start] = self._cycles(buffer.born, timing)
            for narrow, _ in self.flow.reads[buffer.born]:
                if narrow in self.rings:
                    self._size_ring(narrow)

    def _is_expansion(self, index: int) -> bool:
        call = self.flow.calls[index]
        if Split.ROWS not in call.split or len(call.outputs) > 1:
            return False
        narrow_bytes = 0
        for buffer, operand in self.flow.reads[index]:
            if buffer.born >= self.start:
                writer = self.timing_of(buffer.born)
                assert operand.reach
                if writer.span != writer.advance or operand.reach.repeat != 1:
                    return False
                narrow_bytes += operand.row_bytes * operand.reach.stride
        return call.outputs[0].row_bytes >= _WORTHWHILE_EXPANSION * narrow_bytes

    def _overlap(self, output: Buffer, source: Buffer) -> Overlap | None:
        last = self.flow.calls[self.end - 1]
        readers = source.readers[source.first_reader_from(self.start) :]
        if self.pace.rows == 0:
            same_size = source.tensor.nbytes == output.tensor.nbytes
            return Overlap(output, source, 0) if last.in_place and same_size else None
        written, writer = last.outputs[0], self.timings[-1]
        if written.reach is None:
            return None
        first_step, last_step = writer.step_reaching(1), writer.step_reaching(last.rows)
        distance = 1
        for index, operand in readers:
            reader = self.timing_of(index)
            if operand.reach is None or operand.reach.repeat > 1 or writer.period % reader.period:
                return None
            # The gap is linear in the step, but for a bend where the reader leaves the padding.
            bend = reader.step_reaching(operand.reach.before // operand.reach.stride + reader.span)
            bend -= (bend - first_step) % writer.period
            near_bend = (bend + turn * writer.period for turn in (-1, 0, 1, 2))
            for step in (first_step, *near_bend, last_step - writer.period, last_step):
                if first_step <= step <= last_step:
                    # A reader before the writer has had its turn in this step.
                    upcoming = reader.end_at(step) + (reader.advance if index < self.end - 1 else 0)
                    kept = max(operand.reach.first(upcoming - reader.span), 0) * operand.row_bytes
                    reached = min(writer.end_at(step), last.rows) * written.row_bytes
                    distance = max(distance, reached - kept)
        return Overlap(output, source, self.flow.aligned(distance))
