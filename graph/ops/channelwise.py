"""The sums, norms and activations of a quantized transformer, with a gain for each channel.

A few of a transformer's channels are a hundred times louder than the rest. These operators let
every channel of an 8-bit tensor have a gain of its own. A channel is an index of the last axis.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..graph import Node
from ..tensor import Array, GraphError, Shape, Tensor
from .fixed_functions import bit_length, inverse_root
from .normalization import Norm, NormKind
from .primitive import INT8, INT16, Primitive, on_plain_grids
from .unary import Unary

Gains = tuple[float, ...]

LONGEST_NORM = 2**14
# A norm works on 16 bits, and gives each line the length 2 ** _UNIT_BITS before its gains.
_UNIT_BITS = 15
_MOST_TABLES = 256


@dataclass(frozen=True, eq=False)
class Affine:
    """(offsets + the sum of multipliers * stored values) >> shift, which stays within 32 bits."""

    multipliers: Array  # [terms, channels]
    offsets: Array
    shift: int

    @classmethod
    def fitting(cls, factors: Array, offsets: Array, peaks: Sequence[int]) -> Affine | None:
        """The finest one for terms of at most `peaks`, if any. It rounds to the nearest."""
        reach = float((np.array(peaks) @ np.abs(factors) + np.abs(offsets)).max()) + 1
        if not reach < 2**29:
            return None
        shift = min(math.floor(math.log2(0.99 * 2**31 / reach)), 30)
        multipliers = np.rint(factors * 2.0**shift).astype(np.int64)
        return cls(multipliers, np.rint((offsets + 0.5) * 2.0**shift).astype(np.int64), shift)

    def apply(self, terms: Sequence[Array], output: Tensor) -> Array:
        products = (term * row for term, row in zip(terms, self.multipliers, strict=True))
        limits = np.iinfo(output.dtype)
        return np.asarray((sum(products, self.offsets) >> self.shift).clip(limits.min, limits.max))


@dataclass(frozen=True)
class ChannelSum(Primitive):
    """The sum of two tensors of one shape, each times its gains. Each has 8 or 16 bits."""

    gains: tuple[Gains, Gains] = field(repr=False)

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        left, right = inputs
        if left.shape != right.shape:
            raise GraphError(f"the shapes {left.shape} and {right.shape} differ")
        return [_require_channels(left, *self.gains)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        left, right = np.array(self.gains, np.float32)
        return [inputs[0] * left + inputs[1] * right]

    def runs_quantized(self, node: Node) -> bool:
        is_wide = node.output.dtype == INT16
        return is_wide and _are_signed(*node.inputs, node.output) and bool(self.affine(node))

    def affine(self, node: Node) -> Affine | None:
        grids, output = [tensor.grid for tensor in node.inputs], node.output.grid
        factors = np.array(self.gains) * [[grid.scale / output.scale] for grid in grids]
        offsets = output.zero_point - np.array([grid.zero_point for grid in grids]) @ factors
        return Affine.fitting(factors, offsets, [-np.iinfo(x.dtype).min for x in node.inputs])

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        affine = self.affine(node)
        assert affine
        return [affine.apply(inputs, node.output)]


@dataclass(frozen=True)
class ChannelNorm(Primitive):
    """A layer or RMS norm over the channels, then gains and biases. Each side has 8 or 16 bits."""

    kind: NormKind
    epsilon: float
    gains: Gains = field(repr=False)
    biases: Gains = field(repr=False)

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [_require_channels(inputs[0], self.gains, self.biases)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        norm = Norm(self.kind, inputs[0].ndim - 1, self.epsilon)
        return norm.compute([inputs[0], np.array(self.gains), np.array(self.biases)])

    def runs_quantized(self, node: Node) -> bool:
        return (
            self.kind is not NormKind.L2
            and len(self.gains) <= LONGEST_NORM
            and _are_signed(*node.inputs, node.output)
            and self.epsilon >= 0
            and bool(self.affine(node))
        )

    def least_squares(self, node: Node) -> int:
        """Epsilon's share of a line's sum of squares. An 8-bit input counts in 1/256 steps."""
        source = node.inputs[0]
        unit = source.grid.scale / _widening(source)
        return max(round(min(self.epsilon * len(self.gains) / unit**2, 2.0**60)), 2)

    def affine(self, node: Node) -> Affine | None:
        grid = node.output.grid
        factors = np.array([self.gains]) * math.sqrt(len(self.gains)) / 2**_UNIT_BITS / grid.scale
        offsets = np.array(self.biases) / grid.scale + grid.zero_point
        return Affine.fitting(factors, offsets, [2**_UNIT_BITS])

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        source, length, affine = node.inputs[0], len(self.gains), self.affine(node)
        assert affine
        values = inputs[0].astype(np.int64) * _widening(source)
        if self.kind is NormKind.LAYER:
            values -= (values.sum(-1, keepdims=True) + length // 2) // length
        else:
            values -= source.grid.zero_point * _widening(source)
        squares = np.square(values).sum(-1, keepdims=True) + self.least_squares(node)
        pairs = (bit_length(squares >> 30) + 1) // 2
        root = inverse_root(squares >> 2 * pairs)
        factor = root.multiplier >> (1 - root.shift + pairs)
        return [affine.apply([(values * factor + 2**14) >> 15], node.output)]


@dataclass(frozen=True, eq=False)
class Tables:
    entries: Array  # [tables, 256], by the input's byte
    choices: Array  # a table for each channel


@dataclass(frozen=True)
class ChannelUnary(Primitive):
    """after * unary(before * x). In 8 bits, it has a table for each pair of gains that occurs."""

    unary: Unary
    before: Gains = field(repr=False)
    after: Gains = field(repr=False)

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [_require_channels(inputs[0], self.before, self.after)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        before, after = np.array([self.before, self.after], np.float32)
        return [self.unary.compute([inputs[0] * before])[0] * after]

    def runs_quantized(self, node: Node) -> bool:
        tensors = (*node.inputs, node.output)
        is_narrow = on_plain_grids(*tensors) and all(each.dtype == INT8 for each in tensors)
        return is_narrow and len(set(zip(self.before, self.after, strict=True))) <= _MOST_TABLES

    def tables(self, node: Node) -> Tables:
        pairs, choices = np.unique([self.before, self.after], axis=1, return_inverse=True)
        real = node.inputs[0].grid.dequantize(np.arange(256, dtype=np.uint8).view(INT8))
        with np.errstate(over="ignore"):
            results = self.unary.compute([pairs[0][:, None] * real])[0] * pairs[1][:, None]
        return Tables(node.output.grid.quantize(results, INT8), choices.ravel())

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        tables = self.tables(node)
        return [tables.entries[tables.choices, inputs[0].view(np.uint8)]]


def _require_channels(tensor: Tensor, *vectors: Gains) -> Shape:
    if any(tensor.shape[-1:] != (len(vector),) for vector in vectors):
        raise GraphError(f"the gains do not suit the shape {tensor.shape}")
    return tensor.shape


def _are_signed(*tensors: Tensor) -> bool:
    return on_plain_grids(*tensors) and all(each.dtype in (INT8, INT16) for each in tensors)


def _widening(tensor: Tensor) -> int:
    return 256 if tensor.dtype == INT8 else 1
