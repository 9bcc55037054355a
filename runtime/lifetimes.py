"""A file's buffers, and the operators between which each one lives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from .description import BufferInfo, BufferKind
from .schema.container import Header, Operator, Read, Region, Stage, View
from .schema.operations.npu import NpuStart, NpuWait
from .tables import Tables
from .tensors import TensorInfo


class Lifetimes:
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
