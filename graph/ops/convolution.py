"""Convolutions. A fully connected layer is a 1x1 `Conv` between reshapes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor
from .clamp import NO_CLAMP, Clamp
from .window import Window, require_nhwc


@dataclass(frozen=True)
class Filter(Op):
    """Inputs: an NHWC image, weights, and a bias for each output channel.

    Either all are float32, or the image and weights are quantized and the bias is an integer in
    units of their scales' product.
    """

    window: Window = field(default_factory=Window)
    clamp: Clamp = NO_CLAMP

    @abstractmethod
    def _sums(self, image: Array, weights: Array) -> Array: ...

    def rescale(self, node: Node) -> Rescale:
        """From accumulator to output, for each output channel."""
        image, weights, bias = node.inputs
        product = np.broadcast_to(np.array(weights.grid.scales) * image.grid.scale, bias.shape)
        return Rescale.of(product / node.output.grid.scale)

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        image, weights, bias = inputs
        if node.output.quantization is None:
            return [self.clamp.apply(self._sums(image, weights) + bias, node.output)]
        # float64 holds these sums exactly, and has a fast matrix product.
        sums = self._sums(_centred(node.inputs[0], image), _centred(node.inputs[1], weights))
        rescale, biased = self.rescale(node), sums.astype(np.int64) + bias
        steps = rescale.apply_wide(biased) if image.dtype == np.int16 else rescale.apply(biased)
        return [self.clamp.apply(steps + node.output.grid.zero_point, node.output)]

    def _shape(self, inputs: Sequence[Tensor], channel_axis: int) -> Shape:
        image, weights, bias = inputs
        channels = weights.shape[channel_axis]
        if weights.shape[1:3] != (self.window.rows.size, self.window.columns.size):
            raise GraphError(f"weights of shape {weights.shape} do not match the window")
        if bias.shape != (channels,):
            raise GraphError(f"a bias of shape {bias.shape} does not suit {channels} channels")
        grid = weights.quantization
        if (
            grid
            and grid.axis is not None
            and (grid.axis, len(grid.scales)) != (channel_axis, channels)
        ):
            raise GraphError("the weights need one scale, or one for each output channel")
        return self.window.output_shape(image.shape, channels)


@dataclass(frozen=True)
class Conv(Filter):
    """Weights are [output channels, rows, columns, input channels / groups]."""

    groups: int = 1

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        channels = require_nhwc(inputs[0].shape)[3]
        filters, _, _, depth = require_nhwc(inputs[1].shape)
        if self.groups < 1 or depth * self.groups != channels or filters % self.groups:
            raise GraphError(f"weights of shape {inputs[1].shape} do not suit {channels} channels")
        return [self._shape(inputs, channel_axis=0)]

    def macs(self, node: Node) -> int:
        return node.output.size * self.window.taps * node.inputs[1].shape[3]

    def _sums(self, image: Array, weights: Array) -> Array:
        filters, depth = weights.shape[0], weights.shape[3]
        shape = self.window.output_shape(image.shape, filters)
        taps = [tap.reshape(-1, self.groups, depth) for _, _, tap in self.window.shifted(image)]
        patches = np.concatenate(taps, axis=2).transpose(1, 0, 2)
        grouped = weights.reshape(self.groups, filters // self.groups, -1).transpose(0, 2, 1)
        return np.asarray(patches @ grouped).transpose(1, 0, 2).reshape(shape)


@dataclass(frozen=True)
class DepthwiseConv(Filter):
    """Weights are [1, rows, columns, channels * multiplier]; output c * multiplier + m reads c."""

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        channels = require_nhwc(inputs[0].shape)[3]
        one, _, _, filters = require_nhwc(inputs[1].shape)
        if one != 1 or channels == 0 or filters % channels:
            raise GraphError(f"weights of shape {inputs[1].shape} do not suit {channels} channels")
        return [self._shape(inputs, channel_axis=3)]

    def macs(self, node: Node) -> int:
        return node.output.size * self.window.taps

    def _sums(self, image: Array, weights: Array) -> Array:
        filters = weights.shape[3]
        sums = np.zeros(self.window.output_shape(image.shape, filters), image.dtype)
        for y, x, tap in self.window.shifted(np.repeat(image, filters // image.shape[3], axis=3)):
            sums += tap * weights[0, y, x]
        return sums


def _centred(tensor: Tensor, stored: Array) -> Array:
    shape = [-1 if axis == tensor.grid.axis else 1 for axis in range(stored.ndim)]
    return np.asarray(stored - np.array(tensor.grid.zero_points, np.float64).reshape(shape))
