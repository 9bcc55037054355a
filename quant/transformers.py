"""Respell a float transformer in the operators that keep it accurate in integers.

Norms, the sums of the residual stream and smooth activations become operators that can take a gain
for each channel from equalization. Sums are then kept in 16 bits, and all else in 8.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..graph import Array, Graph, Node, Tensor
from ..graph.ops.attention import Attention
from ..graph.ops.binary import Binary, BinaryFunction
from ..graph.ops.byte_attention import ByteAttention
from ..graph.ops.channelwise import LONGEST_NORM, ChannelNorm, ChannelSum, ChannelUnary, Gains
from ..graph.ops.movement import Concat, Slice, Transpose
from ..graph.ops.normalization import Norm, NormKind
from ..graph.ops.reshape import Reshape
from ..graph.ops.unary import Unary, UnaryFunction
from .groups import Group
from .masks import IntegerMasks
from .statistics import is_real

CHANNELWISE = (ChannelNorm, ChannelSum, ChannelUnary)
_SMOOTH = (UnaryFunction.GELU, UnaryFunction.GELU_TANH, UnaryFunction.SWISH)
_MOVES = (Reshape, Transpose, Slice, Concat)


def respell_transformer(graph: Graph) -> Graph:
    """A graph with neither attention nor a trained norm over channels stays as it is."""
    attends = any(isinstance(node.op, Attention) for node in graph.nodes)
    # Without attention, a norm that has no gains is an instance or group norm.
    norms = {node for node in graph.nodes if _is_norm(node) and (attends or node.inputs[1:])}
    if not (attends or norms):
        return graph
    sums, masks = _residual_sums(graph, norms), IntegerMasks(graph)

    def respell(node: Node) -> list[Node] | None:
        op = node.op
        if node in norms:
            return [_channel_norm(node)]
        if node in sums:
            inputs = tuple(_expanded(tensor, node.output) for tensor in node.inputs)
            return [replace(node, op=ChannelSum((_ones(node), _ones(node))), inputs=inputs)]
        if attends and isinstance(op, Unary) and op.function in _SMOOTH and _has_channels(node):
            return [replace(node, op=ChannelUnary(op, _ones(node), _ones(node)))]
        if isinstance(op, Attention) and len(node.inputs) >= 3:
            steps: list[Node] = []
            inputs = (*node.inputs[:3], *(masks.on_grid(each, steps) for each in node.inputs[3:]))
            return [*steps, replace(node, op=ByteAttention(op.heads, op.scale), inputs=inputs)]
        return None

    return graph.rewritten(respell)


def has_loud_channels(group: Group) -> bool:
    return any(isinstance(node.op, CHANNELWISE) for node in (*group.writers, *group.readers))


def is_transformer(graph: Graph) -> bool:
    return any(isinstance(node.op, (*CHANNELWISE, Attention)) for node in graph.nodes)


def with_gains(node: Node, before: list[Array], after: Array) -> Node:
    """A channelwise node whose inputs and output hold their values times these gains."""
    op = node.op
    if isinstance(op, ChannelNorm):
        op = replace(op, gains=_gains(after * op.gains), biases=_gains(after * op.biases))
    elif isinstance(op, ChannelSum):
        op = ChannelSum((_gains(op.gains[0] / before[0]), _gains(op.gains[1] / before[1])))
    elif isinstance(op, ChannelUnary):
        op = replace(op, before=_gains(op.before / before[0]), after=_gains(after * op.after))
    return replace(node, op=op)


def _has_channels(node: Node) -> bool:
    return is_real(node.output) and len(node.output.shape) > 1


def _is_norm(node: Node) -> bool:
    op, shape = node.op, node.output.shape
    if not isinstance(op, Norm) or op.kind is NormKind.L2 or not _has_channels(node):
        return False
    is_trained = all(each.is_constant and is_real(each) for each in node.inputs[1:])
    return is_trained and op.axis == len(shape) - 1 and shape[-1] <= LONGEST_NORM


def _is_sum(node: Node) -> bool:
    """Of two whole tensors, or of one and a table of positions."""
    return (
        node.op == Binary(BinaryFunction.ADD)
        and _has_channels(node)
        and all(
            each.shape == node.output.shape
            or (each.is_constant and each.size > node.output.shape[-1])
            for each in node.inputs
        )
    )


def _residual_sums(graph: Graph, norms: set[Node]) -> set[Node]:
    """The sums that lead to a norm, and those that follow from them."""
    steps = [node for node in graph.nodes if _is_sum(node) or isinstance(node.op, _MOVES)]
    stream = {node.inputs[0] for node in norms}
    for node in reversed(steps):
        if node.output in stream:
            stream.update(node.inputs)
    for node in steps:
        if stream.intersection(node.inputs):
            stream.add(node.output)
    return {node for node in steps if _is_sum(node) and node.output in stream}


def _channel_norm(node: Node) -> Node:
    assert isinstance(node.op, Norm)
    given = [_gains(tensor.value) for tensor in node.inputs[1:]]
    defaults = [_ones(node), (0.0,) * node.output.shape[-1]]
    op = ChannelNorm(node.op.kind, node.op.epsilon, *given, *defaults[len(given) :])
    return replace(node, op=op, inputs=node.inputs[:1])


def _expanded(tensor: Tensor, like: Tensor) -> Tensor:
    if tensor.shape == like.shape:
        return tensor
    return Tensor.constant(tensor.name, np.broadcast_to(tensor.value, like.shape).copy())


def _ones(node: Node) -> Gains:
    return (1.0,) * node.output.shape[-1]


def _gains(values: Array) -> Gains:
    return tuple(values.ravel().tolist())
