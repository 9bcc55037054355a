"""Softmax, and norms over trailing axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..fixed_point import high_product, rounding_shift
from ..graph import Node
from ..tensor import Array, GraphError, Shape, Tensor
from .fixed_functions import bit_length, exp_of_negative, reciprocal_of_one_plus
from .primitive import Primitive, on_plain_grids, require_axis, stored_steps


@dataclass(frozen=True)
class Softmax(Primitive):
    """The softmax of beta * x, or its logarithm."""

    axis: int
    beta: float = 1.0
    log: bool = False

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        require_axis(self.axis, inputs[0].shape)
        return [inputs[0].shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        scaled = inputs[0].astype(np.float64) * self.beta
        shifted = scaled - scaled.max(self.axis, keepdims=True, initial=-np.inf)
        total = np.exp(shifted).sum(self.axis, keepdims=True)
        return [shifted - np.log(total) if self.log else np.exp(shifted) / total]

    def runs_quantized(self, node: Node) -> bool:
        source, target = node.inputs[0], node.output
        if self.log or not on_plain_grids(source, target) or source.dtype.itemsize != 1:
            return False
        return self.beta * source.grid.scale > 2.0**-26 and 2.0**-30 < target.grid.scale <= 1

    def exp_table(self, node: Node) -> Array:
        """In Q0.31, the exponential of an 8-bit input that is 0 to 255 steps below the largest."""
        fraction, shift = math.frexp(min(self.beta * node.inputs[0].grid.scale * 2**26, 2**31 - 1))
        multiplier = min(math.floor(fraction * 2**31 + 0.5), 2**31 - 1)
        below = np.arange(256, dtype=np.int64)
        counts = below <= (31 << 26) >> shift
        return exp_of_negative(high_product(-(below * counts) << shift, multiplier), 5) * counts

    def output_factor(self, node: Node) -> tuple[int, int]:
        """1 / scale as multiplier / 2 ** shift. A power of two has the multiplier 2 ** 31."""
        fraction, exponent = math.frexp(node.output.grid.scale)
        return round(2**30 / fraction), 30 + exponent

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        stored = inputs[0].astype(np.int64)
        largest = stored.max(self.axis, keepdims=True, initial=-128)
        powers = self.exp_table(node)[largest - stored]
        total = rounding_shift(powers, 12).sum(self.axis, keepdims=True)
        length = bit_length(total)
        reciprocal = reciprocal_of_one_plus((total << (62 - length) >> 30) - 2**31)
        multiplier, shift = self.output_factor(node)
        scaled = high_product(powers, high_product(reciprocal, multiplier))
        # The total has 19 fraction bits, so a total of one is 20 bits long.
        return [stored_steps(rounding_shift(scaled, length - 20 + shift), node.output)]


class NormKind(Enum):
    LAYER = auto()  # (x - mean) / sqrt(variance + epsilon)
    RMS = auto()  # x / sqrt(mean(x * x) + epsilon)
    L2 = auto()  # x / max(sqrt(sum(x * x)), epsilon)


@dataclass(frozen=True)
class Norm(Primitive):
    """Normalize over `axis` and the axes after it.

    Inputs: the values, then perhaps a gain, then perhaps a bias, each with an element for every
    position in those axes.
    """

    kind: NormKind
    axis: int
    epsilon: float = 1e-5

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        require_axis(self.axis, shape)
        for tensor in inputs[1:]:
            if tensor.size != math.prod(shape[self.axis :]):
                raise GraphError(f"{tensor.name!r} must have the shape {shape[self.axis :]}")
        return [shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        shape = inputs[0].shape
        length = math.prod(shape[self.axis :])
        rows = inputs[0].astype(np.float64).reshape(math.prod(shape[: self.axis]), length)
        if self.kind is NormKind.LAYER:
            rows = rows - rows.sum(1, keepdims=True) / length
        squares = np.square(rows).sum(1, keepdims=True)
        if self.kind is NormKind.L2:
            rows = rows / np.maximum(np.sqrt(squares), self.epsilon)
        else:
            rows = rows / np.sqrt(squares / length + self.epsilon)
        for combine, operand in zip((np.multiply, np.add), inputs[1:], strict=False):
            rows = combine(rows, operand.ravel())
        return [rows.reshape(shape)]
