"""What each node takes on either side, in seconds."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Graph, Node, Tensor
from ...graph.ops.reshape import Reshape
from ...platforms.targets import Target
from ...runtime import ConversionError
from ...runtime.device_profile import DeviceProfile
from ...runtime.schema.operations.npu import MAX_TENSORS
from ..lowering.program import lower, short_name
from ..planner.dataflow import Dataflow
from .backend import Accepted, Costs, Verdict
from .search import Problem, Value
from .subgraphs import free_inputs


@dataclass(frozen=True)
class Estimates:
    cpu: Mapping[Node, float]
    # Of the nodes that the NPU accepts.
    npu: Mapping[Node, float]
    costs: Costs
    # Where the figures come from, for the report.
    source: str

    @classmethod
    def of(
        cls, graph: Graph, target: Target, verdicts: Mapping[Node, Verdict], costs: Costs
    ) -> Estimates:
        stated = {
            node: verdict.seconds
            for node, verdict in verdicts.items()
            if isinstance(verdict, Accepted)
        }
        npu = {
            node: _default_seconds(node, costs) if seconds is None else seconds
            for node, seconds in stated.items()
        }
        source = "the compiler's estimates" if any(stated.values()) else "the back end's defaults"
        return cls({node: _cpu_seconds(node, target) for node in graph.nodes}, npu, costs, source)

    def measured(self, profile: DeviceProfile) -> Estimates:
        """What the profile lacks is scaled as what it has."""
        namesakes: dict[str, list[Node]] = defaultdict(list)
        for node in self.cpu:
            namesakes[short_name(node.name)].append(node)
        timed = [(namesakes[name], seconds) for name, seconds in profile.cpu_seconds.items()]
        partitions = [
            ([n for name in set(item.operators) for n in namesakes[name] if n in self.npu], item)
            for item in profile.partitions
        ]
        partitions = [(nodes, item) for nodes, item in partitions if nodes]
        if not partitions and not any(nodes for nodes, _ in timed):
            raise ConversionError(
                "--npu-profile names no operator of this model. Save it from this model's file."
            )
        overheads = [self.overhead(item.boundary_bytes) for _, item in partitions]
        factor = _overhead_factor(
            overheads,
            [sum(self.npu[node] for node in nodes) for nodes, _ in partitions],
            [item.seconds for _, item in partitions],
        )
        computing = [
            (nodes, max(item.seconds - factor * overhead, 0))
            for (nodes, item), overhead in zip(partitions, overheads, strict=True)
        ]
        costs = replace(
            self.costs,
            launch_seconds=self.costs.launch_seconds * factor,
            transfer_bytes_per_second=self.costs.transfer_bytes_per_second / factor,
        )
        source = "a profile" if partitions else f"a profile of the CPU, and {self.source}"
        return Estimates(_scaled(self.cpu, timed), _scaled(self.npu, computing), costs, source)

    def overhead(self, boundary_bytes: int) -> float:
        return self.costs.launch_seconds + boundary_bytes / self.costs.transfer_bytes_per_second

    def problem(self, graph: Graph, barred: Collection[Node], *, greedy: bool) -> Problem:
        """If `greedy`, leaving a node to the CPU costs more than any way to avoid that."""
        numbers = {node: number for number, node in enumerate(graph.nodes)}

        def value(tensor: Tensor) -> Value:
            producer = graph.producer(tensor)
            return Value(
                numbers[producer] if producer else None,
                tuple(numbers[node] for node in graph.consumers(tensor)),
                self.costs.transfer_seconds(tensor),
                tensor in graph.results,
            )

        written = (tensor for node in graph.nodes for tensor in node.outputs)
        values = [value(tensor) for tensor in (*free_inputs(graph.nodes), *written)]
        npu = [math.inf if n in barred else self.npu.get(n, math.inf) for n in graph.nodes]
        cpu = [self.cpu[node] for node in graph.nodes]
        problem = Problem(cpu, npu, values, self.costs.launch_seconds, MAX_TENSORS)
        if not greedy:
            return problem
        offered = [number for number, seconds in enumerate(npu) if seconds < math.inf]
        penalty = 1 + sum(npu[number] + problem.overhead((number,)) for number in offered)
        for number in offered:
            cpu[number] += 0 if isinstance(graph.nodes[number].op, Reshape) else penalty
        return replace(problem, cpu=cpu)


def _default_seconds(node: Node, costs: Costs) -> float:
    return 0 if isinstance(node.op, Reshape) else costs.node_seconds(node)


def _cpu_seconds(node: Node, target: Target) -> float:
    flow = Dataflow(lower(Graph((node,), free_inputs([node]), node.outputs), target), target)
    return (sum(flow.cycles) + len(flow.calls) * target.firing_cycles) / (target.megahertz * 1e6)


def _overhead_factor(
    overheads: list[float], computing: list[float], measured: list[float]
) -> float:
    """Partitions of different sizes tell overhead from computing. Otherwise the stated overhead
    stands, unless all was faster than stated."""
    parts = np.array([overheads, computing]).T
    if not (parts.sum() and sum(measured)):
        return 1
    factors, _, rank, _ = np.linalg.lstsq(parts, np.array(measured))
    if rank == 2 and factors.min() > 0:
        return float(factors[0])
    return min(float(sum(measured) / parts.sum()), 1)


def _scaled(
    estimates: Mapping[Node, float], timed: list[tuple[list[Node], float]]
) -> dict[Node, float]:
    """Shares each measured time between its nodes, by their estimates."""
    factors: dict[Node, float] = {}
    for nodes, seconds in timed:
        if estimate := sum(estimates[node] for node in nodes):
            factors.update(dict.fromkeys(nodes, seconds / estimate))
    expected = sum(estimates[node] for node in factors)
    overall = sum(estimates[node] * factors[node] for node in factors) / expected if expected else 1
    return {node: seconds * factors.get(node, overall) for node, seconds in estimates.items()}
