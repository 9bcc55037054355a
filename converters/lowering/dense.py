"""Products with the large matrices of language models, and lookup in the same panels."""

from __future__ import annotations

import math

from ...graph import GraphError, Node, Tensor
from ...graph.ops.dense import (
    BLOCK_DEPTH,
    Dense,
    Embedding,
    MatrixOp,
    QuantizeBlocks,
    count_blocks,
)
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import dense
from .call import SAME_ROW, Call, Operand, lowers
from .dense_panels import PANEL_CHANNELS, pack_matrix

_DEEPEST = 1 << 24
# The AVX2 kernels' rates, by the weights' bits. A target with no cache has only portable kernels.
_MACS_PER_CYCLE = {4: 44, 5: 40, 6: 36, 8: 24, 16: 14, 32: 14}
_MEMORY_BYTES_PER_CYCLE = 6
_PORTABLE_CYCLES_PER_MAC = 6


@lowers(QuantizeBlocks)
def lower_quantize_blocks(op: QuantizeBlocks, node: Node, target: Target) -> list[Call]:
    (values,) = node.inputs
    rows = math.prod(values.shape[:-1])
    operation = dense.QuantizeBlocks(values.shape[-1])
    inputs, outputs = _by_row(values, rows), _by_row(node.output, rows)
    return [Call(node.name, operation, inputs, outputs, rows, split=Split.ROWS)]


@lowers(Dense)
def lower_dense(op: Dense, node: Node, target: Target) -> list[Call]:
    bias = op.bias(node.inputs)
    layout = _layout(op, node, biased=bias is not None)
    weights = pack_matrix(op.grouping, op.matrix(node.inputs), bias)
    rows, macs = math.prod(node.output.shape[:-1]), op.macs(node)
    tuned = target.cache_bytes > 0
    call = Call(
        node.name,
        (dense.DenseGrouped if op.grouping else dense.DenseF32)(layout),
        _by_row(node.inputs[0], rows),
        _by_row(node.output, rows),
        rows,
        channels=node.output.shape[-1],
        split=Split.ROWS | Split.CHANNELS,
        split_first=Split.CHANNELS,
        weights=weights,
        scratch_bytes=_unpacked_bytes(op, layout) if tuned and rows > 1 else 0,
        macs=macs,
        cycles=_cycles(macs, weights.bits, rows) if tuned else macs * _PORTABLE_CYCLES_PER_MAC,
        firing_cycles=len(weights.data) / _MEMORY_BYTES_PER_CYCLE if tuned and rows > 1 else 0,
    )
    return [call]


@lowers(Embedding)
def lower_embedding(op: Embedding, node: Node, target: Target) -> list[Call]:
    indices, table = node.inputs[:2]
    call = Call(
        node.name,
        dense.Embedding(_layout(op, node, biased=False)),
        _by_row(indices, indices.size),
        _by_row(node.output, indices.size),
        indices.size,
        channels=table.shape[0],
        split=Split.ROWS | Split.CHANNELS,
        weights=pack_matrix(op.grouping, op.matrix(node.inputs)),
        looks_up=True,
        cycles=4 * node.output.size,
    )
    return [call]


def _by_row(tensor: Tensor, rows: int) -> tuple[Operand]:
    return (Operand(tensor, rows, SAME_ROW),)


def _layout(op: MatrixOp, node: Node, *, biased: bool) -> dense.MatrixLayout:
    depth = node.inputs[1].shape[1]
    if depth > _DEEPEST:
        raise GraphError(f"a matrix may be at most {_DEEPEST:,} deep, not {depth:,}")
    group_blocks = min(op.grouping.size // BLOCK_DEPTH, count_blocks(depth)) if op.grouping else 0
    return dense.MatrixLayout(depth, group_blocks, biased)


def _unpacked_bytes(op: Dense, layout: dense.MatrixLayout) -> int:
    """Room for one panel with float scales and a byte for each weight, or two for 8 bits."""
    if op.grouping is None:
        return 0
    planes = 2 if op.grouping.bits == 8 else 1
    return count_blocks(layout.depth) * PANEL_CHANNELS * (4 + planes * BLOCK_DEPTH)


def _cycles(macs: int, bits: int, rows: int) -> float:
    """A single row waits for memory, not for its multiplies."""
    return macs * bits / 8 / _MEMORY_BYTES_PER_CYCLE if rows == 1 else macs / _MACS_PER_CYCLE[bits]
