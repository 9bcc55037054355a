"""Where operators run and why, in words and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from ..runtime import Model, Placement
from ..runtime.description import NpuReport
from ..runtime.placement import npu_mac_share
from .terminal import format_bytes, format_count, format_seconds, print_heading, print_table

_MOST_CAUSES = 4


def place_text(operator: Placement) -> str:
    return f"NPU {operator.partition}" if operator.on_npu else "CPU"


def placement_json(operators: Sequence[Placement]) -> list[dict[str, object]]:
    return [asdict(item) | {"place": "npu" if item.on_npu else "cpu"} for item in operators]


def planned_facts(npu: NpuReport) -> list[tuple[str, str]]:
    facts = [("NPU", f"{npu.device}: {_share_text(npu.operators)}")]
    if npu.partitions:
        backed = all(partition.has_fallback for partition in npu.partitions)
        fallback = "with a CPU fallback" if backed else "with no CPU fallback"
        basis = f"--npu-policy {npu.policy}, on {npu.costs}"
        facts.append(("partitions", f"{len(npu.partitions)}, {fallback}; {basis}"))
    return facts + _cpu_facts(npu.operators)


def ran_facts(model: Model) -> list[tuple[str, str]]:
    """Nothing for a file with no partition."""
    operators = model.placement()
    if all(item.partition is None for item in operators):
        return []
    causes = dict.fromkeys(item.reason for item in operators if item.fell_back)
    return [("NPU", f"ran {_share_text(operators)}"), *(("fallback", cause) for cause in causes)]


def ran_json(model: Model) -> dict[str, object]:
    operators = model.placement()
    if all(item.partition is None for item in operators):
        return {}
    return {"npu_mac_share": npu_mac_share(operators), "placement": placement_json(operators)}


def print_placement(npu: NpuReport) -> None:
    partitions = [
        (
            str(index),
            str(sum(item.partition == index for item in npu.operators)),
            format_count(partition.macs),
            format_bytes(partition.blob_bytes),
            format_bytes(partition.scratch_bytes),
            format_bytes(partition.boundary_bytes),
            format_seconds(partition.estimated_seconds),
        )
        for index, partition in enumerate(npu.partitions)
    ]
    if partitions:
        print_heading(f"Partitions on {npu.device}")
        headers = (">partition", ">operators", ">MACs", ">blob", ">scratch", ">in and out")
        print_table((*headers, ">estimate"), partitions)
    rows = [(item.name, item.kind, place_text(item), item.reason) for item in npu.operators]
    print_heading("Placement")
    print_table(("~operator", "kind", "runs on", "because"), rows)


def _share_text(operators: Sequence[Placement]) -> str:
    count = sum(item.on_npu for item in operators)
    return f"{count:,} of {len(operators):,} operators, {npu_mac_share(operators):.1%} of the MACs"


def _cpu_facts(operators: Sequence[Placement]) -> list[tuple[str, str]]:
    """The commonest causes. A Reshape on the CPU costs nothing, so it is no news."""
    left = [item for item in operators if not item.on_npu and item.kind != "Reshape"]
    facts = []
    causes = Counter(item.reason for item in left).most_common(_MOST_CAUSES)
    for reason, _ in causes:
        kinds = Counter(item.kind for item in left if item.reason == reason)
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        facts.append(("on the CPU", f"{listed}: {reason}"))
    if rest := len(left) - sum(count for _, count in causes):
        facts.append(("on the CPU", f"{rest:,} more; `picoinfer inspect` gives each one's reason"))
    return facts
