"""Integer attention: queries and results go by rows, and keys and values are whole."""

from __future__ import annotations

import numpy as np

from ...graph import Builder, GraphError, Node, Tensor
from ...graph.ops.attention import Attention
from ...graph.ops.byte_attention import ByteAttention
from ...graph.ops.conversion import Convert
from ...graph.ops.movement import Broadcast
from ...graph.ops.primitive import FLOAT32
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations.encoder import AttentionI8
from ...runtime.schema.record import round_up
from .call import Call, Operand, lowers
from .primitive import in_rows, lower_parts, scale
from .walk import View

_TILE_QUERIES = 2
_LANES = 16
# As the bytes that a plain kernel touches in that time.
_MAC_COST, _SCORE_COST = 0.22, 6


@lowers(ByteAttention)
def lower_byte_attention(op: ByteAttention, node: Node, target: Target) -> list[Call]:
    if node.output.quantization is None:
        return _in_float(op, node, target)
    if not op.runs_quantized(node):
        raise GraphError("it has no integer kernel for these types and scales")
    batch, heads, queries, keys = shape = op.score_shape(node.inputs)
    builder = Builder()
    masks = [_with_every_key(builder, mask, keys) for mask in node.inputs[3:]]
    steps = View.broadcast(masks[0], shape).steps if masks else (0, 0, 0)
    arithmetic = op.arithmetic(node)
    operation = AttentionI8(
        scale(arithmetic.logits),
        scale(arithmetic.output),
        queries,
        keys,
        tuple(step // 2 for step in steps[:3]),
        op.heads.size,
        op.heads.keys,
        node.inputs[2].grid.zero_point,
        node.output.grid.zero_point,
        arithmetic.spare_bits,
    )
    rows = batch * queries
    call = Call(
        node.name,
        operation,
        (in_rows(node.inputs[0], rows), *map(Operand, (*node.inputs[1:3], *masks))),
        (in_rows(node.output, rows),),
        rows,
        heads,
        split=Split.ROWS | Split.COLUMNS,
        scratch_bytes=12 * round_up(keys, _LANES) + 4 * round_up(op.heads.size, _LANES),
        macs=op.macs(node),
        cycles=(op.macs(node) * _MAC_COST + int(np.prod(shape)) * _SCORE_COST) * target.byte_cycles,
        tile_pixels=_TILE_QUERIES * heads,
    )
    return [*lower_parts(builder, node, target), call]


def _with_every_key(builder: Builder, mask: Tensor, keys: int) -> Tensor:
    if mask.shape[-1:] == (keys,):
        return mask
    return builder.add(Broadcast((*mask.shape[:-1], keys)), mask)


def _in_float(op: ByteAttention, node: Node, target: Target) -> list[Call]:
    builder = Builder()
    masks = [
        Tensor.constant(mask.name, mask.grid.dequantize(mask.value))
        if mask.is_constant
        else builder.add(Convert(), mask, dtype=FLOAT32)
        for mask in node.inputs[3:]
    ]
    builder.write(Attention(op.heads, op.scale), *node.inputs[:3], *masks, output=node.output)
    return lower_parts(builder, node, target)
