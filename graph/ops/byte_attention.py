"""Attention in integers: 8-bit queries, keys and values, and weights of up to 14 bits.

Scores become logits in 1/4096 octaves. A key's weight is 2 ** (logit - largest), by a parabola
within each octave, and the weighted sum of the values is divided once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fixed_point import Rescale, high_product
from ..graph import Node
from ..tensor import Array, Quantization
from .attention import Attention, batch_of
from .fixed_functions import bit_length
from .primitive import INT8, INT16, on_plain_grids, stored_steps

# A mask is int16 in 1/64 octaves. Its lowest value, 512 octaves down, hides a key.
MASK_GRID = Quantization.of(math.log(2) / 64)

_OCTAVE_BITS = 12
_MASK_SHIFT = 6
_LOWEST_OCTAVE = 20
# 2 ** -x is within 0.3% of 1 - x * (_SLOPE - x * _BEND) from 0 to 1, with 15 fraction bits.
_SLOPE, _BEND = 22007, 5623
_MOST_KEYS = 2**14


@dataclass(frozen=True, eq=False)
class Arithmetic:
    # logit = high_product(score << shift, multiplier), with a shift of 0 or more.
    logits: Rescale
    # The largest weight is 2 ** (15 - spare_bits), so that sums over all keys stay in 32 bits.
    spare_bits: int
    # From the values' steps to the output's.
    output: Rescale


@dataclass(frozen=True)
class ByteAttention(Attention):
    """Takes three tensors, of which the queries have no zero point, and a mask on `MASK_GRID`."""

    def runs_quantized(self, node: Node) -> bool:
        tensors, masks = (*node.inputs[:3], node.output), node.inputs[3:]
        if len(tensors) < 4 or not on_plain_grids(*tensors) or tensors[0].grid.zero_point:
            return False
        if any(each.dtype != INT8 for each in tensors) or not 0 < self._logit_step(node) < 2**16:
            return False
        if any((each.dtype, each.quantization) != (INT16, MASK_GRID) for each in masks):
            return False
        if not 2**-8 <= tensors[2].grid.scale / node.output.grid.scale <= 2**7:
            return False
        has_room = self.heads.size << int(self.arithmetic(node).logits.shift) <= 2**15
        return has_room and self.score_shape(node.inputs)[3] <= _MOST_KEYS

    def arithmetic(self, node: Node) -> Arithmetic:
        step = self._logit_step(node)
        shift = max(math.frexp(step)[1], 0)
        multiplier = min(round(step * 2.0 ** (31 - shift)), 2**31 - 1)
        keys = self.score_shape(node.inputs)[3]
        return Arithmetic(
            Rescale(np.array(multiplier), np.array(shift)),
            max((keys - 1).bit_length() - 8, 1),
            Rescale.of(node.inputs[2].grid.scale / node.output.grid.scale),
        )

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        arithmetic, batch = self.arithmetic(node), batch_of(node.output.shape)
        # float64 holds these sums exactly, and has a fast matrix product.
        queries, keys, values = (
            each.reshape(batch, -1, *each.shape[1:]).swapaxes(1, 2).astype(np.float64)
            for each in self.heads.split(inputs[:3])
        )
        keys, values = (
            each.repeat(self.heads.queries // self.heads.keys, 1) for each in (keys, values)
        )
        # The keys' zero point moves all of a query's scores alike.
        scores = (queries @ keys.swapaxes(2, 3)).astype(np.int64)
        logits = high_product(scores << arithmetic.logits.shift, arithmetic.logits.multiplier)
        for mask in inputs[3:]:
            logits += mask.astype(np.int64) << _MASK_SHIFT
        weights = _weights(logits.astype(np.int32), arithmetic.spare_bits)
        sums = (weights @ (values - node.inputs[2].grid.zero_point)).astype(np.int64)
        steps = _divided(sums, weights.sum(3, np.int64, keepdims=True), arithmetic.output)
        return [stored_steps(steps.swapaxes(1, 2), node.output)]

    def _logit_step(self, node: Node) -> float:
        queries, keys = (tensor.grid.scale for tensor in node.inputs[:2])
        return self.scale * queries * keys / math.log(2) * (1 << _OCTAVE_BITS)


def _weights(logits: Array, spare_bits: int) -> Array:
    below = np.minimum(logits.max(3, keepdims=True) - logits, _LOWEST_OCTAVE << _OCTAVE_BITS)
    fraction, shift = below & (2**_OCTAVE_BITS - 1), (below >> _OCTAVE_BITS) + spare_bits
    slope = _SLOPE - (fraction * _BEND >> _OCTAVE_BITS)
    power = 2**15 - (fraction * slope >> _OCTAVE_BITS)
    return np.asarray(((power >> (shift - 1)) + 1) >> 1)


def _divided(sums: Array, totals: Array, rescale: Rescale) -> Array:
    """rescale(sums / totals), by a reciprocal of the totals' first 16 bits."""
    length = bit_length(totals)
    reciprocal = rescale.multiplier // (totals << (32 - length) >> 16)
    shift = length - 1 - rescale.shift
    return np.asarray(((high_product(sums, reciprocal << 15) >> (shift - 1)) + 1) >> 1)
