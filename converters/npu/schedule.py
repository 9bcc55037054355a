"""The order in which partitions start and end, with the CPU's nodes around them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ...graph import Graph, Node, Tensor
from ...graph.ops.reshape import Reshape
from ..lowering.npu import Offloaded


def interleave(
    graph: Graph, partitions: Sequence[Offloaded], cpu_seconds: Mapping[Node, float] | None
) -> Graph:
    """With `cpu_seconds`, nodes that do not need a partition run while it does, until they have
    filled its time. Their tensors and the partition's are then live at once."""
    taken = {node for partition in partitions for node in partition.graph.nodes}
    # A Reshape may be wanted on both sides.
    left = [node for node in graph.nodes if node not in taken or isinstance(node.op, Reshape)]
    pending = {tensor for node in graph.nodes for tensor in node.outputs}
    order: list[Node] = []

    def run(node: Node) -> None:
        order.append(node)
        pending.difference_update(node.outputs)

    def is_ready(node: Node) -> bool:
        return pending.isdisjoint(node.inputs) and not pending.isdisjoint(node.outputs)

    for partition in partitions:
        start, wait = partition.nodes()
        for node in _needed(left, start.inputs, pending):
            run(node)
        run(start)
        spare = partition.seconds
        for node in left if cpu_seconds else ():
            if cpu_seconds and spare > 0 and is_ready(node):
                run(node)
                spare -= cpu_seconds[node]
        run(wait)
    order.extend(_needed(left, graph.results, pending))
    return replace(graph, nodes=tuple(order))


def _needed(nodes: Sequence[Node], tensors: Iterable[Tensor], pending: set[Tensor]) -> list[Node]:
    wanted = pending.intersection(tensors)
    needed = []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            wanted.update(pending.intersection(node.inputs))
            needed.append(node)
    return needed[::-1]
