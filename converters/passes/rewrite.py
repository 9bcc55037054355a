"""The sweep that passes share: one visit to each node, in running order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from ...graph import Builder, Graph, Node, Op, Quantization, Shape, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.primitive import Movement
from ...graph.ops.reshape import Reshape
from ...graph.ops.window import Window

OpKind = TypeVar("OpKind", bound=Op)

_MOST_LABELS = 3


@dataclass(frozen=True)
class Step(Generic[OpKind]):
    """A node whose kind of operator is known."""

    op: OpKind
    node: Node

    @property
    def input(self) -> Tensor:
        return self.node.inputs[0]


class Patch(Builder):
    """The new graph so far. Rules look back into it, so a whole chain folds in one sweep."""

    def __init__(self, source: Graph) -> None:
        super().__init__()
        self.source = source
        self._producers: dict[Tensor, Node] = {}
        self._indexed = 0

    def producer(self, tensor: Tensor) -> Node | None:
        for node in self.nodes[self._indexed :]:
            self._producers.update(dict.fromkeys(node.outputs, node))
        self._indexed = len(self.nodes)
        return self._producers.get(tensor)

    def made_by(self, tensor: Tensor, kind: type[OpKind]) -> Step[OpKind] | None:
        node = self.producer(tensor)
        return Step(node.op, node) if node and isinstance(node.op, kind) else None

    def private_producer(self, tensor: Tensor) -> Node | None:
        """The producer of a tensor that only one node needs, looking through reshapes."""
        while len(self.source.consumers(tensor)) <= 1 and tensor not in self.source.results:
            node = self.producer(tensor)
            if node is None or not is_plain_reshape(node):
                return node
            tensor = node.inputs[0]
        return None

    def forward(self, tensor: Tensor, output: Tensor) -> None:
        """Give `output` the bytes of `tensor`. `merge_reshapes` removes the node where it can."""
        self.write(Reshape(output.shape), tensor, output=output)

    def rewrite(self, node: Node, op: Op, *inputs: Tensor, output: Tensor | None = None) -> None:
        """Add a changed `node`, under the name that the user knows, and reshape it to `output`."""
        output = output or node.output
        (shape,) = op.output_shapes(inputs)
        written = output if shape == output.shape else replace(output, shape=shape)
        self.nodes.append(Node(op, inputs, (written,), node.name))
        if written is not output:
            self.forward(written, output)

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        return self.add(Reshape(shape), tensor, name=tensor.name)

    def move(self, op: Movement, tensor: Tensor, grid: Quantization | None) -> Tensor:
        """Rearrange weights, at once if they are constant. `grid` is that of the result."""
        if tensor.is_constant:
            return Tensor.constant(tensor.name, op.compute([tensor.value])[0], grid)
        return self.add(op, tensor, name=tensor.name, quantization=grid)


Rule = Callable[[Node, Patch], None]


def sweep(graph: Graph, rule: Rule) -> Graph:
    """Show `rule` each node. A rule that adds nodes has replaced it, and writes its outputs."""
    patch = Patch(graph)
    for node in graph.nodes:
        count = len(patch.nodes)
        rule(node, patch)
        if len(patch.nodes) == count:
            patch.nodes.append(node)
    return replace(graph, nodes=tuple(patch.nodes)).pruned()


def substituted(node: Node, substitutes: Mapping[Tensor, Tensor]) -> Node:
    if not any(tensor in substitutes for tensor in (*node.inputs, *node.outputs)):
        return node
    inputs = tuple(substitutes.get(tensor, tensor) for tensor in node.inputs)
    outputs = tuple(substitutes.get(tensor, tensor) for tensor in node.outputs)
    return Node(node.op, inputs, outputs, node.name)


def same_encoding(first: Tensor, second: Tensor) -> bool:
    """Whether equal bytes mean equal numbers in both."""
    return (first.dtype, first.quantization) == (second.dtype, second.quantization)


def keeps_encoding(node: Node) -> bool:
    return same_encoding(node.inputs[0], node.output)


def is_plain_reshape(node: Node) -> bool:
    """A reshape may also lend its bytes a new grid, which no pass may look through."""
    return isinstance(node.op, Reshape) and keeps_encoding(node)


def has_channel_grid(tensor: Tensor) -> bool:
    return tensor.quantization is not None and tensor.quantization.axis is not None


def is_padded(window: Window) -> bool:
    return any(slide.before or slide.after for slide in (window.rows, window.columns))


def scalar(tensor: Tensor) -> float | None:
    """The value of a constant that is one plain number."""
    if tensor.is_constant and tensor.size == 1 and tensor.quantization is None:
        return float(tensor.value.item())
    return None


def constant_factor(node: Node) -> float | None:
    """What a node multiplies its first input by, if that is all it does."""
    number = scalar(node.inputs[1]) if isinstance(node.op, Binary) else None
    if node.op == Binary(BinaryFunction.MUL):
        return number
    return 1 / number if number and node.op == Binary(BinaryFunction.DIV) else None


def noted(graph: Graph, what: str, nodes: Sequence[Node]) -> Graph:
    """Tell the user `what` became of `nodes`, if there are any."""
    if not nodes:
        return graph
    labels = ", ".join(node.label for node in nodes[:_MOST_LABELS])
    rest = f" and {len(nodes) - _MOST_LABELS} more" if len(nodes) > _MOST_LABELS else ""
    return replace(graph, notes=(*graph.notes, f"{what}: {labels}{rest}."))
