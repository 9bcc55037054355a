"""The last steps of every conversion: plan the memory, verify the plan and write the file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..graph import Bundle, Graph, GraphError
from ..platforms.targets import Target
from ..runtime.files import write_atomically
from ..runtime.library import aligned_copy, core, explain, ffi
from ..runtime.placement import npu_extras
from ..runtime.report import LayerReport, Report
from ..runtime.tables import Tables
from .annotations import Annotations
from .budget import Budget, plan_bundle, plan_memory
from .npu.offload import Hybrid
from .planner.plan import Plan
from .planner.verifier import verify_plan
from .writer import write_file


@dataclass(frozen=True)
class Conversion:
    """A converted model. `Model(conversion.data)` runs it without a file."""

    _pieces: Sequence[bytes | memoryview] = field(repr=False)
    # What the converter assumed or changed that the user should know.
    notes: tuple[str, ...] = ()

    @cached_property
    def data(self) -> bytes:
        return b"".join(self._pieces)

    @property
    def size(self) -> int:
        return sum(map(len, self._pieces))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole, or leave what was there."""
        write_atomically(Path(path), *self._pieces)


def compile_graph(
    graph: Graph,
    target: Target,
    budget: Budget,
    name: str = "The model",
    annotations: Annotations | None = None,
) -> Conversion:
    """Plan, verify and write a graph that the passes have been over."""
    plan = plan_memory(graph, target, budget, name)
    verify_plan(plan)
    return Conversion(
        write_file(plan, target, _report(plan, target, annotations or Annotations())), graph.notes
    )


def compile_hybrid(hybrid: Hybrid, annotations: Annotations | None = None) -> Conversion:
    """Verify and write a plan with NPU partitions."""
    verify_plan(hybrid.plan)
    report = _report(hybrid.plan, hybrid.target, annotations or Annotations())
    report = replace(report, extras=(report.extras or {}) | npu_extras(hybrid.report))
    return Conversion(write_file(hybrid.plan, hybrid.target, report), hybrid.notes)


def compile_bundle(
    bundle: Bundle,
    target: Target,
    budget: Budget,
    name: str = "The model",
    annotations: Annotations | None = None,
) -> Conversion:
    """As `compile_graph`, for entry points."""
    plan = plan_bundle(bundle, target, budget, name)
    verify_plan(plan)
    report = _report(plan, target, annotations or Annotations())
    return Conversion(write_file(plan, target, report), bundle.notes)


def require_runnable(conversion: Conversion) -> None:
    """Has the core check each operator, so that no file is written that it would refuse."""
    metadata = aligned_copy(conversion._pieces[0])
    model, start = ffi.new("pinf_model *"), ffi.from_buffer(metadata)
    # Opening and checking read no weights, so those need not follow in memory.
    if status := core.pinf_model_open(model, start, conversion.size):
        raise GraphError(f"the core refuses its plan ({explain(status)})")
    for index in range(core.pinf_operator_count(model)):
        if core.pinf_operator_traits(model, index) < 0:
            name = Tables(metadata).report.layers[index].name
            raise GraphError(f"no kernel takes the types and sizes of {name!r}")


def _report(plan: Plan, target: Target, annotations: Annotations) -> Report:
    layers = (
        LayerReport(item.call.name, item.call.outputs[0].tensor.shape, item.call.macs)
        for item in plan.calls
    )
    curve = tuple((point.ram_bytes, point.cycles) for point in plan.curve)
    return Report(
        target.name,
        target.megahertz,
        plan.program.macs,
        tuple(layers),
        curve,
        round(plan.waiting_cycles),
        annotations.extras([item.call.outputs[0].tensor for item in plan.calls]),
        tuple(round(entry.plan.waiting_cycles) for entry in plan.entries),
    )
