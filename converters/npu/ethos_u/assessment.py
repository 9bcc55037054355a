"""Asking Vela which nodes it takes, and how long each would run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ....graph import Graph, Node
from .configuration import Configuration
from .translation import NoEquivalentError, Translation, operators_of, translate
from .vela import VelaError, assess


@dataclass(frozen=True)
class Answer:
    cycles: int = 0
    refusal: str = ""


def survey(graph: Graph, configuration: Configuration) -> dict[Node, Answer]:
    obstacles = {node: _obstacle(node, configuration) for node in graph.nodes}
    answers = {node: Answer(refusal=reason) for node, reason in obstacles.items() if reason}
    offered = [node for node in graph.nodes if node not in answers]
    return answers | (_ask(graph, offered, configuration) if offered else {})


def _obstacle(node: Node, configuration: Configuration) -> str:
    """Why a node cannot be put to Vela, if it cannot."""
    try:
        operators_of(node)
    except NoEquivalentError as error:
        return str(error)
    # Vela would fail on the whole file, rather than refuse the operator.
    if not configuration.has_booleans and any(t.dtype == bool for t in node.inputs + node.outputs):
        return "only the Ethos-U85 has booleans"
    return ""


def _ask(graph: Graph, nodes: Sequence[Node], configuration: Configuration) -> dict[Node, Answer]:
    """One run for all, so that estimates count fusion. If it fails, halving finds the cause."""
    translation = _translate_part(graph, nodes)
    try:
        assessment = assess(translation.content, configuration)
    except VelaError as error:
        if len(nodes) == 1:
            return {nodes[0]: Answer(refusal=f"Vela fails on it: {error}")}
        half = len(nodes) // 2
        return _ask(graph, nodes[:half], configuration) | _ask(graph, nodes[half:], configuration)
    cycles = dict.fromkeys(nodes, 0)
    refusals = {}
    for index, (node, name) in enumerate(zip(translation.nodes, translation.names, strict=True)):
        cycles[node] += assessment.cycles.get(index, 0)
        if name in assessment.reasons:
            refusals[node] = f"Vela says: {assessment.reasons[name]}"
        elif index in assessment.refused:
            refusals.setdefault(node, "Vela leaves it to the CPU, and gives no reason")
    return {node: Answer(cycles[node], refusals.get(node, "")) for node in nodes}


def _translate_part(graph: Graph, nodes: Sequence[Node]) -> Translation:
    inside = set(nodes)
    read = dict.fromkeys(tensor for node in nodes for tensor in node.inputs)
    inputs = [t for t in read if not t.is_constant and graph.producer(t) not in inside]
    outputs = [
        node.output
        for node in nodes
        if node.output in graph.results or not inside.issuperset(graph.consumers(node.output))
    ]
    return translate(nodes, inputs, outputs)
