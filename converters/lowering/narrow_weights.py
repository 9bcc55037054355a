"""Finding int8 weights that need only 4 or 2 bits, whoever put them on that grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...graph import Array

_WIDTHS = (2, 4)


@dataclass(frozen=True, eq=False)
class NarrowWeights:
    """Weight k of channel c is `steps[c] * fields[c, k]`, and a field has `bits` bits."""

    bits: int
    fields: Array
    steps: Array


def find_narrow_weights(weights: Array, zero_point: int) -> NarrowWeights | None:
    """The fewest bits that hold `weights`, [channels, depth], exactly. `None` if that is 8."""
    # The first channels rule out nearly every layer, at little cost.
    if _fit(weights[:4], zero_point) is None:
        return None
    return _fit(weights, zero_point)


def _fit(weights: Array, zero_point: int) -> NarrowWeights | None:
    centred = weights.astype(np.int16) - zero_point
    steps = np.maximum(np.gcd.reduce(centred, axis=1), 1)
    fields = centred // steps[:, None]
    for bits in _WIDTHS:
        half = 1 << (bits - 1)
        if -half <= fields.min() and fields.max() < half:
            return NarrowWeights(bits, fields.astype(np.int8), steps.astype(np.uint8))
    return None
