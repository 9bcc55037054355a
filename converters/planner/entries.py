"""One plan for several entry points, which share the state, the weights and the arena.

Each call is a stage of its own. Fusing would fetch a layer's weights again for every few tokens,
and the number of tokens in a run already sets the size of the activations.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...platforms.targets import Target
from ..lowering.entries import EntryProgram
from .cuts import fastest, unfused_options
from .dataflow import Dataflow
from .memory_map import MemoryMap
from .plan import Plan, PlannedEntry


def plan_entries(
    programs: Sequence[EntryProgram], target: Target, fast_ram: int
) -> list[PlannedEntry]:
    """Calls keep their order, because a cache is written in place."""
    operators = sum(len(item.program.calls) for item in programs)
    entries = []
    for item in programs:
        flow = Dataflow(item.program, target)
        chain = fastest(unfused_options(flow), len(flow.calls), lambda _: True)
        assert chain is not None
        plan = MemoryMap(flow, fast_ram, None, operators).lay_out(chain)
        entries.append(PlannedEntry(item.name, item.max_length, plan))
    return entries


def joined(entries: Sequence[PlannedEntry]) -> Plan:
    """The whole file's plan. Its program, and so its ports, are the first entry point's."""
    plans = [entry.plan for entry in entries]
    return replace(
        plans[0],
        stages=tuple(stage for plan in plans for stage in plan.stages),
        places={tensor: place for plan in plans for tensor, place in plan.places.items()},
        ram_bytes=max(plan.ram_bytes for plan in plans),
        fast_bytes=max(plan.fast_bytes for plan in plans),
        entries=tuple(entries),
    )
