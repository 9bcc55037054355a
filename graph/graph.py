"""Operators, nodes and graphs. All are immutable: a pass builds a new graph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .tensor import Array, DType, GraphError, Quantization, Shape, Tensor


@dataclass(frozen=True)
class Op(ABC):
    """An operator's attributes, with its shape rule, cost and NumPy reference."""

    @abstractmethod
    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        """Raises `GraphError` where the inputs do not suit the operator."""

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [inputs[0].dtype] * len(self.output_shapes(inputs))

    @abstractmethod
    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        """The reference result. For integers it defines the bits that every kernel gives."""

    def macs(self, node: Node) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    name: str

    def __post_init__(self) -> None:
        try:
            expected = self.op.output_shapes(self.inputs)
        except GraphError as error:
            raise GraphError(f"{self.label}: {error}") from None
        stated = [tensor.shape for tensor in self.outputs]
        if stated != expected:
            raise GraphError(f"{self.label} gives the shapes {expected}, not {stated}")

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    @property
    def label(self) -> str:
        return f"{type(self.op).__name__} {self.name!r}"


@dataclass(frozen=True, eq=False)
class State:
    """A value kept between runs: nodes read `current`, and `following` replaces it afterwards.

    Without `initial` it is a cache: nothing clears it, and `following` is written in its place.
    """

    current: Tensor
    following: Tensor
    initial: Array | None

    @property
    def is_cache(self) -> bool:
        return self.initial is None

    @property
    def start(self) -> Array:
        """The first value in NumPy, where a cache starts as zeros."""
        if self.initial is None:
            return np.zeros(self.current.shape, self.current.dtype)
        return self.initial


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order that can run. `notes` tell the user what was assumed on import."""

    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    states: tuple[State, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def results(self) -> frozenset[Tensor]:
        """Tensors that are read after the last node."""
        return frozenset((*self.outputs, *(state.following for state in self.states)))

    @cached_property
    def _producers(self) -> dict[Tensor, Node]:
        return {tensor: node for node in self.nodes for tensor in node.outputs}

    @cached_property
    def _consumers(self) -> dict[Tensor, list[Node]]:
        consumers: dict[Tensor, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for tensor in dict.fromkeys(node.inputs):
                consumers[tensor].append(node)
        return consumers

    @property
    def macs(self) -> int:
        return sum(node.op.macs(node) for node in self.nodes)

    def producer(self, tensor: Tensor) -> Node | None:
        return self._producers.get(tensor)

    def consumers(self, tensor: Tensor) -> Sequence[Node]:
        return self._consumers.get(tensor, ())

    def only_consumer(self, tensor: Tensor) -> Node | None:
        """The one node that reads `tensor`, if nothing else needs it."""
        consumers = self.consumers(tensor)
        return consumers[0] if len(consumers) == 1 and tensor not in self.results else None

    def rewritten(self, rule: Callable[[Node], Iterable[Node] | None]) -> Graph:
        """Swap each node for the nodes that `rule` gives, which write the same output tensors.

        `None` keeps a node. Nodes that nothing needs afterwards are dropped.
        """
        nodes: list[Node] = []
        for node in self.nodes:
            patch = rule(node)
            nodes.extend([node] if patch is None else patch)
        return replace(self, nodes=tuple(nodes)).pruned()

    def pruned(self) -> Graph:
        needed = set(self.results)
        kept = []
        for node in reversed(self.nodes):
            if needed.intersection(node.outputs):
                needed.update(node.inputs)
                kept.append(node)
        return replace(self, nodes=tuple(reversed(kept)))


class Builder:
    """Collects nodes, and makes their output tensors by the operators' rules."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def add(
        self,
        op: Op,
        *inputs: Tensor,
        name: str = "",
        quantization: Quantization | None = None,
        dtype: DType | None = None,
    ) -> Tensor:
        """Add a node and give its first output.

        An output of the first input's type takes that input's quantization unless given one.
        """
        return self.add_all(op, *inputs, name=name, quantization=quantization, dtype=dtype)[0]

    def add_all(
        self,
        op: Op,
        *inputs: Tensor,
        name: str = "",
        quantization: Quantization | None = None,
        dtype: DType | None = None,
    ) -> tuple[Tensor, ...]:
        name = name or f"{type(op).__name__.lower()}_{len(self.nodes)}"
        outputs = []
        types = zip(op.output_shapes(inputs), op.output_dtypes(inputs), strict=True)
        for index, (shape, own_dtype) in enumerate(types):
            element = own_dtype if dtype is None else dtype
            inherited = inputs[0].quantization if element == inputs[0].dtype else None
            label = f"{name}:{index}" if index else name
            outputs.append(Tensor(label, shape, element, quantization or inherited))
        self.nodes.append(Node(op, inputs, tuple(outputs), name))
        return tuple(outputs)

    def write(self, op: Op, *inputs: Tensor, output: Tensor) -> Tensor:
        """Add a node that writes a tensor which exists already, as a pass's last node does."""
        self.nodes.append(Node(op, inputs, (output,), output.name))
        return output

    def graph(self, inputs: Iterable[Tensor], outputs: Iterable[Tensor]) -> Graph:
        return Graph(tuple(self.nodes), tuple(inputs), tuple(outputs))
