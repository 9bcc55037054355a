"""Groups of activations that share one grid, because nodes carry stored values between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..graph import Graph, Node, Tensor
from ..graph.ops.attention import Attention
from ..graph.ops.convolution import Filter
from ..graph.ops.indexing import Scatter
from ..graph.ops.matmul import MatMul
from ..graph.ops.movement import Concat
from ..graph.ops.pooling import Pool
from ..graph.ops.primitive import Movement
from ..graph.ops.reshape import Reshape
from .statistics import Extent, is_real

# Parts whose spans differ by more than this lose over a bit on a shared grid.
_ALIKE = 2.0


@dataclass(frozen=True, eq=False)
class Group:
    tensors: tuple[Tensor, ...]
    # The nodes that compute its values, and those that compute with them.
    writers: tuple[Node, ...]
    readers: tuple[Node, ...]
    # Carriers that bring in values of another group, or constants.
    joiners: tuple[Node, ...]
    has_input: bool
    has_output: bool


class Groups:
    """A carrier only picks, moves or averages stored values. Every other node computes."""

    def __init__(self, graph: Graph, extents: Mapping[Tensor, Extent], float_outputs: bool) -> None:
        self._graph = graph
        self._extents = extents
        # The nodes after the last products: softmax, or the decoding of boxes.
        self.tail = _tail(graph)
        self.uneven_outputs = frozenset(filter(self._is_uneven_concat, self.tail))
        kept_apart = self.uneven_outputs if float_outputs else frozenset()
        self.carriers = frozenset(filter(_carries, graph.nodes)) - kept_apart
        self.all = tuple(map(self._describe, self._members()))
        self._by_tensor = {tensor: group for group in self.all for tensor in group.tensors}

    def __getitem__(self, tensor: Tensor) -> Group:
        return self._by_tensor[tensor]

    def _is_uneven_concat(self, node: Node) -> bool:
        if not isinstance(node.op, Concat) or node.output not in self._extents:
            return False
        return not all(self._is_alike(part, node.output) for part in activations(node.inputs))

    def _is_alike(self, part: Tensor, whole: Tensor) -> bool:
        return self._extents[part].span * _ALIKE >= self._extents[whole].span

    def _shares_grid(self, part: Tensor, node: Node) -> bool:
        """A much smaller part keeps a grid of its own if anything else can use its precision."""
        producer = self._graph.producer(part)
        is_private = self._graph.only_consumer(part) and producer and producer not in self.carriers
        return len(carried(node)) == 1 or bool(is_private) or self._is_alike(part, node.output)

    def _members(self) -> list[list[Tensor]]:
        leaders = {tensor: tensor for tensor in self._extents}

        def leader(tensor: Tensor) -> Tensor:
            while leaders[tensor] is not tensor:
                leaders[tensor] = leaders[leaders[tensor]]
                tensor = leaders[tensor]
            return tensor

        pairs = [(state.current, state.following) for state in self._graph.states]
        for node in filter(self.carriers.__contains__, self._graph.nodes):
            parts = activations(carried(node))
            pairs += [(part, node.output) for part in parts if self._shares_grid(part, node)]
        for first, second in pairs:
            if first in leaders and second in leaders:
                leaders[leader(second)] = leader(first)
        members: dict[Tensor, list[Tensor]] = defaultdict(list)
        for tensor in self._extents:
            members[leader(tensor)].append(tensor)
        return list(members.values())

    def _describe(self, tensors: Sequence[Tensor]) -> Group:
        graph, inside = self._graph, set(tensors)
        producers = [node for tensor in tensors if (node := graph.producer(tensor))]
        consumers = dict.fromkeys(node for tensor in tensors for node in graph.consumers(tensor))
        moving = [node for node in producers if node in self.carriers]
        return Group(
            tuple(tensors),
            writers=tuple(node for node in producers if node not in self.carriers),
            readers=tuple(
                node for node in consumers if node not in self.carriers or node.output not in inside
            ),
            joiners=tuple(node for node in moving if not inside.issuperset(carried(node))),
            has_input=not inside.isdisjoint(graph.inputs),
            has_output=not inside.isdisjoint(graph.outputs),
        )


def carried(node: Node) -> Sequence[Tensor]:
    """The inputs of a carrier that must lie on its output's grid."""
    return node.op.carried(node) if isinstance(node.op, Movement) else node.inputs[:1]


def activations(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if is_real(tensor) and not tensor.is_constant]


def _carries(node: Node) -> bool:
    if isinstance(node.op, Scatter) and node.op.reduction is not None:
        return False
    is_kind = isinstance(node.op, Movement | Pool | Reshape)
    return is_kind and all(map(is_real, (*carried(node), node.output)))


def _tail(graph: Graph) -> frozenset[Node]:
    feeding = {state.following for state in graph.states}
    tail = set()
    for node in reversed(graph.nodes):
        if isinstance(node.op, Filter | MatMul | Attention) or feeding.intersection(node.outputs):
            feeding.update(node.inputs)
        else:
            tail.add(node)
    return frozenset(tail)
