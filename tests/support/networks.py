"""Seeded random networks with branches, strides, dilations and odd sizes."""

import numpy as np
from graphs import add_filter, image, random_grid, random_window

from picoinfer.graph import Builder
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.movement import Concat, Pad
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.resize import Resize
from picoinfer.graph.ops.unary import Unary, UnaryFunction
from picoinfer.graph.ops.window import Slide, Window


class Network:
    def __init__(self, rng, dtype=np.int8, size=None):
        self.rng = rng
        self.builder = Builder()
        shape = size or (rng.integers(9, 48), rng.integers(5, 20), rng.integers(1, 9))
        self.input = image(rng, (1, *shape), dtype)

    def grid(self):
        return random_grid(self.rng, self.input.dtype)

    def same(self, source, size, stride=1, dilation=1):
        return Window(*(Slide.same(length, size, stride, dilation) for length in source.shape[1:3]))

    def conv(self, source, channels=None, window=None):
        channels = channels or int(self.rng.integers(1, 24))
        return add_filter(
            self.builder, self.rng, source, channels, window or random_window(self.rng, source)
        )

    def depthwise(self, source, window=None):
        window = window or random_window(self.rng, source)
        return add_filter(self.builder, self.rng, source, source.shape[3], window, depthwise=True)

    def pool(self, source):
        kind = [MaxPool, AveragePool][self.rng.integers(2)]
        return self.builder.add(kind(self.same(source, 3, int(self.rng.integers(1, 3)))), source)

    def add(self, left, right):
        return self.builder.add(Binary(BinaryFunction.ADD), left, right, quantization=self.grid())

    def bottleneck(self, source, stride=None, channels=None, size=None):
        stride = stride or int(self.rng.integers(1, 3))
        wide = self.conv(source, 6 * source.shape[3], Window())
        window = self.same(wide, size or int(self.rng.choice([3, 5])), stride)
        narrow = self.conv(self.depthwise(wide, window), channels or source.shape[3], Window())
        return self.add(source, narrow) if narrow.shape == source.shape else narrow

    def residual(self, source):
        stride, dilation = (int(value) for value in self.rng.integers(1, 3, 2))
        deep = self.conv(source, window=self.same(source, 3, stride))
        deep = self.conv(deep, window=self.same(deep, 3, 1, dilation))
        return self.add(self.conv(source, deep.shape[3], self.same(source, 1, stride)), deep)

    def inception(self, source):
        grid = self.grid()
        branches = [self.conv(source, window=self.same(source, size)) for size in (1, 3, 5)]
        if grid:
            tanh = Unary(UnaryFunction.TANH)
            branches = [self.builder.add(tanh, item, quantization=grid) for item in branches]
        return self.builder.add(Concat(3), *branches)

    def padded(self, source):
        rows, columns = (tuple(map(int, self.rng.integers(0, 4, 2))) for _ in range(2))
        return self.builder.add(Pad(((0, 0), rows, columns, (0, 0))), source)

    def hourglass(self, source):
        if source.shape[1] % 2 or source.shape[2] % 2:
            return self.depthwise(source)
        small = self.conv(source, source.shape[3], self.same(source, 3, 2))
        return self.add(source, self.builder.add(Resize(source.shape[1:3]), small))

    def squeeze_excite(self, source):
        gains = self.conv(self.mean(source), source.shape[3], Window())
        return self.builder.add(Binary(BinaryFunction.MUL), source, gains, quantization=self.grid())

    def mean(self, source):
        return self.builder.add(GlobalMean(), source, quantization=self.grid())


def random_network(rng, dtype=np.int8):
    net = Network(rng, dtype)
    blocks = [net.conv, net.depthwise, net.pool, net.bottleneck, net.bottleneck, net.residual]
    blocks += [net.inception, net.padded, net.hourglass, net.squeeze_excite]
    tensors = [net.input]
    for _ in range(rng.integers(1, 7)):
        tensors.append(blocks[rng.integers(len(blocks))](tensors[-1]))
    last = net.mean(tensors[-1]) if rng.random() < 0.5 else tensors[-1]
    extra = [tensors[rng.integers(len(tensors))]] if rng.random() < 0.2 else []
    return net.builder.graph([net.input], [last, *extra])
