"""From our graphs to QDQ ONNX. Inputs are named i0, i1, ... and outputs o0, o1, ..."""

from __future__ import annotations

import numpy as np

from ....graph import Graph, Node, Tensor
from ....graph.ops.clamp import NO_CLAMP, Clamp
from ..backend import RefusalError
from . import general, spatial
from .qdq import QdqModel, unsigned_grid
from .weights import with_symmetric_weights

_RULES = spatial.RULES | general.RULES


def translate(graph: Graph) -> bytes:
    model = QdqModel()
    for tensor in graph.inputs:
        model.add_input(tensor)
    for node in graph.nodes:
        _translate_node(model, with_symmetric_weights(node))
    names = {model.stored[tensor]: f"o{index}" for index, tensor in enumerate(graph.outputs)}
    model.rename(names)
    for tensor, name in zip(graph.outputs, names.values(), strict=True):
        model.add_output(tensor, name)
    return model.serialize()


def _translate_node(model: QdqModel, node: Node) -> None:
    rule = _RULES.get(type(node.op))
    if rule is None:
        raise RefusalError(f"it has no {type(node.op).__name__}")
    unsigned_grid(node.output)
    model.write(_clamped(model, rule(model, node, node.op), node), node.output)


def _clamped(model: QdqModel, real: str, node: Node) -> str:
    """Most clamps are the ends of the grid, and need no operator. The plugin would drop a Clip."""
    output = node.output
    clamp: Clamp = getattr(node.op, "clamp", NO_CLAMP)
    sides = zip(
        ("Max", "Min"), clamp.stored_range(output), NO_CLAMP.stored_range(output), strict=True
    )
    for operator, bound, end in sides:
        if bound != end:
            limit = Tensor.constant("limit", np.array(bound, output.dtype), output.grid)
            real = model.add(
                operator, model.through(real, unsigned_grid(output)), model.read(limit)
            )
    return real
