"""Proves that a plan never overwrites bytes that are still wanted.

It shares no logic with the planner: it replays the stage loop as the C core runs it, and tracks
which bytes of which tensor every address holds.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from ...graph import Tensor
from ...runtime.schema.container import Format, Region
from ...runtime.schema.operations.npu import NpuStart, NpuWait, session_bytes
from ..lowering.call import Call, Operand
from .plan import Plan, PlannedCall, PlannedRead, PlannedStage


class PlanError(AssertionError):
    """A fault in the planner, never in the user's input."""


@dataclass(frozen=True)
class _Run:
    """Adjacent bytes of `owner`, from its own offset `origin` on."""

    owner: Hashable
    origin: int
    region: Region
    address: int
    size: int


class _Memory:
    """One region, as intervals that each hold an owner at a fixed displacement."""

    def __init__(self, first: int, end: int) -> None:
        self._first, self._end = first, end
        self._starts = [0]
        self._tags: list[Hashable] = [None]

    def write(self, run: _Run) -> None:
        begin, end = run.address, run.address + run.size
        if begin < self._first or end > self._end:
            raise PlanError(f"{run} lies outside its region")
        low, high = bisect_left(self._starts, begin), bisect_right(self._starts, end)
        self._tags[low:high] = [(run.owner, run.origin - begin), self._tags[high - 1]]
        self._starts[low:high] = [begin, end]

    def holds(self, run: _Run) -> bool:
        low = bisect_right(self._starts, run.address) - 1
        high = bisect_left(self._starts, run.address + run.size)
        return all(tag == (run.owner, run.origin - run.address) for tag in self._tags[low:high])


