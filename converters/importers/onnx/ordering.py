"""Choose the nodes that a graph's outputs need, in an order that can run."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from onnx import GraphProto, NodeProto

from ....graph import GraphError


def running_order(nodes: Sequence[NodeProto], outputs: Iterable[str]) -> list[NodeProto]:
    """The file's order, as far as it can be kept: some exporters do not sort their nodes."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    waits_for: dict[int, set[int]] = {}
    pending = [producers[name] for name in outputs if name in producers]
    while pending:
        index = pending.pop()
        if index not in waits_for:
            names = names_read(nodes[index])
            waits_for[index] = {producers[name] for name in names if name in producers}
            pending.extend(waits_for[index])
    return [nodes[index] for index in _sorted(waits_for)]


def names_read(node: NodeProto) -> Iterator[str]:
    """The node's inputs, and what its subgraphs take from around them."""
    yield from filter(None, node.input)
    for graph in subgraphs(node):
        own = {value.name for value in graph.input} | {data.name for data in graph.initializer}
        own.update(name for inner in graph.node for name in inner.output)
        read = {name for inner in graph.node for name in names_read(inner)}
        yield from read.union(value.name for value in graph.output) - own


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _sorted(waits_for: dict[int, set[int]]) -> list[int]:
    followers = defaultdict(list)
    for index, earlier in waits_for.items():
        for producer in earlier:
            followers[producer].append(index)
    ready = sorted(index for index, earlier in waits_for.items() if not earlier)
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for follower in followers[order[-1]]:
            waits_for[follower].remove(order[-1])
            if not waits_for[follower]:
                heapq.heappush(ready, follower)
    if len(order) < len(waits_for):
        raise GraphError("its nodes form a cycle")
    return order
