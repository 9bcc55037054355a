"""Working out a `Description` from a file's tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .description import BufferInfo, CurvePoint, Description, OperatorInfo, StageInfo
from .lifetimes import Lifetimes
from .model_file import ModelFile
from .placement import npu_mac_share, stored_npu_report
from .schema.container import Operator, Region
from .schema.operations import all_operations
from .tables import Tables
from .tensors import TensorInfo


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
    npu, fallbacks = stored_npu_report(report), tables.fallbacks()
    operators = tuple(
        replace(_operator(tables, index, stage, kernels[index]), fallback_of=fallbacks.get(index))
        for index, stage in enumerate(stage_of)
    )
    planned = [item for item in operators if item.fallback_of is None]
    buffers = tuple(Lifetimes(tables, inputs, outputs).buffers())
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
