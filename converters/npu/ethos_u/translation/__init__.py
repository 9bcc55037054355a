"""From our IR to a .tflite with the same integer results, which is what Vela reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .....graph import Node, Tensor
from .....graph.ops.convolution import Filter
from .....graph.ops.primitive import INT16, has_integer_kernel
from ....tflite_file import Operator, Subgraph, write_tflite
from . import elementwise, movement, reductions, windows  # noqa: F401 (they register rules)
from .draft import RULES, Draft, NoEquivalentError as NoEquivalentError, integers, require

_MOST_AXES = 5


@dataclass(frozen=True)
class Translation:
    content: bytes
    # For each of the file's operators: the node that it is a part of, and its output's name.
    nodes: tuple[Node, ...]
    names: tuple[str, ...]


def translate(
    nodes: Sequence[Node], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> Translation:
    """Tensors get short and distinct names, by which Vela's messages are told apart."""
    named: dict[Tensor, Tensor] = {}

    def renamed(tensors: Sequence[Tensor | None]) -> list[Tensor]:
        return [named.setdefault(t, replace(t, name=f"t{len(named)}")) for t in tensors if t]

    parts = [(node, operator) for node in nodes for operator in operators_of(node)]
    operators = [
        replace(operator, inputs=renamed(operator.inputs), outputs=renamed(operator.outputs))
        for _, operator in parts
    ]
    return Translation(
        write_tflite(Subgraph(operators, renamed(inputs), renamed(outputs))),
        tuple(node for node, _ in parts),
        tuple(operator.outputs[0].name for operator in operators),
    )


def operators_of(node: Node) -> list[Operator]:
    """Raises `NoEquivalentError`."""
    require(type(node.op) in RULES, f"no exact {type(node.op).__name__} can be given to Vela")
    _check_tensors(node)
    draft = Draft(node)
    result = RULES[type(node.op)](draft, node.op)
    if not draft.operators:
        draft.add("RESHAPE", result, integers(result.shape), new_shape=result.shape)
    *steps, last = draft.operators
    return [*steps, replace(last, outputs=[node.output])]


def _check_tensors(node: Node) -> None:
    is_filter = isinstance(node.op, Filter)
    tensors = (*(node.inputs[:1] if is_filter else node.inputs), *node.outputs)
    for tensor in tensors:
        require(tensor.dtype.kind != "f", "it works on floats, and the NPU only on integers")
        require(tensor.dtype.itemsize < 8, "the NPU has no 64-bit tensors")
        require(tensor.size, "one of its tensors is empty")
        require(0 < len(tensor.shape) <= _MOST_AXES or tensor.is_constant, "it needs 1 to 5 axes")
        if grid := tensor.quantization:
            require(grid.axis is None, "an activation has a scale for each channel")
            require(tensor.dtype != INT16 or not grid.zero_point, "int16 cannot have a zero point")
    require(has_integer_kernel(node), "it has no integer arithmetic on these grids")
    if is_filter:
        require(node.inputs[0].dtype == node.output.dtype, "its input and output differ in type")
