"""Run a graph in NumPy. Slow and plain: kernels are tested against it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .graph import Graph, Node
from .tensor import Array, Tensor

Observer = Callable[[Tensor, Array], None]


def evaluate_node(node: Node, inputs: Sequence[Array]) -> list[Array]:
    with np.errstate(all="ignore"):
        results = node.op.evaluate(node, inputs)
    return [
        np.asarray(result, tensor.dtype).reshape(tensor.shape)
        for tensor, result in zip(node.outputs, results, strict=True)
    ]


class Reference:
    """A graph with its state."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.reset()

    def reset(self) -> None:
        self.state = [state.start for state in self._graph.states]

    def run(self, *inputs: Array, observe: Observer | None = None) -> list[Array]:
        """`observe` sees every tensor that a node writes."""
        graph = self._graph
        values = dict(zip(graph.inputs, inputs, strict=True))
        values.update(zip((state.current for state in graph.states), self.state, strict=True))

        def read(tensor: Tensor) -> Array:
            return values[tensor] if tensor.data is None else tensor.data

        for node in graph.nodes:
            results = evaluate_node(node, [read(tensor) for tensor in node.inputs])
            for tensor, result in zip(node.outputs, results, strict=True):
                values[tensor] = result
                if observe:
                    observe(tensor, result)
            for tensor in node.inputs:
                if graph.consumers(tensor)[-1] is node and tensor not in graph.results:
                    values.pop(tensor, None)
        self.state = [read(state.following) for state in graph.states]
        return [read(tensor) for tensor in graph.outputs]
