"""Give every quantized node a way to run: on one shared grid, or else in float."""

from __future__ import annotations

from dataclasses import replace

from ...graph import Graph, Node, Tensor
from ...graph.ops.conversion import Convert
from ...graph.ops.primitive import FLOAT32, Movement, has_integer_kernel, on_plain_grids
from .rewrite import Patch, noted, same_encoding, sweep


def add_float_fallbacks(graph: Graph) -> Graph:
    floated: list[Node] = []

    def fall_back(node: Node, patch: Patch) -> None:
        if has_integer_kernel(node):
            return
        if isinstance(node.op, Movement) and on_plain_grids(node.output, *node.op.carried(node)):
            _share_grid(node, node.op, patch)
        else:
            _run_in_float(node, patch)
            floated.append(node)

    graph = sweep(graph, fall_back)
    return noted(graph, "These have no integer kernel and run in float", floated)


def _share_grid(node: Node, op: Movement, patch: Patch) -> None:
    converted = {
        tensor: replace(node.output, name=f"{tensor.name}/requantized", shape=tensor.shape)
        for tensor in op.carried(node)
        if not same_encoding(tensor, node.output)
    }
    for tensor, shared in converted.items():
        patch.write(Convert(), tensor, output=shared)
    inputs = tuple(converted.get(tensor, tensor) for tensor in node.inputs)
    patch.nodes.append(Node(op, inputs, node.outputs, node.name))


def _run_in_float(node: Node, patch: Patch) -> None:
    inputs = tuple(
        patch.write(Convert(), tensor, output=_real(tensor)) if tensor.quantization else tensor
        for tensor in node.inputs
    )
    outputs = tuple(_real(tensor) if tensor.quantization else tensor for tensor in node.outputs)
    patch.nodes.append(Node(node.op, inputs, outputs, node.name))
    for real, stored in zip(outputs, node.outputs, strict=True):
        if real is not stored:
            patch.write(Convert(), real, output=stored)


def _real(tensor: Tensor) -> Tensor:
    return Tensor(f"{tensor.name}/float", tensor.shape, FLOAT32)
