"""Packing weights into panels of output channels; csrc/kernels/filter.h gives the layout."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...graph import Array
from ...platforms.targets import Recipe
from ...runtime.schema.record import round_up
from .call import Weights
from .narrow_weights import NarrowWeights


def pack_panels(
    headers: Sequence[Array], weights: Array, recipe: Recipe, filler: int = 0
) -> Weights:
    """`weights` is [channels, depth]; each header has a value for each channel.

    `filler` is the stored weight that counts as zero.
    """
    body = _blocks(weights, recipe, recipe.depth_group, filler)
    heads = [_lanes(header, recipe) for header in headers]
    return _join([*heads, body], recipe, 8 * weights.itemsize)


def pack_narrow_panels(headers: Sequence[Array], narrow: NarrowWeights, recipe: Recipe) -> Weights:
    """Successive blocks of fields share one block of bytes, the first in the lowest bits."""
    sharing = 8 // narrow.bits
    blocks = _blocks(narrow.fields, recipe, recipe.depth_group * sharing, 0)
    fields = blocks.view(np.uint8) & ((1 << narrow.bits) - 1)
    body = np.zeros_like(fields[:, ::sharing])
    for index in range(sharing):
        body |= fields[:, index::sharing] << (index * narrow.bits)
    heads = [_lanes(header, recipe) for header in headers]
    return _join([*heads, body, _lanes(narrow.steps, recipe)], recipe, narrow.bits)


def _blocks(weights: Array, recipe: Recipe, depth_multiple: int, filler: int) -> Array:
    """[panels, blocks, lanes, group]"""
    lanes = recipe.panel_channels
    channels, depth = weights.shape
    margins = ((0, -channels % lanes), (0, -depth % depth_multiple))
    if channels % lanes or depth % depth_multiple:
        weights = np.pad(weights, margins, constant_values=filler)
    panels = weights.reshape(len(weights) // lanes, lanes, -1, recipe.depth_group)
    return panels.transpose(0, 2, 1, 3)


def _lanes(values: Array, recipe: Recipe) -> Array:
    """Spare lanes repeat the last channel's value, so that their shifts are in range too."""
    lanes = recipe.panel_channels
    return np.pad(values, (0, -len(values) % lanes), "edge").reshape(-1, lanes)


def _join(parts: Sequence[Array], recipe: Recipe, bits: int) -> Weights:
    panels = len(parts[0])
    length = sum(part.nbytes for part in parts) // panels
    packed = np.zeros((panels, round_up(length, max(parts[0].itemsize, 4))), np.uint8)
    offset = 0
    for part in parts:
        end = offset + part.nbytes // panels
        packed[:, offset:end].view(part.dtype.newbyteorder("<")).reshape(part.shape)[...] = part
        offset = end
    return Weights(packed.reshape(-1).data, recipe.panel_channels, recipe.depth_group, bits)
