"""Partition, compile, check and plan; move what fails to the CPU, and go round again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Graph, Node, Tensor
from ...platforms.targets import Target
from ...quant.samples import Progress, silent, tracked
from ...runtime import ConversionError
from ...runtime.description import NpuReport
from ...runtime.schema.container import Format
from ...runtime.schema.operations.npu import NAME_BYTES, NpuStart, session_bytes
from ..budget import SMALLEST, Budget, plan_memory
from ..lowering.call import Call
from ..lowering.npu import Offloaded
from ..lowering.program import lower
from ..planner.dataflow import Dataflow
from ..planner.order import order_calls
from ..planner.plan import Plan
from .backend import Compiled
from .checking import Checker
from .compiler import Compiler, Faults
from .estimates import Estimates
from .options import NpuOptions
from .reasons import explain_placement, placement_notes, refusals
from .schedule import interleave
from .search import find_partitions
from .subgraphs import cut_out

# Where RAM is short, the nodes with at least this share of the largest's bytes leave together.
_CROWDING_SHARE = 0.8


@dataclass(frozen=True)
class Hybrid:
    plan: Plan
    # With the alignment that the NPU needs.
    target: Target
    report: NpuReport
    notes: tuple[str, ...]


def offload(
    graph: Graph,
    target: Target,
    budget: Budget,
    options: NpuOptions,
    name: str = "The model",
    progress: Progress = silent,
) -> Hybrid:
    lower(graph, target)  # It names all the operators that no side can run, in one message.
    return _Offloader(graph, target, budget, options, name, progress).run()


class _Offloader:
    def __init__(
        self,
        graph: Graph,
        target: Target,
        budget: Budget,
        options: NpuOptions,
        name: str,
        progress: Progress,
    ) -> None:
        backend = options.backend
        self._graph, self._budget, self._options = graph, budget, options
        self._name, self._progress = name, progress
        self._plain_target = target
        self._target = replace(target, alignment=max(target.alignment, backend.alignment))
        pinned = options.pinned(graph)
        verdicts = backend.survey(graph)
        self._barred = refusals(graph, verdicts) | pinned
        estimates = Estimates.of(graph, target, verdicts, backend.costs)
        self._estimates = estimates.measured(options.profile) if options.profile else estimates
        self._compiler = Compiler(backend, graph)
        tolerance = backend.tolerance
        self._checker = None if tolerance is None else Checker(backend, graph, tolerance)
        self._fallbacks: dict[tuple[Node, ...], tuple[Call, ...]] = {}
        self._cpu_plan: Plan | None = None

    def run(self) -> Hybrid:
        moved: Faults = {}
        while True:
            partitions = self._partitions()
            found = self._wrong_operators(partitions) or self._build(partitions)
            if not isinstance(found, dict):
                break
            moved |= found
            self._barred |= found
        plan, offloaded = found
        report = explain_placement(
            self._graph, offloaded, self._barred, self._estimates, self._options
        )
        target = self._target if offloaded else self._plain_target
        notes = (*self._graph.notes, *placement_notes(self._graph, report, moved))
        return Hybrid(plan, target, report, notes)

    def _partitions(self) -> list[Graph]:
        graph, greedy = self._graph, self._options.policy == "max"
        groups = find_partitions(self._estimates.problem(graph, self._barred, greedy=greedy))
        parts = (cut_out(graph, [graph.nodes[number] for number in group]) for group in groups)
        return [part for part in parts if part.nodes]

    def _wrong_operators(self, partitions: Sequence[Graph]) -> Faults:
        faults: Faults = {}
        if self._checker:
            for partition in tracked(
                partitions, len(partitions), "Checking the NPU", self._progress
            ):
                faults |= self._checker.wrong_operators(partition.nodes)
        return faults

    def _build(self, partitions: Sequence[Graph]) -> tuple[Plan, list[Offloaded]] | Faults:
        """Where RAM is short, overlap is given up first, then the speed that scratch buys."""
        if not partitions:
            return self._plan_without_npu(), []
        ram, crowded = self._budget.ram, list(partitions)
        tried = []
        for overlaps, limits in self._attempts(partitions):
            if short := [
                p for p, room in zip(partitions, limits, strict=True) if room and room < 0
            ]:
                crowded = short
                continue
            if faults := self._faults(partitions, limits):
                return faults
            compiled = list(map(self._compiler.compile, partitions, limits))
            hybrid, offloaded = self._assemble(partitions, compiled, overlaps)
            if (key := ([node.name for node in hybrid.nodes], compiled)) in tried:
                continue
            tried.append(key)
            rooms = self._rooms(hybrid, offloaded) if ram else []
            pairs = zip(offloaded, rooms, strict=False)
            if short := [item.graph for item, room in pairs if item.scratch.nbytes > room]:
                crowded = short
                continue
            try:
                plan = plan_memory(hybrid, self._target, self._budget, self._name)
                # Other budgets give other partitions, so this plan's curve would mislead.
                return replace(plan, curve=()), offloaded
            except ConversionError:
                if not ram:
                    raise
                crowded = list(partitions)
        self._plan_without_npu()  # If that fails too, its message says what would fit.
        return _crowding(crowded, ram or 0)

    def _attempts(self, partitions: Sequence[Graph]) -> Iterator[tuple[bool, Sequence[int | None]]]:
        """Whether to overlap, and each partition's scratch limit."""
        if self._budget.ram is None:
            yield True, [None] * len(partitions)
            return
        rooms = [0] * len(partitions)
        for overlaps in (True, False) if self._budget.ram != SMALLEST else ():
            drafts = [Compiled(b"", 0)] * len(partitions)
            rooms = self._rooms(*self._assemble(partitions, drafts, overlaps))
            yield overlaps, rooms
        yield False, [min(room, 0) for room in rooms]

    def _rooms(self, hybrid: Graph, offloaded: Sequence[Offloaded]) -> list[int]:
        """What the budget leaves for each partition's scratch."""
        flow = Dataflow(lower(hybrid, self._target), self._target)
        fixed = flow.aligned(
            Format.INSTANCE_BYTES + len(flow.calls) + session_bytes(len(offloaded))
        )
        fixed += sum(flow.aligned(state.current.nbytes) for state in hybrid.states)
        rooms = []
        for scratch in (flow.buffers[item.scratch] for item in offloaded):
            held = max(flow.live_before[scratch.born + 1 : scratch.dies + 1]) - scratch.size
            room = (self._budget.ram or 0) - fixed - held - Format.OVERREAD_BYTES
            rooms.append(room - room % self._target.alignment)
        return rooms

    def _faults(self, partitions: Sequence[Graph], limits: Sequence[int | None]) -> Faults:
        faults: Faults = {}
        counted = tracked(partitions, len(partitions), "Compiling for the NPU", self._progress)
        for partition, limit in zip(counted, limits, strict=True):
            if refused := self._compiler.refused(partition, limit):
                faults |= refused
            elif self._checker:
                compiled = self._compiler.compile(partition, limit)
                faults |= self._checker.wrong_in_company(partition, compiled)
        return faults

    def _assemble(
        self, partitions: Sequence[Graph], compiled: Sequence[Compiled], overlaps: bool
    ) -> tuple[Graph, list[Offloaded]]:
        offloaded = list(map(self._offloaded, range(len(partitions)), partitions, compiled))
        cpu_seconds = self._estimates.cpu if overlaps else None
        return interleave(self._graph, offloaded, cpu_seconds), offloaded

    def _offloaded(self, index: int, partition: Graph, compiled: Compiled) -> Offloaded:
        backend, fallback = self._options.backend, self._fallback(partition)
        names = (tuple(text.encode()[: NAME_BYTES - 1]) for text in (backend.name, backend.device))
        record = NpuStart(index, compiled.version, len(fallback), *names)
        # Lowering drops a node whose output is empty.
        scratch = Tensor(f"scratch {index}", (max(compiled.scratch_bytes, 1),), np.dtype(np.uint8))
        seconds = sum(self._estimates.npu[node] for node in partition.nodes)
        if compiled.seconds is not None and not self._options.profile:
            seconds = compiled.seconds
        boundary = sum(tensor.nbytes for tensor in (*partition.inputs, *partition.outputs))
        seconds += self._estimates.overhead(boundary)
        return Offloaded(partition, record, compiled.blob, scratch, seconds, fallback)

    def _fallback(self, partition: Graph) -> tuple[Call, ...]:
        if self._options.fallback and partition.nodes not in self._fallbacks:
            flow = order_calls(lower(partition, self._target), self._target)
            self._fallbacks[partition.nodes] = flow.calls
        return self._fallbacks.get(partition.nodes, ())

    def _plan_without_npu(self) -> Plan:
        if self._cpu_plan is None:
            self._cpu_plan = plan_memory(self._graph, self._plain_target, self._budget, self._name)
        return self._cpu_plan


def _crowding(partitions: Sequence[Graph], ram: int) -> Faults:
    """An NPU holds a layer's tensors whole, where the CPU needs a few rows of them."""
    sizes = {
        node: sum(t.nbytes for t in (*node.inputs, *node.outputs) if not t.is_constant)
        for partition in partitions
        for node in partition.nodes
    }
    least = min(_CROWDING_SHARE * max(sizes.values()), ram)
    return {
        node: "its partition does not fit --ram: it was among the largest layers there"
        for node, size in sizes.items()
        if size >= least
    }
