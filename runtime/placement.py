"""Where the converter put each operator of a model for an NPU, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

from .description import NpuReport, PartitionInfo, Placement
from .errors import ModelFileError
from .report import Report
from .schema.operations import all_operations
from .tables import Tables


def npu_extras(npu: NpuReport) -> dict[str, Any]:
    return {"npu": astuple(npu)}


def stored_npu_report(report: Report) -> NpuReport | None:
    if (content := (report.extras or {}).get("npu")) is None:
        return None
    try:
        backend, device, policy, costs, partitions, operators = content[:6]
        infos = tuple(
            PartitionInfo(int(macs), int(blob), int(scratch), int(edge), bool(has), float(time))
            for macs, blob, scratch, edge, has, time, *_ in partitions
        )
        indices: dict[Any, int | None] = {None: None} | {at: at for at in range(len(infos))}
        placements = tuple(
            Placement(str(name), str(kind), int(macs), indices[partition], str(reason))
            for name, kind, macs, partition, reason, *_ in operators
        )
    except (LookupError, TypeError, ValueError, OverflowError):
        raise ModelFileError(
            "The file is damaged: its placement is unreadable. Convert it again."
        ) from None
    return NpuReport(str(backend), str(device), str(policy), str(costs), infos, placements)


def as_run(tables: Tables, failures: Sequence[str | None]) -> tuple[Placement, ...]:
    """`failures` holds why the NPU did not run each partition, or None where it did."""
    stored = stored_npu_report(tables.report)
    if stored is None:
        reason = "the model was converted without --npu"
        return tuple(
            Placement(
                layer.name, all_operations()[operator.opcode].__name__, layer.macs, None, reason
            )
            for layer, operator in zip(tables.report.layers, tables.operators, strict=True)
        )
    reasons: dict[int | None, str] = {at: why for at, why in enumerate(failures) if why}
    return tuple(
        replace(item, reason=reasons[item.partition], fell_back=True)
        if item.partition in reasons
        else item
        for item in stored.operators
    )


def npu_mac_share(placements: Sequence[Placement]) -> float:
    total = sum(item.macs for item in placements)
    return sum(item.macs for item in placements if item.on_npu) / total if total else 0.0
