"""Why each operator went where it did."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...graph import Graph, Node
from ...graph.ops.reshape import Reshape
from ...runtime.description import NpuReport, PartitionInfo, Placement
from ...runtime.schema.operations.npu import MAX_TENSORS
from ..lowering.npu import Offloaded
from ..lowering.program import short_name
from .backend import Refused, Verdict
from .compiler import Faults
from .estimates import Estimates
from .options import NpuOptions, kind_of
from .subgraphs import cut_out

_MOST_NAMED = 3
_CPU_IS_FASTER = "the CPU is faster"


def refusals(graph: Graph, verdicts: Mapping[Node, Verdict]) -> Faults:
    unknown = Refused("its back end does not know this operator")
    found = ((node, verdicts.get(node, unknown)) for node in graph.nodes)
    empty = (n for n in graph.nodes if not all(t.size for t in (*n.inputs, *n.outputs)))
    return dict.fromkeys(empty, "one of its tensors is empty") | {
        node: f"the NPU refuses it: {verdict.reason}"
        for node, verdict in found
        if isinstance(verdict, Refused)
    }


def explain_placement(
    graph: Graph,
    partitions: Sequence[Offloaded],
    barred: Faults,
    estimates: Estimates,
    options: NpuOptions,
) -> NpuReport:
    homes = {node: index for index, item in enumerate(partitions) for node in item.graph.nodes}
    reasons = dict(barred)
    for item in partitions:
        reason = "the NPU accepts it, and --npu-policy is max"
        if options.policy != "max":
            cpu = sum(estimates.cpu[node] for node in item.graph.nodes)
            reason = f"its partition takes {_time(item.seconds)}, against {_time(cpu)} on the CPU"
        reasons.update(dict.fromkeys(item.graph.nodes, reason))
    for node in graph.nodes:
        if isinstance(node.op, Reshape) and node not in homes:
            reasons[node] = "it is free on the CPU: it only renames bytes"
    for island in _islands(graph, [node for node in graph.nodes if node not in reasons]):
        reason = f"a partition has at most {MAX_TENSORS} inputs and outputs"
        if options.policy != "max":
            reason = _island_reason(graph, island, estimates)
        reasons.update(dict.fromkeys(island, reason))
    operators = tuple(
        Placement(short_name(n.name), kind_of(n), n.op.macs(n), homes.get(n), reasons[n])
        for n in graph.nodes
    )
    backend, infos = options.backend, tuple(map(_partition_info, partitions))
    return NpuReport(
        backend.name, backend.device, options.policy, estimates.source, infos, operators
    )


def placement_notes(graph: Graph, report: NpuReport, moved: Faults) -> Iterator[str]:
    """What the user would not expect: operators that were accepted and then moved."""
    by_cause: dict[str, list[Node]] = defaultdict(list)
    for node, reason in moved.items():
        by_cause[reason.partition(":")[0]].append(node)
    for cause, nodes in by_cause.items():
        if len(nodes) > _MOST_NAMED:
            yield f"{_label(nodes[0])} moved to the CPU, as {cause}. So did {len(nodes) - 1} more."
        else:
            yield from (f"{_label(node)} moved to the CPU, as {moved[node]}." for node in nodes)
    if not report.partitions:
        weights = Counter[str]()
        for operator in report.operators:
            weights[operator.reason] += operator.macs
        main = "".join(f" The main reason is that {why}." for why, _ in weights.most_common(1))
        yield f"Nothing runs on {report.device}, so the file is for the CPU alone.{main}"
        if report.policy != "max" and _CPU_IS_FASTER in main:
            yield "--npu-policy max uses the NPU even where the CPU is estimated to be faster."
        elif any(node.output.dtype.kind == "f" and node.op.macs(node) for node in graph.nodes):
            yield "Its layers are float: --quantize int8 with --calibration makes them integers."


def _label(node: Node) -> str:
    return f"{kind_of(node)} {short_name(node.name)!r}"


def _partition_info(partition: Offloaded) -> PartitionInfo:
    graph = partition.graph
    return PartitionInfo(
        macs=graph.macs,
        blob_bytes=len(partition.blob),
        scratch_bytes=partition.scratch.nbytes,
        boundary_bytes=sum(tensor.nbytes for tensor in (*graph.inputs, *graph.outputs)),
        has_fallback=bool(partition.fallback),
        estimated_seconds=partition.seconds,
    )


def _islands(graph: Graph, nodes: Sequence[Node]) -> list[list[Node]]:
    """The connected sets among `nodes`."""
    leaders = {node: node for node in nodes}

    def leader(node: Node) -> Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    for node in nodes:
        for producer in map(graph.producer, node.inputs):
            if producer and producer in leaders:
                leaders[leader(node)] = leader(producer)
    islands: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        islands[leader(node)].append(node)
    return list(islands.values())


def _island_reason(graph: Graph, island: Sequence[Node], estimates: Estimates) -> str:
    part = cut_out(graph, island)
    overhead = estimates.overhead(sum(tensor.nbytes for tensor in (*part.inputs, *part.outputs)))
    cpu, npu = (sum(side[node] for node in island) for side in (estimates.cpu, estimates.npu))
    if npu + overhead < cpu:
        return "no partition can take it without a cycle, too many tensors or more time in all"
    subject = "it takes" if len(island) == 1 else f"its island of {len(island)} operators takes"
    return (
        f"{_CPU_IS_FASTER}: {subject} {_time(cpu)}, against {_time(npu)} on the NPU and "
        f"{_time(overhead)} for launch and transfer"
    )


def _time(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:,.2f} ms"