class _Replay:
    def __init__(self, plan: Plan, npu_works: bool = False) -> None:
        self._plan = plan
        self._npu_works = npu_works
        self._fallback_count = self._fallback_left = 0
        self._reads = plan.reads
        self._started = self._arrived = 0
        instance = Format.INSTANCE_BYTES + len(plan.calls) + session_bytes(_partitions(plan))
        self._memories = {
            Region.ARENA: _Memory(instance, plan.ram_bytes - Format.OVERREAD_BYTES),
            Region.FAST: _Memory(0, plan.fast_bytes - Format.OVERREAD_BYTES),
        }

    def run(self) -> None:
        program = self._plan.program
        states = [state.current for state in program.states]
        given = [port.buffer for port in program.inputs if port.streamed_rows is None] + states
        self._write([run for tensor in given for run in self._whole(tensor)], "the start")
        for _ in self._plan.resident:
            self._await_read()
        for stage in self._plan.stages:
            if self._is_skipped(stage):
                continue
            if stage.read:
                self._await_read()
            done = [0] * len(stage.calls)
            for step in range(stage.steps):
                for position, planned in enumerate(stage.calls):
                    done[position] = self._step(planned, step, done[position])
            if done != [planned.call.rows for planned in stage.calls]:
                raise PlanError(f"the stage of {stage.calls[0].call.name!r} ends too early")
        results = [port.buffer for port in program.outputs] + states
        self._expect([run for tensor in results for run in self._whole(tensor)], "the end")
        self._expect(list(map(_read_run, self._plan.resident)), "the end")

    def _is_skipped(self, stage: PlannedStage) -> bool:
        if not self._fallback_left:
            return False
        if len(stage.calls) > self._fallback_left:
            raise PlanError(f"the stage of {stage.calls[0].call.name!r} outlasts its fallback")
        self._fallback_left -= len(stage.calls)
        return self._npu_works

    def _await_npu(self, call: Call) -> None:
        """The NPU may have written at any time since its start; a failed one wrote anything."""
        inputs, outputs = (
            [run for item in operands for run in self._whole(item.tensor)]
            for operands in (call.inputs, call.outputs)
        )
        self._expect(inputs + outputs, call.name)
        self._fallback_left = self._fallback_count
        if self._fallback_count and not self._npu_works:
            self._write([replace(run, owner="a failed NPU") for run in outputs], call.name)

    def _step(self, planned: PlannedCall, step: int, done: int) -> int:
        schedule, call = planned.schedule, planned.call
        firing, phase = divmod(step, schedule.period)
        end = schedule.lead + firing * schedule.advance
        rows = range(max(end - schedule.span, 0), min(end, call.rows))
        if phase != schedule.phase or not rows:
            return done
        if rows.start > done:
            raise PlanError(f"{call.name!r} skips rows")
        for _ in planned.reads:
            self._fire(planned, rows, [self._await_read()])
        if planned.choices:
            self._fire(planned, rows, [self._look_up(planned)])
        elif not planned.reads:
            self._fire(planned, rows, self._pinned_weights(planned))
        return rows.stop

    def _await_read(self) -> _Run:
        """A read may write at any time after its start, so nothing else may until it ends."""
        if self._started == self._arrived:
            self._start_read()
        run = _read_run(self._reads[self._arrived])
        self._expect([run], "a read")
        self._arrived += 1
        if self._arrived < len(self._reads) and self._reads[self._arrived].early:
            self._start_read()
        return run

    def _look_up(self, planned: PlannedCall) -> _Run:
        if self._started > self._arrived:
            raise PlanError(f"a read is in flight at the lookup {planned.call.name!r}")
        if len({read.destination for read in planned.choices}) > 1:
            raise PlanError(f"the reads of {planned.call.name!r} go to different places")
        run = _read_run(max(planned.choices, key=lambda read: read.size))
        self._write([run], "a lookup")
        return run

    def _start_read(self) -> None:
        self._write([_read_run(self._reads[self._started])], "a read")
        self._started += 1

    def _pinned_weights(self, planned: PlannedCall) -> list[_Run]:
        weights = planned.call.weights
        if not (weights and self._reads):
            return []
        for read in reversed(self._reads[: self._arrived]):
            for offset, piece in read.pieces:
                if (
                    read.destination + offset == planned.weights_at
                    and piece.obj is memoryview(weights.data).obj
                ):
                    return [_Run(read, offset, Region.ARENA, planned.weights_at, len(piece))]
        raise PlanError(f"no read has brought the weights of {planned.call.name!r}")

    def _fire(self, planned: PlannedCall, rows: range, weights: list[_Run]) -> None:
        call = planned.call
        if isinstance(call.operation, NpuWait):
            self._await_npu(call)
            return
        if isinstance(call.operation, NpuStart):
            self._fallback_count = call.operation.fallback_count
        reads = weights + [run for operand in call.inputs for run in self._runs(operand, rows)]
        writes = [run for operand in call.outputs for run in self._runs(operand, rows)]
        gathered = [item.tensor for item in call.outputs if item.reach is None and rows.start > 0]
        self._expect(reads + [run for tensor in gathered for run in self._whole(tensor)], call.name)
        if call.in_place:
            first = list(self._runs(call.outputs[0], rows))
            taken = {(run.region, run.address, run.size) for run in first}
            reads = [run for run in reads if (run.region, run.address, run.size) not in taken]
        if call.scratch_bytes:
            scratch = planned.scratch
            writes.append(_Run("scratch", 0, scratch.region, scratch.offset, call.scratch_bytes))
        self._write(writes, call.name)
        self._expect(reads, call.name)

    def _write(self, runs: list[_Run], when: str) -> None:
        for run in runs:
            self._memories[run.region].write(run)
        self._expect(runs, when)

    def _expect(self, runs: list[_Run], when: str) -> None:
        for run in runs:
            if not self._memories[run.region].holds(run):
                raise PlanError(f"at {when!r}, {run} is missing or overwritten")

    def _whole(self, tensor: Tensor) -> Iterator[_Run]:
        if not tensor.is_constant and tensor.nbytes:
            place = self._plan.places[tensor]
            if place.ring_rows is not None:
                raise PlanError(f"{tensor.name!r} is wanted whole, but is a ring")
            yield _Run(tensor, 0, place.region, place.offset, tensor.nbytes)

    def _runs(self, operand: Operand, rows: range) -> Iterator[_Run]:
        tensor, reach = operand.tensor, operand.reach
        if reach is None or tensor.is_constant or not tensor.nbytes:
            yield from self._whole(tensor)
            return
        place, length = self._plan.places[tensor], operand.row_bytes
        ring = place.ring_rows or operand.rows
        row = max(rows.start // reach.repeat * reach.stride - reach.before, 0)
        end = min(rows[-1] // reach.repeat * reach.stride - reach.before + reach.size, operand.rows)
        while row < end:
            count = min(end - row, ring - row % ring)
            yield _Run(
                tensor,
                row * length,
                place.region,
                place.offset + row % ring * length,
                count * length,
            )
            row += count


def _read_run(read: PlannedRead) -> _Run:
    return _Run(read, 0, Region.ARENA, read.destination, read.size)


def _partitions(plan: Plan) -> int:
    return sum(isinstance(item.call.operation, NpuStart) for item in plan.calls)


def verify_plan(plan: Plan) -> None:
    for part in [entry.plan for entry in plan.entries] or [plan]:
        _Replay(part).run()
    if _partitions(plan):
        _Replay(plan, npu_works=True).run()
