"""What a file holds and needs, for `inspect` and its report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from .model_file import ModelFile
from .placement import NpuReport, npu_mac_share
from .schema.container import Header, Operator, Read, Region, Stage, View
from .schema.operations import all_operations
from .schema.operations.npu import NpuStart, NpuWait
from .tables import Tables
from .tensors import TensorInfo

BufferKind = Literal[
    "instance", "state", "input", "output", "activation", "ring", "scratch", "weights"
]


@dataclass(frozen=True)
class OperatorInfo:
    name: str
    kind: str
    # The kernel that it got on this machine.
    kernel: str
    stage: int
    shape: tuple[int, ...]
    macs: int
    macs_executed: int
    weight_bytes: int
    rows_per_step: int
    estimated_cycles: int
    # It runs only where the NPU does not run this partition.
    fallback_of: int | None = None


@dataclass(frozen=True)
class StageInfo:
    first_operator: int
    operator_count: int
    steps: int
    # The most bytes of the arena that are in use during it.
    ram_bytes: int


@dataclass(frozen=True)
class BufferInfo:
    name: str
    kind: BufferKind
    region: Literal["arena", "fast"]
    offset: int
    size: int
    first_operator: int
    last_operator: int


@dataclass(frozen=True)
class CurvePoint:
    ram_bytes: int
    estimated_cycles: int


@dataclass(frozen=True)
class Description:
    target: str
    # The clock that turns estimated cycles into a time.
    megahertz: int
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    ram_bytes: int
    fast_ram_bytes: int
    file_bytes: int
    weight_bytes: int
    macs: int
    macs_executed: int
    flash_read_bytes: int
    flash_reads: int
    npu_mac_share: float
    stream_input: bool
    estimated_cycles: int
    stages: tuple[StageInfo, ...]
    operators: tuple[OperatorInfo, ...]
    buffers: tuple[BufferInfo, ...]
    curve: tuple[CurvePoint, ...]
    # Of the RAM: streamed weights that are read only once, and state that nothing clears.
    resident_bytes: int = 0
    cache_bytes: int = 0
    # The entry point that is described, and each one's most tokens in a run.
    entry: str = "main"
    entries: dict[str, int] = field(default_factory=dict)
    context: int = 0
    attachment_bytes: dict[str, int] = field(default_factory=dict)
    # For a model that was converted with --npu.
    npu: NpuReport | None = None


def describe_entry(file: ModelFile, number: int, kernels: Sequence[str]) -> Description:
    entry, tables = file.entries[number], Tables(file.data).of_entry(number)
    return replace(
        describe(tables, entry.inputs, entry.outputs, kernels[file.operators_of(number)]),
        resident_bytes=sum(read.bytes for read in tables.reads[: file.header.resident_reads]),
        cache_bytes=file.header.cache_bytes,
        entry=entry.name,
        entries={each.name: each.max_length for each in file.entries},
        context=file.context,
        attachment_bytes={name: len(data) for name, data in file.attachments().items()},
    )


def describe(
    tables: Tables,
    inputs: Sequence[TensorInfo],
    outputs: Sequence[TensorInfo],
    kernels: Sequence[str],
) -> Description:
    header, report = tables.header, tables.report
    stage_of = [
        index for index, stage in enumerate(tables.stages) for _ in range(stage.operator_count)
    ]
    npu, fallbacks = NpuReport.stored(report), tables.fallbacks()
    operators = tuple(
        replace(_operator(tables, index, stage, kernels[index]), fallback_of=fallbacks.get(index))
        for index, stage in enumerate(stage_of)
    )
    planned = [item for item in operators if item.fallback_of is None]
    buffers = tuple(_Lifetimes(tables, inputs, outputs).buffers())
    repeated = tables.reads[header.resident_reads :]
    return Description(
        target=report.target,
        megahertz=report.megahertz,
        inputs=tuple(inputs),
        outputs=tuple(outputs),
        ram_bytes=header.ram_bytes,
        fast_ram_bytes=header.fast_bytes,
        file_bytes=header.metadata_bytes + header.weights_bytes,
        weight_bytes=header.weights_bytes + header.constants.count,
        macs=report.macs,
        macs_executed=report.macs + sum(item.macs_executed - item.macs for item in planned),
        flash_read_bytes=sum(read.bytes for read in repeated),
        flash_reads=len(repeated),
        npu_mac_share=npu_mac_share(npu.operators) if npu else 0.0,
        stream_input=any(port.view.region == Region.CALLBACK for port in tables.inputs),
        estimated_cycles=report.waiting_cycles + sum(item.estimated_cycles for item in planned),
        stages=tuple(_stages(tables, buffers)),
        operators=operators,
        buffers=buffers,
        curve=tuple(CurvePoint(*point) for point in report.curve),
        npu=npu,
    )


def _operator(tables: Tables, index: int, stage: int, kernel: str) -> OperatorInfo:
    operator, layer = tables.operators[index], tables.report.layers[index]
    rows = _rows_computed(operator, tables.stages[stage].steps)
    return OperatorInfo(
        name=layer.name,
        kind=all_operations()[operator.opcode].snake_name(),
        kernel=kernel.removeprefix("pinf_"),
        stage=stage,
        shape=layer.shape,
        macs=layer.macs,
        macs_executed=layer.macs * rows // operator.rows,
        weight_bytes=-(-operator.channels // operator.panel_channels) * operator.panel_bytes,
        rows_per_step=min(operator.schedule.span, operator.rows),
        estimated_cycles=operator.row_cycles * operator.rows,
    )


def _rows_computed(operator: Operator, steps: int) -> int:
    schedule = operator.schedule
    if schedule.span <= schedule.advance:
        return operator.rows
    firings = range(len(range(schedule.phase, steps, schedule.period)))
    ends = (schedule.lead + firing * schedule.advance for firing in firings)
    return sum(max(min(end, operator.rows) - max(end - schedule.span, 0), 0) for end in ends)


def _stages(tables: Tables, buffers: Sequence[BufferInfo]) -> Iterator[StageInfo]:
    live: list[list[BufferInfo]] = [[] for _ in tables.operators]
    for buffer in buffers:
        for others in live[buffer.first_operator : buffer.last_operator + 1]:
            others.extend([buffer] if buffer.region == "arena" else [])
    first = 0
    for stage in tables.stages:
        used = max(map(_covered_bytes, live[first : first + stage.operator_count]), default=0)
        yield StageInfo(first, stage.operator_count, stage.steps, used)
        first += stage.operator_count


def _covered_bytes(buffers: Sequence[BufferInfo]) -> int:
    total = reached = 0
    for buffer in sorted(buffers, key=lambda item: item.offset):
        end = max(buffer.offset + buffer.size, reached)
        total += end - max(buffer.offset, reached)
        reached = end
    return total


class _Lifetimes:
    """Recovers the buffers from the views: a write begins one, and reads prolong it."""

    def __init__(
        self, tables: Tables, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]
    ) -> None:
        self._tables = tables
        self._inputs, self._outputs = inputs, outputs
        self._end = max(len(tables.operators) - 1, 0)
        self._reads = iter(tables.reads)
        self._found: list[BufferInfo] = []
        self._latest: dict[tuple[int, int, int], int] = {}
        # Rings that so far were read only in the step that wrote them.
        self._passing: dict[int, Operator] = {}
        self._fallbacks = tables.fallbacks()
        # The last partition's outputs, which its wait and its fallback write again.
        self._promised: set[tuple[int, int, int]] = set()

    def buffers(self) -> list[BufferInfo]:
        tables, header = self._tables, self._tables.header
        self._found.append(
            BufferInfo("instance", "instance", "arena", 0, header.state_offset, 0, self._end)
        )
        self._found.append(
            BufferInfo(
                "state",
                "state",
                "arena",
                header.state_offset,
                _state_end(header) - header.state_offset,
                0,
                self._end,
            )
        )
        for info, port in zip(self._inputs, tables.inputs, strict=True):
            self._begin(info.name, "input", port.view, 0, 0)
        for read in islice(self._reads, header.resident_reads):
            self._add_weights("resident weights", read, range(self._end + 1))
        first = 0
        for stage in tables.stages:
            span = range(first, first + stage.operator_count)
            for index in span:
                self._visit(index, span)
            self._add_reads(stage, span)
            first = span.stop
        for info, port in zip(self._outputs, tables.outputs, strict=True):
            if (at := self._latest.get(_key(port.view))) is not None:
                self._found[at] = replace(
                    self._found[at], name=info.name, kind="output", last_operator=self._end
                )
        return [buffer for buffer in self._found if buffer.size]

    def _add_reads(self, stage: Stage, span: range) -> None:
        count = stage.read_count + sum(self._tables.operators[index].read_count for index in span)
        by_length = sorted(islice(self._reads, count), key=lambda read: read.bytes)
        for read in {read.destination: read for read in by_length}.values():
            self._add_weights("streamed weights", read, span)

    def _add_weights(self, name: str, read: Read, span: range) -> None:
        self._found.append(
            BufferInfo(
                name, "weights", "arena", read.destination, read.bytes, span.start, span.stop - 1
            )
        )

    def _visit(self, index: int, stage: range) -> None:
        operator, name = self._tables.operators[index], self._tables.report.layers[index].name
        inputs, outputs = self._tables.operands(operator)
        for view in inputs:
            if (at := self._latest.get(_key(view))) is not None:
                self._prolong(at, operator, index, stage)
        if operator.opcode == NpuStart.opcode:
            self._begin("NPU scratch", "scratch", outputs.pop(), index, index)
            self._promised = set(map(_key, outputs))
        rewrites = operator.opcode == NpuWait.opcode or index in self._fallbacks
        for view in outputs:
            is_ring = view.ring_rows < view.rows
            if rewrites and _key(view) in self._promised and _key(view) in self._latest:
                self._prolong(self._latest[_key(view)], operator, index, stage)
            elif is_ring and view.ring_rows <= operator.schedule.span:
                self._passing[len(self._found)] = operator
                self._begin(name, "ring", view, index, index)
            else:
                self._begin(name, "ring" if is_ring else "activation", view, stage.start, stage[-1])
        scratch = View(
            operator.scratch_offset, operator.scratch_bytes, 1, 1, operator.scratch_region
        )
        self._found.append(_buffer(name, "scratch", scratch, index, index))

    def _begin(self, name: str, kind: BufferKind, view: View, first: int, last: int) -> None:
        header = self._tables.header
        in_state = view.region == Region.ARENA and view.offset < _state_end(header)
        if view.region in (Region.ARENA, Region.FAST) and not in_state:
            self._latest[_key(view)] = len(self._found)
            self._found.append(_buffer(name, kind, view, first, last))

    def _prolong(self, at: int, reader: Operator, index: int, stage: range) -> None:
        buffer, writer = self._found[at], self._passing.get(at)
        if writer and (reader.schedule.phase - writer.schedule.phase) % writer.schedule.period == 0:
            self._found[at] = replace(buffer, last_operator=index)
        else:
            self._passing.pop(at, None)
            first = min(buffer.first_operator, stage.start)
            self._found[at] = replace(buffer, first_operator=first, last_operator=stage[-1])


def _state_end(header: Header) -> int:
    return header.state_offset + header.state.count + header.cache_bytes


def _key(view: View) -> tuple[int, int, int]:
    return view.region, view.offset, view.ring_rows * view.row_bytes


def _buffer(name: str, kind: BufferKind, view: View, first: int, last: int) -> BufferInfo:
    size = view.ring_rows * view.row_bytes
    return BufferInfo(
        name,
        kind,
        "fast" if view.region == Region.FAST else "arena",
        view.offset,
        size,
        first,
        last,
    )
