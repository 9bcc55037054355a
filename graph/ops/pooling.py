"""Pooling over a window, and the mean of a whole image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor
from .clamp import NO_CLAMP, Clamp
from .window import Window, require_nhwc


@dataclass(frozen=True)
class Pool(Op):
    """Padding takes no part in the result. A quantized output keeps the input's grid."""

    window: Window
    clamp: Clamp = NO_CLAMP

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = require_nhwc(inputs[0].shape)
        for slide in (self.window.rows, self.window.columns):
            if max(slide.before, slide.after) >= slide.reach:
                raise GraphError("a pooling window lies wholly in the padding")
        return [self.window.output_shape(shape, shape[3])]


@dataclass(frozen=True)
class MaxPool(Pool):
    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        image = inputs[0]
        lowest = -np.inf if image.dtype.kind == "f" else np.iinfo(image.dtype).min
        taps = (tap for _, _, tap in self.window.shifted(image, lowest))
        return [self.clamp.apply(reduce(np.maximum, taps), node.output)]


@dataclass(frozen=True)
class AveragePool(Pool):
    """Integers are averaged as stored, with halves rounded away from zero."""

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        image = inputs[0]
        is_float = image.dtype.kind == "f"
        sums = self._sums(image.astype(np.float64 if is_float else np.int64))
        counts = np.maximum(self._sums(np.ones((1, *image.shape[1:3], 1), np.int64)), 1)
        means = sums / counts if is_float else np.sign(sums) * ((abs(sums) + counts // 2) // counts)
        return [self.clamp.apply(means, node.output)]

    def _sums(self, image: Array) -> Array:
        return np.asarray(reduce(np.add, (tap for _, _, tap in self.window.shifted(image))))


@dataclass(frozen=True)
class GlobalMean(Op):
    """[N, H, W, C] to [N, 1, 1, C], rescaled to the output's grid as TFLite's MEAN is."""

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        batch, _, _, channels = require_nhwc(inputs[0].shape)
        return [(batch, 1, 1, channels)]

    def rescale(self, node: Node) -> Rescale:
        """From the sum of centred inputs to the output, with the division folded in."""
        image = node.inputs[0]
        count = image.shape[1] * image.shape[2]
        plain = Rescale.of(image.grid.scale / node.output.grid.scale)
        extra = min(count.bit_length() - 1, 32, 31 + int(plain.shift))
        return Rescale((plain.multiplier << extra) // count, plain.shift - extra)

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        if node.output.quantization is None:
            return [inputs[0].mean(axis=(1, 2), keepdims=True, dtype=np.float64)]
        centred = inputs[0].astype(np.int64) - node.inputs[0].grid.zero_point
        steps = self.rescale(node).apply(centred.sum(axis=(1, 2), keepdims=True))
        return [NO_CLAMP.apply(steps + node.output.grid.zero_point, node.output)]
