"""Picking a run's last token."""

from __future__ import annotations

from ...graph import Node
from ...graph.ops.tokens import LastToken
from ...platforms.targets import Target
from ...runtime.schema.operations import tokens
from .call import Call, Operand, lowers


@lowers(LastToken)
def lower_last_token(op: LastToken, node: Node, target: Target) -> list[Call]:
    source, span = node.inputs
    inputs = (Operand(source, source.shape[op.axis(source)]), Operand(span))
    cycles = 2 * node.output.nbytes * target.byte_cycles
    return [Call(node.name, tokens.LastToken(), inputs, (Operand(node.output),), cycles=cycles)]
