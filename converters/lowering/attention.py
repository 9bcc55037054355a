"""Attention is two calls: one stores keys and values in blocks, and one reads them for queries."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...graph import Node, Tensor
from ...graph.ops.attention import Attention, CausalAttention, Heads, Rope, batch_of, tokens_of
from ...graph.ops.gate import Gate
from ...graph.ops.key_value_cache import BLOCK_TOKENS, CacheLayout, CacheType
from ...platforms.targets import Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import attention as records
from ...runtime.schema.operations.elementwise import Activation
from ...runtime.schema.record import round_up
from .call import Call, Operand
from .primitive import element_type, in_rows, lowers_primitive, require_float32

# Query heads that share their keys cost little more together than one alone, up to this many.
_PART_HEADS = 4
_NO_ROPE = Rope()


@dataclass(frozen=True)
class _Parts:
    """What the two calls share. `causal` has the span and the angles, or nothing."""

    node: Node
    heads: Heads
    sources: Sequence[Tensor]
    layout: CacheLayout
    blocks: Tensor
    rope: Rope = _NO_ROPE
    causal: tuple[Operand, ...] = ()

    def record(self, rows: int) -> records.KeyCache:
        layout = self.layout
        return records.KeyCache(
            layout.heads,
            layout.head_size,
            layout.tokens,
            rows if self.causal else rows // batch_of(self.sources[0].shape),
            len(self.rope.frequencies),
            self.rope.magnitude,
            element_type(layout.type.keys),
            element_type(layout.type.values),
            bool(self.causal),
        )

    def store(self, target: Target) -> Call:
        query_width, key_width, _ = self.heads.widths
        joined = len(self.sources) == 1
        keys, values = [self.sources[0]] * 2 if joined else self.sources[1:]
        offsets = (query_width, query_width + key_width) if joined else (0, 0)
        rows = tokens_of(keys.shape)
        return Call(
            self.node.name,
            records.StoreKeysF32(self.record(rows), *offsets),
            (in_rows(keys, rows), in_rows(values, rows), *self.causal),
            (Operand(self.blocks),),
            rows,
            split=Split.ROWS,
            scratch_bytes=3 * 4 * self.heads.size,
            cycles=rows * key_width * 10 * target.byte_cycles,
        )

    def attend(self, scale: float, target: Target, mask: Tensor | None = None) -> Call:
        node, queries = self.node, self.sources[0]
        rows, group = tokens_of(queries.shape), self.heads.queries // self.heads.keys
        parts = math.ceil(group / _PART_HEADS)
        padded = round_up(self.heads.size, BLOCK_TOKENS)
        query_floats = 2 * padded + records.TILE_KEYS + BLOCK_TOKENS
        last = (Operand(mask),) if mask else self.causal
        return Call(
            node.name,
            records.AttendF32(self.record(rows), group, parts, scale, _mask_strides(mask)),
            (in_rows(queries, rows), Operand(self.blocks), *last),
            (in_rows(node.output, rows),),
            rows,
            channels=self.heads.keys * parts * records.PART_CHANNELS,
            split=Split.ROWS | Split.CHANNELS,
            scratch_bytes=4 * (records.TILE_QUERIES * query_floats + padded),
            macs=node.op.macs(node),
            cycles=node.op.macs(node) * target.byte_cycles / 3,
            tile_pixels=max(records.TILE_QUERIES // group, 1),
        )


def _mask_strides(mask: Tensor | None) -> tuple[int, ...]:
    shape = (1, 1, 1, 1, *(mask.shape if mask else ()))[-4:]
    return tuple(math.prod(shape[axis + 1 :]) * (shape[axis] > 1) for axis in range(4))


@cache
def _angle_steps(frequencies: tuple[float, ...]) -> Tensor:
    """In fixed point, position * step wraps around exactly, so late positions lose nothing."""
    turns = np.array(frequencies or [0.0]) / (2 * np.pi) % 1
    return Tensor.constant("rope", np.rint(turns * 2**32).astype(np.int64).astype(np.uint32))


@lowers_primitive(CausalAttention)
def lower_causal_attention(op: CausalAttention, node: Node, target: Target) -> list[Call]:
    *sources, _, span = node.inputs
    require_float32(*sources)
    causal = (Operand(span), Operand(_angle_steps(op.rope.frequencies)))
    parts = _Parts(node, op.heads, sources, op.layout, node.outputs[1], op.rope, causal)
    return [parts.store(target), parts.attend(op.scale, target)]


@lowers_primitive(Attention)
def lower_attention(op: Attention, node: Node, target: Target) -> list[Call]:
    require_float32(*node.inputs)
    sources, mask = (node.inputs[:-1], node.inputs[-1])
    has_mask = len(node.inputs) % 2 == 0
    batch, _, _, keys = op.score_shape(node.inputs)
    layout = CacheLayout(CacheType.FLOAT32, op.heads.keys, op.heads.size, keys)
    blocks = replace(layout.tensor(f"{node.name}/keys"), shape=(batch, *layout.shape))
    parts = _Parts(node, op.heads, sources if has_mask else node.inputs, layout, blocks)
    return [parts.store(target), parts.attend(op.scale, target, mask if has_mask else None)]


@lowers_primitive(Gate)
def lower_gate(op: Gate, node: Node, target: Target) -> list[Call]:
    require_float32(*node.inputs)
    output = node.output
    rows, width = tokens_of(output.shape), output.shape[-1]
    call = Call(
        node.name,
        records.GateF32(Activation[op.function.name], width if len(node.inputs) == 1 else 0),
        (in_rows(node.inputs[0], rows), in_rows(node.inputs[-1], rows)),
        (in_rows(output, rows),),
        rows,
        width,
        split=Split.ROWS | Split.COLUMNS,
        in_place=True,
        cycles=output.size * 5 * target.byte_cycles,
    )
    return [call]
