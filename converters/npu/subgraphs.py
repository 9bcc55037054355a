"""Some nodes of a graph as a graph of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ...graph import Graph, Node, Tensor
from ...graph.ops.reshape import Reshape


def cut_out(graph: Graph, nodes: Sequence[Node]) -> Graph:
    """Its outputs are what the rest needs. A Reshape at the end is left to the rest, for which it
    is free: the NPU and the fallback then write the very same buffers."""
    inside = set(nodes)
    wanted: set[Tensor] = set()
    outputs: list[Tensor] = []
    for node in reversed(nodes):
        for tensor in reversed(node.outputs):
            leaves = tensor in graph.results or not inside.issuperset(graph.consumers(tensor))
            if not (leaves or tensor in wanted):
                continue
            if isinstance(node.op, Reshape):
                wanted.add(node.inputs[0])
            else:
                outputs.append(tensor)
    needed = Graph(tuple(nodes), (), tuple(reversed(outputs))).pruned()
    return Graph(needed.nodes, free_inputs(needed.nodes), needed.outputs)


def free_inputs(nodes: Iterable[Node]) -> tuple[Tensor, ...]:
    written: set[Tensor] = set()
    read: dict[Tensor, None] = {}
    for node in nodes:
        read.update((t, None) for t in node.inputs if not t.is_constant and t not in written)
        written.update(node.outputs)
    return tuple(read)


def first_at_fault(nodes: Sequence[Node], fails: Callable[[Sequence[Node]], bool]) -> Node:
    """The node that ends a shortest run from the start that fails, given that all of them do."""
    sound, failing = 0, len(nodes)
    while failing - sound > 1:
        middle = (sound + failing) // 2
        if fails(nodes[:middle]):
            failing = middle
        else:
            sound = middle
    return nodes[failing - 1]
