"""Small graphs for testing passes, written by hand or drawn at random."""

import math
from collections import Counter

import numpy as np
from peers import random_input

from picoinfer.converters.passes import optimize
from picoinfer.graph import Builder, GraphError, Quantization, Reference, Tensor
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.clamp import NO_CLAMP, RELU, RELU6, Clamp
from picoinfer.graph.ops.conversion import Convert, Rounding
from picoinfer.graph.ops.convolution import Conv
from picoinfer.graph.ops.indexing import Gather
from picoinfer.graph.ops.matmul import MatMul
from picoinfer.graph.ops.movement import Broadcast, Concat, Pad, PadMode, Slice, Transpose
from picoinfer.graph.ops.normalization import Softmax
from picoinfer.graph.ops.pooling import MaxPool
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.graph.ops.reshape import Reshape
from picoinfer.graph.ops.unary import Clip, Unary, UnaryFunction
from picoinfer.graph.ops.window import Slide, Window


class Sketch(Builder):
    """A builder that makes up weights and grids. `dtype` is that of the activations."""

    def __init__(self, dtype=np.float32, seed=0):
        super().__init__()
        self.dtype = np.dtype(dtype)
        self.random = np.random.default_rng(seed)
        self.inputs = []

    def input(self, *shape):
        self.inputs.append(Tensor(f"input{len(self.inputs)}", shape, self.dtype, self.grid()))
        return self.inputs[-1]

    def finish(self, *outputs):
        return self.graph(self.inputs, outputs)

    def grid(self):
        if self.dtype.kind == "f":
            return None
        middle = 128 if self.dtype == np.uint8 else 0
        return Quantization.of(self.random.uniform(0.02, 0.05), middle + self.pick(range(-9, 9)))

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, *shape):
        values = random_input(Tensor("", shape, self.dtype), self.random)
        return Tensor.constant("constant", np.asarray(values), self.grid())

    def binary(self, function, left, right):
        operands = [
            each if isinstance(each, Tensor) else Tensor.constant("number", np.array(each, "f"))
            for each in (left, right)
        ]
        return self.add(Binary(BinaryFunction[function]), *operands, quantization=self.grid())

    def unary(self, function, tensor):
        return self.add(Unary(UnaryFunction[function]), tensor, quantization=self.grid())

    def transpose(self, tensor, *permutation):
        return self.add(Transpose(permutation), tensor)

    def reshape(self, tensor, *shape):
        return self.add(Reshape(shape), tensor)

    def conv(self, image, filters=4, size=1, *, stride=1, margin=0, groups=1, clamp=NO_CLAMP):
        shape = (filters, size, size, image.shape[3] // groups)
        reach = 1 / math.sqrt(math.prod(shape[1:]))
        values = random_input(Tensor("", shape, self.dtype), self.random)
        if self.dtype.kind == "f":
            weights, bias = Tensor.constant("weights", values * reach), self.constant(filters)
        else:
            scales = self.random.uniform(0.5, 1, filters) * reach / 128
            grid = (
                Quantization.of(scales) if self.dtype == "i1" else Quantization.of(scales[0], 120)
            )
            weights = Tensor.constant("weights", values, grid)
            bias = Tensor.constant("bias", self.random.integers(-999, 999, filters, np.int32))
        op = Conv(square_window(size, stride, margin), clamp, groups=groups)
        return self.add(op, image, weights, bias, quantization=self.grid())

    def nchw_conv(self, image, *arguments, **keywords):
        turned = self.conv(self.transpose(image, 0, 2, 3, 1), *arguments, **keywords)
        return self.transpose(turned, 0, 3, 1, 2)

    def quantize(self, real, scale, zero_point=0, dtype=np.int8):
        grid = Quantization.of(scale, zero_point)
        return self.add(Convert(Rounding.HALF_EVEN), real, quantization=grid, dtype=np.dtype(dtype))

    def dequantize(self, stored):
        return self.add(Convert(), stored, dtype=np.dtype(np.float32))


def square_window(size, stride=1, margin=0):
    slide = Slide(size, stride, 1, margin, margin)
    return Window(slide, slide)


def kinds(graph):
    """How many nodes of each kind there are, leaving out reshapes, which are free."""
    return Counter(type(node.op).__name__ for node in graph.nodes if type(node.op) is not Reshape)


def assert_same_results(source, changed, *, steps=0, runs=2):
    """Integers must be within `steps`, and floats differ only by rounding."""
    for before, after in zip(
        (*source.inputs, *source.outputs), (*changed.inputs, *changed.outputs), strict=True
    ):
        assert _description(before) == _description(after)
    random = np.random.default_rng(1)
    references = Reference(source), Reference(changed)
    for _ in range(runs):
        inputs = [random_input(tensor, random) for tensor in source.inputs]
        for expected, actual in zip(*(each.run(*inputs) for each in references), strict=True):
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
            else:
                np.testing.assert_allclose(actual.astype(int), expected, rtol=0, atol=steps)


def optimized(source, *, steps=0):
    """The optimized graph, checked against its source."""
    graph = optimize(source)
    assert_same_results(source, graph, steps=steps)
    return graph


def _description(tensor):
    return tensor.name, tensor.shape, tensor.dtype, tensor.quantization


def random_graph(seed, dtype, length=14):
    """A tangle of the operators that passes move, fold and drop."""
    sketch = Sketch(dtype, seed)
    tensors = [sketch.input(sketch.pick([1, 1, 2]), *(sketch.pick([1, 2, 4, 6]) for _ in "chw"))]
    while len(tensors) < length:
        latest = sketch.pick(tensors[-2:] if sketch.random.random() < 0.9 else tensors)
        try:
            grown = sketch.pick(_STEPS)(sketch, latest, sketch.pick(tensors))
        except GraphError:
            continue
        if 0 < grown.size < 3000 and 0 < len(grown.shape) < 6:
            tensors.append(grown)
    return sketch.finish(tensors[-1], sketch.pick(tensors))


def _axis(sketch, tensor):
    return int(sketch.random.integers(len(tensor.shape)))


def _conv(sketch, x, _):
    if len(x.shape) != 4:
        x = sketch.reshape(x, 1, 1, x.size // x.shape[-1], x.shape[-1])
    nchw = sketch.pick([True, False])
    channels = x.shape[1 if nchw else 3]
    groups = sketch.pick([1, 1, channels, math.gcd(channels, 2)])
    return (sketch.nchw_conv if nchw else sketch.conv)(
        x,
        groups * sketch.pick([1, 2]),
        sketch.pick([1, 1, 2, 3]),
        stride=sketch.pick([1, 2]),
        margin=sketch.pick([0, 0, 1]),
        groups=groups,
        clamp=sketch.pick([NO_CLAMP, NO_CLAMP, RELU]),
    )


def _pad(sketch, x, _):
    margins = [(0, 0)] * len(x.shape)
    for _ in range(2):
        margins[_axis(sketch, x)] = (sketch.pick([0, 1]), sketch.pick([0, 1, 2]))
    mode = sketch.pick([PadMode.CONSTANT] * 3 + [PadMode.EDGE])
    return sketch.add(Pad(tuple(margins), mode, sketch.pick([0, 0, -0.5])), x)


def _padded_window(sketch, x, other):
    margins = ((0, 0), (sketch.pick([0, 1]), sketch.pick([0, 2])), (1, 1), (0, 0))
    x = sketch.add(Pad(margins, value=sketch.pick([0, 0, -9])), x)
    return sketch.pick([_conv, _pool])(sketch, x, other)


def _pool(sketch, x, _):
    return sketch.add(MaxPool(square_window(2, sketch.pick([1, 2]), sketch.pick([0, 1]))), x)


def _reshape(sketch, x, _):
    shape, axis = list(x.shape), _axis(sketch, x)
    merged, split = [math.prod(shape[axis : axis + 2])], math.gcd(shape[axis], 2)
    if sketch.pick([True, False]):
        shape[axis : axis + 2] = merged
    else:
        shape[axis : axis + 1] = [split, shape[axis] // split][:: sketch.pick([1, -1])]
    return sketch.reshape(x, *sketch.pick([shape, shape, shape[::-1], [1, x.size]]))


def _slice(sketch, x, _):
    axis = _axis(sketch, x)
    kept = range(x.shape[axis])[sketch.pick([None, 1]) :: sketch.pick([1, 2, -1])]
    return sketch.add(Slice.along(x.shape, axis, kept), x)


def _gather(sketch, x, _):
    axis = _axis(sketch, x)
    indices = sketch.random.integers(-1, x.shape[axis], sketch.pick([(), (2,), (3,), (2, 1)]))
    return sketch.add(Gather(axis), x, Tensor.constant("indices", np.asarray(indices)))


def _with_constant(sketch, x, _):
    shape = [sketch.pick([1, 1, size]) for size in x.shape][_axis(sketch, x) :]
    operands = [x, sketch.constant(*shape)][:: sketch.pick([1, -1])]
    return sketch.binary(sketch.pick(["ADD", "SUB", "MUL", "MAX"]), *operands)


def _reduce(sketch, x, _):
    function = ReduceFunction[sketch.pick(["MEAN", "MEAN", "MAX"])]
    axes = tuple({_axis(sketch, x), _axis(sketch, x)})
    op = Reduce(function, axes, sketch.pick([True, False]))
    return sketch.add(op, x, quantization=sketch.pick([None, sketch.grid()]))


def _clip(sketch, x, _):
    clamp = sketch.pick([RELU, RELU6, Clamp(-0.3, 0.4), Clamp(-99, 99)])
    return sketch.add(Clip(clamp), x, quantization=sketch.pick([None, None, sketch.grid()]))


def _transpose(sketch, x, _):
    return sketch.transpose(x, *map(int, sketch.random.permutation(len(x.shape))))


def _concat(sketch, x, _):
    return sketch.add(Concat(_axis(sketch, x)), x, sketch.add(Clip(RELU), x))


def _product(sketch, x, other):
    flags = sketch.pick([True, False]), sketch.pick([True, False])
    return sketch.add(MatMul(*flags), x, other, quantization=sketch.grid())


_STEPS = (
    *[_conv, _reshape, _transpose, _with_constant] * 2,
    *(_pad, _padded_window, _pool, _slice, _gather, _reduce, _clip, _concat, _product),
    lambda sketch, x, other: sketch.binary("ADD", x, other),
    lambda sketch, x, other: sketch.unary("TANH", x),
    lambda sketch, x, other: sketch.add(Broadcast(other.shape), x),
    lambda sketch, x, other: sketch.add(Softmax(_axis(sketch, x)), x),
)
