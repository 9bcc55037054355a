"""Asking the compiler which nodes it takes: all at once, and by halves where it refuses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from ....graph import Graph, Node, Tensor
from ..backend import Accepted, RefusalError, Refused, Verdict
from .translation import translate

Compiler = Callable[[bytes], bytes]

# The compiler's time grows faster than a graph's count of inputs and outputs.
_BATCH = 64


def survey(graph: Graph, compiler: Compiler) -> dict[Node, Verdict]:
    """Nodes that look alike share one question. Their values are judged on the emulator later."""
    alike: dict[Hashable, list[Node]] = defaultdict(list)
    verdicts: dict[Node, Verdict] = {}
    for node in graph.nodes:
        try:
            translate(_side_by_side([node]))
        except RefusalError as refusal:
            verdicts[node] = Refused(str(refusal))
        else:
            alike[_signature(node)].append(node)
    questions = [nodes[0] for nodes in alike.values()]
    for start in range(0, len(questions), _BATCH):
        for node, verdict in _ask(questions[start : start + _BATCH], compiler):
            verdicts.update(dict.fromkeys(alike[_signature(node)], verdict))
    return verdicts


def _ask(nodes: Sequence[Node], compiler: Compiler) -> Iterator[tuple[Node, Verdict]]:
    try:
        compiler(translate(_side_by_side(nodes)))
    except RefusalError as refusal:
        if len(nodes) == 1:
            yield nodes[0], Refused(str(refusal))
        else:
            yield from _ask(nodes[: len(nodes) // 2], compiler)
            yield from _ask(nodes[len(nodes) // 2 :], compiler)
    else:
        yield from ((node, Accepted()) for node in nodes)


def _side_by_side(nodes: Sequence[Node]) -> Graph:
    """Each node with inputs of its own, so that no neighbour sways its verdict."""
    apart = [replace(node, inputs=tuple(map(replace, node.inputs))) for node in nodes]
    inputs = [tensor for node in apart for tensor in node.inputs if not tensor.is_constant]
    outputs = [tensor for node in apart for tensor in node.outputs]
    return Graph(tuple(apart), tuple(inputs), tuple(outputs))


def _signature(node: Node) -> Hashable:
    # The compiler takes some operators only with certain grids, but any convolution's.
    with_grids = not node.op.macs(node)
    return node.op, *(_look(tensor, with_grids) for tensor in (*node.inputs, *node.outputs))


def _look(tensor: Tensor, with_grid: bool) -> Hashable:
    grid = tensor.quantization
    kind = grid and (grid.axis, tensor.is_constant and any(grid.zero_points))
    return tensor.shape, tensor.dtype, tensor.is_constant, grid if with_grid else kind
