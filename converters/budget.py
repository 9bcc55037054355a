"""Meeting a RAM budget, or saying why it cannot be met."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..graph import Graph
from ..platforms.targets import Target
from ..runtime import ConversionError
from .lowering.program import lower
from .planner.order import order_calls
from .planner.plan import Plan
from .planner.search import Search

SMALLEST = 0


@dataclass(frozen=True)
class Budget:
    # None for the fastest plan, SMALLEST for the smallest.
    ram: int | None = None
    fast_ram: int = 0
    stream_input: bool = False


def plan_memory(graph: Graph, target: Target, budget: Budget, name: str) -> Plan:
    search = _search(graph, target, budget)
    if budget.ram is None:
        plan: Plan | None = search.unbounded()
    else:
        plan = search.smallest if budget.ram == SMALLEST else search.within(budget.ram)
    if plan is None:
        needed = (
            f"{name} needs {search.smallest.ram_bytes:,} bytes of RAM, but --ram is {budget.ram:,}."
        )
        raise ConversionError(
            " ".join([needed, *_causes(search), *_mends(graph, target, budget, search)])
        )
    return search.with_curve(plan)


def _search(graph: Graph, target: Target, budget: Budget) -> Search:
    program = lower(graph, target, stream_input=budget.stream_input)
    return Search(order_calls(program, target), budget.fast_ram)


def _causes(search: Search) -> Iterator[str]:
    if (stage := search.bottleneck()) is None:
        return
    calls = search.flow.calls[stage.start : stage.end]
    widest = max(calls, key=lambda call: call.outputs[0].row_bytes + call.scratch_bytes)
    fused = f", fused with {len(calls) - 1} more," if len(calls) > 1 else ""
    yield f"The layer {widest.name!r}{fused} sets the peak."


def _mends(graph: Graph, target: Target, budget: Budget, search: Search) -> Iterator[str]:
    smallest = search.smallest.ram_bytes
    yield f"--ram {smallest} is the smallest budget that works."
    if not budget.stream_input:
        streamed = _search(graph, target, replace(budget, stream_input=True)).smallest.ram_bytes
        frame = sum(tensor.nbytes for tensor in graph.inputs)
        if streamed < smallest:
            yield f"The input frame takes {frame:,}: --stream-input fits in {streamed:,}."
    if target.cache_bytes:
        yield "A microcontroller --target needs less scratch."
    if any(node.output.dtype.kind == "f" and node.op.macs(node) for node in graph.nodes):
        yield "Its layers are float: --quantize int8 needs about a quarter."
