"""Meeting a RAM budget, or saying why it cannot be met."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from ..graph import Bundle, Graph
from ..graph.ops.movement import Transpose
from ..platforms.storage import Storage
from ..platforms.targets import Target
from ..runtime import ConversionError
from .lowering.entries import lower_entries
from .lowering.program import lower
from .passes.stand_upright import stand_upright
from .planner.cuts import Menu
from .planner.entries import joined, plan_entries
from .planner.entry_reads import streamed_entries
from .planner.order import order_calls
from .planner.plan import Plan
from .planner.search import Search
from .planner.streaming import Streaming

SMALLEST = 0
_LARGEST_STREAM_BUFFER = 4 << 20


@dataclass(frozen=True)
class Budget:
    # None for the fastest plan, SMALLEST for the smallest.
    ram: int | None = None
    fast_ram: int = 0
    stream_input: bool = False
    # Where the weights stay, if they are streamed.
    storage: Storage | None = None


def plan_memory(graph: Graph, target: Target, budget: Budget, name: str) -> Plan:
    """Every budget from the smallest plan's size up is met, and no other."""
    tiers = _tiers(graph, target, budget)
    if budget.ram is None:
        search = min(tiers[0], key=lambda item: item.estimate(None))
        return search.with_curve(search.unbounded())
    leanest = _leanest(tiers)
    if budget.ram == SMALLEST:
        return leanest.with_curve(leanest.smallest)
    if budget.ram < leanest.smallest.ram_bytes:
        least = leanest.smallest.ram_bytes
        needed = f"{name} needs {least:,} bytes of RAM, but --ram is {budget.ram:,}."
        raise ConversionError(
            " ".join([needed, *_causes(leanest), *_mends(graph, target, budget, leanest)])
        )
    for searches in tiers:
        for search in sorted(searches, key=lambda item: item.estimate(budget.ram)):
            if plan := search.within(budget.ram):
                return search.with_curve(plan)
    return leanest.with_curve(leanest.smallest)


def plan_bundle(bundle: Bundle, target: Target, budget: Budget, name: str) -> Plan:
    """With streamed weights, what is left of the budget keeps some of them resident."""
    if budget.stream_input:
        raise ConversionError(f"{name} has entry points, so it cannot take --stream-input.")
    target = replace(target, streams_weights=budget.storage is not None)
    entries = plan_entries(lower_entries(bundle, target), target, budget.fast_ram)
    if budget.storage:
        entries = streamed_entries(entries, budget.storage, target, budget.ram)
    plan = replace(joined(entries), context=bundle.context, attachments=bundle.attachments)
    if budget.ram and plan.ram_bytes > budget.ram:
        cache = f" Its cache takes {plan.cache_bytes:,}: a smaller --context needs less."
        raise ConversionError(
            f"{name} needs {plan.ram_bytes:,} bytes of RAM, but --ram is {budget.ram:,}. "
            f"--ram {plan.ram_bytes} is the smallest budget that works."
            + (cache if plan.cache_bytes else "")
        )
    return plan


def _tiers(graph: Graph, target: Target, budget: Budget) -> list[list[Search]]:
    """Searches in order of preference. A 1-D signal can be cut only once it stands upright."""
    forms = [] if budget.stream_input else [graph]
    if budget.stream_input or budget.ram is not None:
        forms.append(stand_upright(graph))
    return [_searches(form, target, budget) for form in dict.fromkeys(forms)]


def _searches(graph: Graph, target: Target, budget: Budget) -> list[Search]:
    """One search, or one for each size of the buffers that weights stream through."""
    target = replace(target, streams_weights=budget.storage is not None)
    flow = order_calls(lower(graph, target, stream_input=budget.stream_input), target)
    menu = Menu(flow)
    weights = flow.weight_bytes(0, len(flow.calls))
    if budget.storage is None or weights == 0:
        return [Search(menu, budget.fast_ram)]
    granule = Streaming(budget.storage, 0, target).granule
    panel = max(call.panel_bytes for call in flow.calls)
    sizes = {granule, panel + -panel % granule}
    sizes.update(1 << bits for bits in range(10, min(weights, _LARGEST_STREAM_BUFFER).bit_length()))
    streamings = (
        Streaming(budget.storage, size, target) for size in sorted(sizes) if size >= granule
    )
    return [Search(menu, budget.fast_ram, streaming) for streaming in streamings]


def _leanest(tiers: list[list[Search]]) -> Search:
    best, *others = sorted(chain(*tiers), key=lambda item: item.floor)
    for search in others:
        if (
            search.floor < best.smallest.ram_bytes
            and search.smallest.ram_bytes < best.smallest.ram_bytes
        ):
            best = search
    return best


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
        streamed = _leanest(
            _tiers(graph, target, replace(budget, stream_input=True))
        ).smallest.ram_bytes
        frame = sum(tensor.nbytes for tensor in graph.inputs)
        if streamed < smallest:
            yield f"The input frame takes {frame:,}: --stream-input fits in {streamed:,}."
    images = (tensor for tensor in graph.inputs if len(tensor.shape) == 4)
    if any(isinstance(node.op, Transpose) for tensor in images for node in graph.consumers(tensor)):
        yield "An NCHW input is transposed whole: --io-layout nhwc avoids that."
    if target.cache_bytes:
        yield "A microcontroller --target needs less scratch."
    if any(node.output.dtype.kind == "f" and node.op.macs(node) for node in graph.nodes):
        yield "Its layers are float: --quantize int8 needs about a quarter."
