"""Make a chain of reshapes one, and remove those that change nothing."""

from __future__ import annotations

from dataclasses import replace

from ...graph import Graph, Node, Tensor
from ...graph.ops.reshape import Reshape
from .rewrite import Patch, is_plain_reshape, substituted, sweep


def merge_reshapes(graph: Graph) -> Graph:
    return _write_results_directly(_bypass_identities(sweep(graph, _read_origin)))


def _read_origin(node: Node, patch: Patch) -> None:
    if isinstance(node.op, Reshape) and (earlier := patch.made_by(node.inputs[0], Reshape)):
        patch.rewrite(node, node.op, earlier.input)


def _is_identity(node: Node) -> bool:
    return is_plain_reshape(node) and node.inputs[0].shape == node.output.shape


def _bypass_identities(graph: Graph) -> Graph:
    origins: dict[Tensor, Tensor] = {}
    nodes = []
    for node in graph.nodes:
        if _is_identity(node) and node.output not in graph.results:
            origins[node.output] = node.inputs[0]
        else:
            nodes.append(substituted(node, origins))
    return replace(graph, nodes=tuple(nodes))


def _write_results_directly(graph: Graph) -> Graph:
    """A result keeps its name, so there it is the tensor before the identity that goes."""
    results: dict[Tensor, Tensor] = {}
    nodes = []
    for node in graph.nodes:
        if _is_identity(node):
            origin = node.inputs[0]
            if graph.producer(origin) and origin not in graph.results and origin not in results:
                results[origin] = node.output
                continue
        nodes.append(node)
    return replace(graph, nodes=tuple(substituted(node, results) for node in nodes))
