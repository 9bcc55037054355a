"""Packing weights into panels of output channels; csrc/kernels/filter.h gives the layout."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...graph import Array
from ...platforms.targets import Recipe
from ...runtime.schema.record import round_up
from .call import Weights


def pack_panels(
    headers: Sequence[Array], weights: Array, recipe: Recipe, filler: int = 0
) -> Weights:
    """`weights` is [channels, depth]; each header has a value for each channel.

    `filler` is the stored weight that counts as zero.
    """
    lanes, group = recipe.panel_channels, recipe.depth_group
    channels, depth = weights.shape
    panels = round_up(channels, lanes) // lanes
    spare = panels * lanes - channels
    if spare or depth % group:
        weights = np.pad(weights, ((0, spare), (0, -depth % group)), constant_values=filler)
    body = weights.reshape(panels, lanes, -1, group).transpose(0, 2, 1, 3)
    # Spare lanes repeat the last channel's header, so that their shifts are in range too.
    heads = [np.pad(header, (0, spare), "edge").reshape(panels, lanes) for header in headers]

    length = sum(part.nbytes for part in (*heads, body)) // panels
    packed = np.zeros((panels, round_up(length, max(headers[0].itemsize, 4))), np.uint8)
    offset = 0
    for part in (*heads, body):
        end = offset + part.nbytes // panels
        packed[:, offset:end].view(part.dtype.newbyteorder("<")).reshape(part.shape)[...] = part
        offset = end
    return Weights(packed.reshape(-1).data, lanes, group, 8 * weights.itemsize)
