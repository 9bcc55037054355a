"""A model's description in words and as JSON, for the terminal and the HTML report alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

from ..runtime import TensorInfo
from ..runtime.description import Description, OperatorInfo, StageInfo
from .placement import placement_json, planned_facts
from .results import tensor_json
from .terminal import format_bytes, format_count, format_seconds, format_shape, shortened


def estimated_seconds(description: Description, cycles: int) -> float:
    return cycles / (description.megahertz * 1e6)


def peak_stage(description: Description) -> int | None:
    """The stage that holds the most bytes at once."""
    stages = description.stages
    return max(range(len(stages)), key=lambda index: stages[index].ram_bytes, default=None)


def operators_of(description: Description, stage: StageInfo) -> Sequence[OperatorInfo]:
    return description.operators[stage.first_operator : stage.first_operator + stage.operator_count]


def layer_range(stage: StageInfo) -> str:
    first, last = stage.first_operator, stage.first_operator + stage.operator_count - 1
    return f"{first}-{last}" if last > first else str(first)


def stage_contents(description: Description, stage: StageInfo) -> str:
    kinds = Counter(operator.kind for operator in operators_of(description, stage))
    return ", ".join(f"{count} {kind}" if count > 1 else kind for kind, count in kinds.items())


def kernel_text(operator: OperatorInfo) -> str:
    if operator.fallback_of is not None:
        return f"{operator.kernel} (fallback of {operator.fallback_of})"
    return operator.kind if operator.kind.startswith("npu_") else operator.kernel


def tensor_text(tensor: TensorInfo) -> str:
    grid = f", scale {tensor.scale:.6g}, zero point {tensor.zero_point}" if tensor.scale else ""
    return f"{tensor.dtype} {format_shape(tensor.shape)}{grid}"


def tensor_facts(description: Description) -> list[tuple[str, str]]:
    roles = (("input", description.inputs), ("output", description.outputs))
    return _entry_facts(description) + [
        (role, f"{tensor.name}: {tensor_text(tensor)}")
        for role, tensors in roles
        for tensor in tensors
    ]


def _entry_facts(description: Description) -> list[tuple[str, str]]:
    facts = []
    if description.entries and description.entries != {"main": 1}:
        entries = description.entries.items()
        listed = ", ".join(f"{name} ({counted(length, 'token')})" for name, length in entries)
        facts.append(("entry points", f"{listed}; what follows is for {description.entry}"))
    if description.context:
        cache = format_bytes(description.cache_bytes)
        facts.append(("context", f"{counted(description.context, 'token')}, in {cache} of cache"))
    for name, size in description.attachment_bytes.items():
        facts.append(("attachment", f"{name}: {format_bytes(size)}"))
    return facts


def headline_facts(description: Description) -> list[tuple[str, str]]:
    streamed = "; input rows come from a callback" if description.stream_input else ""
    facts = [
        ("target", description.target),
        ("RAM", f"{_exact_bytes(description.ram_bytes)}, all but the stack{streamed}"),
    ]
    if description.fast_ram_bytes:
        facts.append(("fast RAM", f"{_exact_bytes(description.fast_ram_bytes)}, besides"))
    weights = format_bytes(description.weight_bytes)
    facts.append(("file", f"{_exact_bytes(description.file_bytes)}; weights are {weights}"))
    if description.flash_read_bytes:
        size = format_bytes(description.flash_read_bytes)
        facts.append(("streamed", f"{size} in {description.flash_reads:,} reads an inference"))
    if description.resident_bytes:
        facts.append(("resident", f"{format_bytes(description.resident_bytes)} of the weights"))
    facts.append(("MACs", f"{format_count(description.macs)}, {recomputation(description)}"))
    if description.npu:
        facts.extend(planned_facts(description.npu))
    time = format_seconds(estimated_seconds(description, description.estimated_cycles))
    facts.append(("time", f"{time}, estimated at {description.megahertz:,} MHz"))
    facts.append(("plan", _plan(description)))
    return facts


def recomputation(description: Description) -> str:
    extra = description.macs_executed - description.macs
    if extra <= 0 or not description.macs:
        return "none recomputed"
    return f"plus {extra / description.macs:.1%} recomputed"


def description_json(description: Description) -> dict[str, object]:
    report = asdict(replace(description, inputs=(), outputs=()))
    report["inputs"] = [tensor_json(tensor) for tensor in description.inputs]
    report["outputs"] = [tensor_json(tensor) for tensor in description.outputs]
    if description.npu:
        del report["npu"]["operators"]
        report["placement"] = placement_json(description.npu.operators)
    return report


def totals_json(description: Description) -> dict[str, object]:
    details = ("stages", "operators", "buffers", "curve")
    report = description_json(replace(description, buffers=()))
    return {key: value for key, value in report.items() if key not in details}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _plan(description: Description) -> str:
    layers, stages = len(description.operators), len(description.stages)
    text = f"{counted(layers, 'layer')} in {counted(stages, 'stage')}"
    if (peak := peak_stage(description)) is None:
        return text
    stage = description.stages[peak]
    if stage.operator_count == 1:
        where = shortened(description.operators[stage.first_operator].name)
    else:
        where = f"layers {layer_range(stage)}"
    return f"{text}; RAM peaks in stage {peak} ({where})"


def _exact_bytes(count: int) -> str:
    return f"{format_bytes(count)} ({count:,} bytes)" if count >= 1024 else f"{count} bytes"
