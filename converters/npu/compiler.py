"""A back end's compiler, with a memory of its answers and blame for its refusals."""

from __future__ import annotations

from collections.abc import Sequence

from ...graph import Graph, Node
from .backend import Backend, Compiled, RefusalError
from .subgraphs import cut_out, first_at_fault

# The nodes that must leave the NPU, each with its reason.
Faults = dict[Node, str]


class Compiler:
    def __init__(self, backend: Backend, graph: Graph) -> None:
        self._backend = backend
        self._graph = graph
        self._known: dict[tuple[tuple[Node, ...], int | None], Compiled] = {}

    def compile(self, partition: Graph, scratch_limit: int | None) -> Compiled:
        key = (partition.nodes, scratch_limit)
        if key not in self._known:
            self._known[key] = self._backend.compile(partition, scratch_limit)
        return self._known[key]

    def refused(self, partition: Graph, scratch_limit: int | None) -> Faults:
        """Nothing if the partition compiles."""

        def fails(nodes: Sequence[Node]) -> bool:
            try:
                if (part := cut_out(self._graph, nodes)).nodes:
                    self.compile(part, scratch_limit)
            except RefusalError:
                return True
            return False

        try:
            self.compile(partition, scratch_limit)
        except RefusalError as refusal:
            named = [node for node in refusal.nodes if node in partition.nodes]
            nodes = named or [first_at_fault(partition.nodes, fails)]
            return dict.fromkeys(nodes, f"the NPU's compiler fails on it: {refusal}")
        return {}
