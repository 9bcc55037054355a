"""Each case is one float operator between conversions, and the float result is the reference."""

import numpy as np
import pytest
from sketches import Sketch, kinds, optimized, square_window

from picoinfer.graph import Quantization, Tensor
from picoinfer.graph.ops.clamp import RELU, RELU6
from picoinfer.graph.ops.conversion import Convert
from picoinfer.graph.ops.convolution import Conv
from picoinfer.graph.ops.matmul import MatMul
from picoinfer.graph.ops.movement import Concat, Pad
from picoinfer.graph.ops.normalization import Softmax
from picoinfer.graph.ops.pooling import AveragePool, GlobalMean, MaxPool
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.graph.ops.resize import Interpolation, Resize
from picoinfer.graph.ops.unary import Clip

IMAGE = (1, 6, 6, 8)


class Qdq(Sketch):
    def __init__(self, stored=np.int8):
        super().__init__()
        self.stored = np.dtype(stored)
        self.middle = 128 if self.stored == np.uint8 else 0

    def real_input(self, *shape, scale=0.02):
        grid = Quantization.of(scale, self.middle + 5)
        self.inputs.append(Tensor(f"input{len(self.inputs)}", shape, self.stored, grid))
        return self.dequantize(self.inputs[-1])

    def quantized(self, real, scale=0.03):
        return self.finish(self.quantize(real, scale, self.middle - 20, self.stored))

    def layer(self, image, *, groups=1, bias_type=np.float32):
        """A 3x3 convolution whose weights are stored as ONNX orders them."""
        scales = self.random.uniform(0.001, 0.002, 8)
        steps = self.random.integers(-127, 128, (8, image.shape[3] // groups, 3, 3), np.int8)
        weights = self.dequantize(Tensor.constant("weights", steps, Quantization.of(scales)))
        real = self.random.uniform(-1, 1, 8)
        bias = Tensor.constant("bias", real.astype(np.float32))
        if bias_type is np.int32:
            grid = Quantization.of(scales * 0.02)
            bias = self.dequantize(Tensor.constant("bias", grid.quantize(real, np.int32), grid))
        op = Conv(square_window(3), groups=groups)
        return self.add(op, image, self.transpose(weights, 0, 2, 3, 1), bias)


def nchw_layer_with_batch_norm(q, x):
    x = q.add(Pad(((0, 0), (0, 0), (1, 1), (1, 1))), x)
    x = q.transpose(q.layer(q.transpose(x, 0, 2, 3, 1)), 0, 3, 1, 2)
    x = q.binary("ADD", q.binary("MUL", x, q.constant(8, 1, 1)), q.constant(8, 1, 1))
    return q.add(Clip(RELU), x)


CASES = {
    "conv": lambda q, x: q.layer(x),
    "conv with an int32 bias": lambda q, x: q.add(Clip(RELU6), q.layer(x, bias_type=np.int32)),
    "depthwise": lambda q, x: q.layer(x, groups=8),
    "groups": lambda q, x: q.layer(x, groups=2),
    "conv with batch norm": nchw_layer_with_batch_norm,
    "batch norm": lambda q, x: q.binary("ADD", q.binary("MUL", x, q.constant(8)), q.constant(8)),
    "add": lambda q, x: q.add(Clip(RELU), q.binary("ADD", x, q.real_input(*IMAGE, scale=0.05))),
    "broadcast mul": lambda q, x: q.binary("MUL", x, q.real_input(8)),
    "scalar mul": lambda q, x: q.binary("MUL", -0.37, x),
    "relu": lambda q, x: q.add(Clip(RELU), x),
    "sigmoid": lambda q, x: q.unary("SIGMOID", x),
    "hard swish": lambda q, x: q.unary("HARD_SWISH", x),
    "swish": lambda q, x: q.binary("MUL", x, q.unary("SIGMOID", x)),
    "softmax": lambda q, x: q.add(Softmax(3), x),
    "max pool": lambda q, x: q.add(MaxPool(square_window(3, 2, 1)), x),
    "average pool": lambda q, x: q.add(AveragePool(square_window(3, 2)), x),
    "average with zeros": lambda q, x: q.add(
        AveragePool(square_window(3)), q.add(Pad(((0, 0), (1, 1), (1, 1), (0, 0))), x)
    ),
    "whole average pool": lambda q, x: q.add(AveragePool(square_window(6)), x),
    "global mean": lambda q, x: q.add(GlobalMean(), x),
    "mean": lambda q, x: q.add(Reduce(ReduceFunction.MEAN, (2,)), x),
    "concat": lambda q, x: q.add(Concat(3), x, q.real_input(*IMAGE, scale=0.05)),
    "nearest resize": lambda q, x: q.add(Resize((12, 9)), x),
    "product": lambda q, x: q.add(MatMul(False, True), x, q.real_input(*IMAGE)),
    "flatten": lambda q, x: q.reshape(q.transpose(x, 0, 3, 1, 2), 1, 288),
}
ON_THE_INPUTS_GRID = {
    "padded average pool": lambda q, x: q.add(AveragePool(square_window(3, 2, 1)), x),
    "linear resize": lambda q, x: q.add(Resize((12, 9), Interpolation.LINEAR), x),
}


def is_all_integer(graph):
    return all(node.output.dtype.kind != "f" for node in graph.nodes)


@pytest.mark.parametrize("stored", [np.int8, np.uint8])
@pytest.mark.parametrize("case", CASES | ON_THE_INPUTS_GRID)
def test_an_operator_between_conversions_becomes_integer_within_one_step(case, stored):
    for scale in (0.005, 0.014, 0.02, 0.07):
        q = Qdq(stored)
        real = (CASES | ON_THE_INPUTS_GRID)[case](q, q.real_input(*IMAGE))
        graph = optimized(q.quantized(real, scale), steps=1)
        assert is_all_integer(graph) == (case in CASES or scale > 0.01)
        assert bool(graph.notes) != is_all_integer(graph)


def test_a_whole_layer_is_one_node():
    q = Qdq()
    graph = optimized(q.quantized(nchw_layer_with_batch_norm(q, q.real_input(*IMAGE))), steps=1)
    assert kinds(graph) == {"Transpose": 2, "Conv": 1}


def pointwise(q, steps, scales, bias):
    stored = np.repeat(np.array(steps, np.int8), 8).reshape(-1, 1, 1, 8)
    weights = q.dequantize(Tensor.constant("weights", stored, Quantization.of(scales)))
    real = q.add(Conv(), q.real_input(*IMAGE), weights, Tensor.constant("b", np.float32(bias)))
    return optimized(q.quantized(real), steps=1)


def test_dead_channels_give_their_bias_whatever_their_scale():
    graph = pointwise(Qdq(), [0, 127, 127, 9], [50, 1e-12, 4.66e-8, 0.01], [0.4, 2, -2, 0.1])
    assert kinds(graph) == {"Conv": 1}


def test_a_bias_too_fine_for_the_accumulator_keeps_the_layer_in_float():
    graph = pointwise(Qdq(), [1, 1], [50, 0.01], [0.4, 0])
    assert graph.notes[0].startswith("Between quantized tensors, these run in float: Conv")


def test_quantized_weights_in_a_float_model_become_float():
    q = Qdq()
    assert kinds(optimized(q.finish(q.layer(q.input(*IMAGE))))) == {"Conv": 1}


def test_a_float_operator_that_tflite_asks_for_keeps_its_bits():
    q = Qdq()
    real = q.layer(q.real_input(*IMAGE))
    output = q.add(Convert(), real, quantization=Quantization.of(0.03), dtype=q.stored)
    assert kinds(optimized(q.finish(output))) == {"Convert": 2, "Conv": 1}
