"""Packing a large matrix into panels; the schema's `MatrixLayout` gives the layout."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ...graph import Array, GraphError, Tensor
from ...graph.ops.dense import BLOCK_DEPTH, Grouping, count_blocks
from .call import Weights

PANEL_CHANNELS = 16
_QUAD_DEPTH = 4
_QUADS = BLOCK_DEPTH // _QUAD_DEPTH

# Entry points and a tied lookup share a matrix, which is packed once and held once.
_Variant = tuple[Grouping | None, tuple[Tensor, ...], Tensor | None]
_PACKED: WeakKeyDictionary[Tensor, dict[_Variant, Weights]] = WeakKeyDictionary()


def pack_matrix(
    grouping: Grouping | None, matrix: Sequence[Tensor], bias: Tensor | None = None
) -> Weights:
    variants = _PACKED.setdefault(matrix[0], {})
    variant = (grouping, tuple(matrix[1:]), bias)
    if variant not in variants:
        variants[variant] = _pack(grouping, [tensor.value for tensor in matrix], bias)
    return variants[variant]


def _pack(grouping: Grouping | None, matrix: Sequence[Array], bias: Tensor | None) -> Weights:
    if grouping:
        parts, bits = _groups(grouping, *matrix), grouping.bits
    elif (matrix[0].view(np.uint32) & 0xFFFF).any():
        parts, bits = [_by_panel(matrix[0]).transpose(0, 2, 1)], 32
    else:
        halves = _by_panel((matrix[0].view(np.uint32) >> 16).astype(np.uint16))
        parts, bits = [halves.reshape(len(halves), 2, 8, -1).transpose(0, 3, 2, 1)], 16
    if bias:
        parts.insert(0, _by_panel(bias.value[:, None]))
    panels = np.concatenate(list(map(_bytes, parts)), axis=1)
    return Weights(panels.reshape(-1).data, PANEL_CHANNELS, _QUAD_DEPTH if grouping else 1, bits)


def _groups(grouping: Grouping, stored: Array, scales: Array) -> list[Array]:
    half = 1 << (grouping.bits - 1)
    if stored.min() < -half or stored.max() >= half:
        raise GraphError(f"a weight does not fit {grouping.bits} bits")
    if not np.isfinite(scales).all():
        raise GraphError("a group's scale is not a finite float16")
    blocks = count_blocks(stored.shape[1])
    panels = _by_panel(np.pad(stored, ((0, 0), (0, -stored.shape[1] % BLOCK_DEPTH))))
    quads = panels.reshape(-1, PANEL_CHANNELS, blocks, _QUADS, _QUAD_DEPTH).transpose(0, 2, 3, 1, 4)
    body = quads if grouping.bits == 8 else _planes((quads + half).view(np.uint8), grouping.bits)
    step, lanes = grouping.size // BLOCK_DEPTH, _by_panel(scales)
    parts = []
    for group, first in enumerate(range(0, blocks, step)):
        parts += [lanes[:, :, group], body[:, first : first + step]]
    return parts


def _planes(fields: Array, bits: int) -> Array:
    low = _share_bytes(fields & 15, 4)
    return low if bits == 4 else np.concatenate([low, _share_bytes(fields >> 4, bits - 4)], axis=2)


def _share_bytes(fields: Array, bits: int) -> Array:
    """Successive quads share one quad of bytes, the first in the lowest bits."""
    sharing = 8 // bits
    shared = fields[:, :, ::sharing].copy()
    for index in range(1, sharing):
        shared |= fields[:, :, index::sharing] << (index * bits)
    return shared


def _by_panel(rows: Array) -> Array:
    """[panels, channels, values]. Spare channels are zero."""
    if spare := -len(rows) % PANEL_CHANNELS:
        rows = np.pad(rows, ((0, spare), (0, 0)))
    return rows.reshape(-1, PANEL_CHANNELS, rows.shape[1])


def _bytes(part: Array) -> Array:
    little = np.ascontiguousarray(part, part.dtype.newbyteorder("<"))
    return little.reshape(len(part), -1).view(np.uint8)
