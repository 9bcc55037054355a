"""A plan as the bytes of a `.pinf` file."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..graph import Array, Tensor
from ..platforms.targets import Target
from ..runtime import ConversionError
from ..runtime.library import checksum
from ..runtime.report import Report
from ..runtime.schema import container
from ..runtime.schema.container import (
    ElementType,
    Feature,
    Format,
    Header,
    Region,
    Section,
    Split,
    View,
)
from ..runtime.schema.record import Record
from .blob import Blob, Piece
from .lowering.call import Operand
from .lowering.npu import count_partitions
from .lowering.program import Port
from .planner.plan import Plan, PlannedCall
from .read_table import ReadTable


class _Writer:
    def __init__(self, plan: Plan, target: Target) -> None:
        self._plan = plan
        self._target = target
        self._views: list[View] = []
        self._names = Blob(1)
        self._parameters = Blob(Format.ALIGNMENT)
        self._constants = Blob(Format.ALIGNMENT)
        self._weights = Blob(target.alignment)
        self._reads = ReadTable(plan.reads, summed=target.cache_bytes > 0)

    def write(self, report: Report) -> list[Piece]:
        metadata = bytearray(Header.packed_size())
        header = self._write_tables(metadata, report)
        metadata += bytes(-len(metadata) % (self._plan.read_alignment or self._target.alignment))
        header = replace(
            header,
            metadata_bytes=len(metadata),
            weights_bytes=self._weights.size,
            weights_checksum=_blocks_checksum(self._weights.pieces),
        )
        metadata[: Header.packed_size()] = header.pack()
        sealed = replace(header, checksum=checksum(metadata[Format.CHECKED_FROM :]))
        metadata[: Header.packed_size()] = sealed.pack()
        return [bytes(metadata), *self._weights.pieces]

    def _write_tables(self, metadata: bytearray, report: Report) -> Header:
        plan = self._plan
        self._names.add(b"\0")
        entries = list(self._entries(metadata))
        inputs, outputs = (
            (entries[0].inputs, entries[0].outputs) if entries else self._ports(metadata, plan)
        )
        stages = [
            container.Stage(len(stage.calls), stage.steps, bool(stage.read))
            for stage in plan.stages
        ]
        operators = list(map(self._operator, plan.calls))
        reads = self._reads.write(self._weights)
        attachments = [self._attached(metadata, *item) for item in plan.attachments.items()]
        self._constants.allow_overread()
        self._weights.allow_overread()
        return Header(
            magic=Format.MAGIC,
            version=Format.VERSION,
            header_bytes=Header.packed_size(),
            features=self._features(),
            ram_bytes=plan.ram_bytes,
            fast_bytes=plan.fast_bytes,
            scratch_bytes=max((item.call.scratch_bytes for item in plan.calls), default=0),
            state_offset=plan.state_offset,
            read_alignment=plan.read_alignment,
            resident_reads=len(plan.resident),
            context=plan.context,
            partitions=count_partitions(plan.program.calls),
            cache_bytes=plan.cache_bytes,
            inputs=inputs,
            outputs=outputs,
            stages=_table(metadata, container.Stage, stages),
            operators=_table(metadata, container.Operator, operators),
            views=_table(metadata, View, self._views),
            reads=_table(metadata, container.Read, reads),
            parameters=_section(metadata, self._parameters.joined()),
            names=_section(metadata, self._names.joined()),
            state=_section(metadata, self._initial_state()),
            report=_section(metadata, report.pack()),
            constants=_section(metadata, self._constants.joined()),
            entries=_table(metadata, container.Entry, entries),
            attachments=_table(metadata, container.Attached, attachments),
        )

    def _entries(self, metadata: bytearray) -> Iterator[container.Entry]:
        stage, operator, read = 0, 0, len(self._plan.resident)
        for entry in self._plan.entries:
            plan = entry.plan
            inputs, outputs = self._ports(metadata, plan)
            stages, reads = len(plan.stages), len(plan.reads) - len(plan.resident)
            name = self._name(entry.name)
            yield container.Entry(
                name, entry.max_length, inputs, outputs, stage, stages, operator, read, reads
            )
            stage, operator, read = stage + stages, operator + len(plan.calls), read + reads

    def _ports(self, metadata: bytearray, plan: Plan) -> Iterator[Section]:
        for ports in (plan.program.inputs, plan.program.outputs):
            yield _table(metadata, container.Port, list(map(self._port, ports)))

    def _attached(self, metadata: bytearray, name: str, data: bytes) -> container.Attached:
        return container.Attached(self._name(name), _section(metadata, data).offset, len(data))

    def _name(self, name: str) -> int:
        return self._names.add(name.replace("\0", "").encode(errors="replace") + b"\0")

    def _features(self) -> Feature:
        features = Feature.FAST_RAM if self._plan.fast_bytes else Feature(0)
        if count_partitions(self._plan.program.calls):
            features |= Feature.NPU
        if self._plan.entries:
            features |= Feature.ENTRIES
        if any(port.streamed_rows for port in self._plan.program.inputs):
            features |= Feature.STREAM_INPUT
        return features | Feature.STREAM_WEIGHTS if self._plan.read_alignment else features

    def _view(self, operand: Operand) -> View:
        tensor, rows = operand.tensor, operand.rows
        if tensor.data is not None:
            offset = self._constants.add(_stored_bytes(tensor.data, tensor))
            return View(offset, operand.row_bytes, rows, rows, Region.CONSTANTS)
        place = self._plan.places[tensor]
        return View(place.offset, operand.row_bytes, rows, place.ring_rows or rows, place.region)

    def _port(self, port: Port) -> container.Port:
        tensor, grid = port.tensor, port.tensor.quantization
        kind = ElementType.__members__.get(tensor.dtype.name.upper())
        if kind is None or len(tensor.shape) > Format.MAX_RANK:
            raise ConversionError(
                f"{tensor.name!r} is {tensor.dtype} with {len(tensor.shape)} axes. An input or "
                f"output must be float32, an integer or bool, with at most {Format.MAX_RANK} axes."
            )
        if port.streamed_rows:
            rows = port.streamed_rows
            view = View(0, tensor.nbytes // rows, rows, rows, Region.CALLBACK)
        else:
            view = self._view(Operand(port.buffer))
        name = self._name(tensor.name)
        scale, zero_point = (grid.scale, grid.zero_point) if grid else (0.0, 0)
        return container.Port(
            view, name, scale, zero_point, tensor.shape, len(tensor.shape), kind, port.per_token
        )

    def _operator(self, planned: PlannedCall) -> container.Operator:
        call = planned.call
        parameters = call.operation.pack()
        first_view = len(self._views)
        self._views.extend(self._view(operand) for operand in (*call.inputs, *call.outputs))
        operator = container.Operator(
            rows=call.rows,
            columns=call.columns,
            channels=call.channels,
            schedule=planned.schedule,
            row_cycles=min(int(planned.cycles / call.rows), 2**32 - 1),
            scratch_offset=planned.scratch.offset,
            scratch_bytes=call.scratch_bytes,
            scratch_region=planned.scratch.region,
            first_view=first_view,
            parameters_offset=self._parameters.add(parameters),
            parameters_bytes=len(parameters),
            panel_channels=call.panel_channels,
            opcode=call.operation.opcode,
            input_count=len(call.inputs),
            output_count=len(call.outputs),
            split=call.split | (Split.CHANNELS_FIRST if call.split_first == Split.CHANNELS else 0),
            token_rows=call.token_rows,
        )
        if call.weights is None:
            return operator
        streamed = self._plan.read_alignment > 0
        offset = planned.weights_at if streamed else self._weights.add(call.weights.data)
        return replace(
            operator,
            weights_offset=self._reads.first_choice(planned.choices) if planned.choices else offset,
            read_count=len(planned.choices or planned.reads),
            looks_up=bool(planned.choices),
            panel_bytes=call.panel_bytes,
            depth_group=call.weights.depth_group,
            weight_bits=call.weights.bits,
        )

    def _initial_state(self) -> bytes:
        image = b""
        for state in self._plan.program.states:
            if state.initial is not None:
                offset = self._plan.places[state.current].offset - self._plan.state_offset
                image = image.ljust(offset, b"\0") + _stored_bytes(state.initial, state.current)
        return image


def write_file(plan: Plan, target: Target, report: Report) -> list[Piece]:
    """The file in pieces, so that large weights are never in memory twice."""
    try:
        return _Writer(plan, target).write(report)
    except struct.error as error:
        raise ConversionError(f"The model is too large for the file format: {error}.") from None


def _blocks_checksum(pieces: Sequence[Piece]) -> int:
    total, block = 0, bytearray()
    for piece in pieces:
        for start in range(0, len(piece), Format.CHECKSUM_BLOCK):
            block += memoryview(piece)[start : start + Format.CHECKSUM_BLOCK]
            if len(block) >= Format.CHECKSUM_BLOCK:
                total = (31 * total + checksum(block[: Format.CHECKSUM_BLOCK])) % 2**32
                del block[: Format.CHECKSUM_BLOCK]
    return (31 * total + checksum(block)) % 2**32 if block else total


def _stored_bytes(values: Array, tensor: Tensor) -> bytes:
    return np.broadcast_to(values, tensor.shape).astype(tensor.dtype.newbyteorder("<")).tobytes()


def _section(metadata: bytearray, data: bytes | bytearray, stride: int = 1) -> Section:
    metadata += bytes(-len(metadata) % Format.ALIGNMENT)
    section = Section(len(metadata), len(data) // stride, stride)
    metadata += data
    return section


def _table(metadata: bytearray, kind: type[Record], records: Sequence[Record]) -> Section:
    return _section(metadata, b"".join(record.pack() for record in records), kind.packed_size())
