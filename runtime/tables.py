"""The tables of a file that the core has opened, as Python records."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import TypeVar

from .errors import ModelFileError
from .report import Report
from .schema.container import Entry, Feature, Header, Operator, Port, Read, Section, Stage, View
from .schema.operations.npu import NpuStart, NpuWait
from .schema.record import Record

RecordType = TypeVar("RecordType", bound=Record)


class Tables:
    def __init__(self, data: bytes | memoryview) -> None:
        self._data = data
        self.header = header = Header.unpack(data)
        self.inputs = self._records(Port, header.inputs)
        self.outputs = self._records(Port, header.outputs)
        self.stages = self._records(Stage, header.stages)
        self.operators = self._records(Operator, header.operators)
        self.views = self._records(View, header.views)
        self.reads = self._records(Read, header.reads)
        has_entries = header.features & Feature.ENTRIES
        self.entries = self._records(Entry, header.entries) if has_entries else []
        try:
            self.report = Report.unpack(data[header.report.offset :][: header.report.count])
            if len(self.report.layers) != len(self.operators):
                raise ValueError("the report is of another model")
        except ValueError as error:
            raise ModelFileError(f"The file is damaged: {error}. Convert it again.") from None

    def of_entry(self, number: int) -> Tables:
        """As if the file had this entry point alone, and no reads for its lookups."""
        if not self.entries:
            return self
        entry, own = self.entries[number], copy(self)
        own.inputs = self._records(Port, entry.inputs)
        own.outputs = self._records(Port, entry.outputs)
        own.stages = self.stages[entry.first_stage :][: entry.stage_count]
        count = sum(stage.operator_count for stage in own.stages)
        operators = self.operators[entry.first_operator :][:count]
        own.operators = [replace(x, read_count=0) if x.looks_up else x for x in operators]
        own.reads = self.reads[: self.header.resident_reads]
        own.reads += self.reads[entry.first_read :][: entry.read_count]
        layers = self.report.layers[entry.first_operator :][:count]
        own.report = replace(
            self.report,
            layers=layers,
            macs=sum(layer.macs for layer in layers),
            waiting_cycles=sum(self.report.entry_waiting_cycles[number : number + 1]),
        )
        return own

    def operands(self, operator: Operator) -> tuple[list[View], list[View]]:
        """An operator's inputs and outputs."""
        split = operator.first_view + operator.input_count
        return self.views[operator.first_view : split], self.views[
            split : split + operator.output_count
        ]

    def fallbacks(self) -> dict[int, int]:
        """The partition that each operator of a CPU fallback stands in for."""
        found: dict[int, int] = {}
        start = NpuStart()
        for index, operator in enumerate(
            self.operators if self.header.features & Feature.NPU else []
        ):
            if operator.opcode == NpuStart.opcode:
                offset = self.header.parameters.offset + operator.parameters_offset
                start = NpuStart.unpack(self._data, offset)
            elif operator.opcode == NpuWait.opcode:
                following = range(index + 1, index + 1 + start.fallback_count)
                found.update(dict.fromkeys(following, start.partition))
        return found

    def _records(self, kind: type[RecordType], section: Section) -> list[RecordType]:
        offsets = (section.offset + index * section.stride for index in range(section.count))
        return [kind.unpack(self._data, offset) for offset in offsets]
