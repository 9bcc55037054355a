"""The references of quantized primitives give TFLite Micro's bits, over random grids."""

from itertools import product

import numpy as np
import pytest
from peers import TFLiteMicro, random_input

from picoinfer.converters.tflite_file import Operator, Subgraph, write_tflite
from picoinfer.graph import Node, Quantization, Tensor, evaluate_node
from picoinfer.graph.ops.binary import COMPARISONS, Binary, BinaryFunction
from picoinfer.graph.ops.clamp import RELU, RELU6
from picoinfer.graph.ops.conversion import Convert
from picoinfer.graph.ops.matmul import MatMul
from picoinfer.graph.ops.normalization import Norm, NormKind, Softmax
from picoinfer.graph.ops.primitive import has_integer_kernel
from picoinfer.graph.ops.reduction import Reduce, ReduceFunction
from picoinfer.graph.ops.resize import Coordinates, Interpolation, Resize
from picoinfer.graph.ops.unary import Clip, Unary, UnaryFunction

TRIALS = 25


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def random_grid(rng, dtype, spans=(1, 40)):
    """A grid whose whole range covers between `spans` real units."""
    span = np.exp(rng.uniform(*np.log(spans)))
    if dtype == "int16":
        return Quantization.of(span / 65535)
    if dtype == "float32":
        return None
    limits = np.iinfo(dtype)
    return Quantization.of(span / 255, rng.integers(limits.min, limits.max + 1))


def variable(rng, shape, dtype, **keywords):
    return Tensor("x", shape, np.dtype(dtype), random_grid(rng, dtype, **keywords))


def assert_same_bits(rng, op, kind, inputs, dtype, grid, options=None, extra=(), data=None):
    output = Tensor("y", op.output_shapes(inputs)[0], np.dtype(dtype), grid)
    node = Node(op, tuple(inputs), (output,), "node")
    assert has_integer_kernel(node)
    constants = [Tensor.constant("extra", np.array(values, np.int32)) for values in extra]
    operator = Operator(kind, [*inputs, *constants], [output], options or {})
    data = data or [random_input(tensor, rng) for tensor in inputs]
    expected = TFLiteMicro(write_tflite(Subgraph([operator], inputs, [output]))).run(*data)[0]
    np.testing.assert_array_equal(evaluate_node(node, data)[0], expected.reshape(output.shape))


UNARY = {
    "RELU": (Clip(RELU), None),
    "LEAKY_RELU": (Unary(UnaryFunction.LEAKY_RELU, 0.2), {"alpha": 0.2}),
    "ABS": (Unary(UnaryFunction.ABS), None),
    "HARD_SWISH": (Unary(UnaryFunction.HARD_SWISH), None),
    "ELU": (Unary(UnaryFunction.ELU), None),
}


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [*((kind, "int8") for kind in UNARY), *((kind, "int16") for kind in list(UNARY)[:3])],
)
def test_activations(rng, kind, dtype):
    op, options = UNARY[kind]
    for _ in range(TRIALS):
        x = variable(rng, (4096,), dtype)
        assert_same_bits(rng, op, kind, [x], dtype, random_grid(rng, dtype), options)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_relu6(rng, dtype):
    for _ in range(TRIALS):
        x = variable(rng, (4096,), dtype)
        assert_same_bits(rng, Clip(RELU6), "RELU6", [x], dtype, x.grid)


def test_rsqrt(rng):
    for _ in range(TRIALS):
        x = Tensor("x", (2048,), np.dtype("int8"), Quantization.of(rng.uniform(0.01, 1), -128))
        grid = Quantization.of(x.grid.scale**-0.5 / rng.uniform(100, 600), -128)
        assert_same_bits(rng, Unary(UnaryFunction.RSQRT), "RSQRT", [x], "int8", grid)


@pytest.mark.parametrize(
    ("function", "kind", "dtype", "grid"),
    [
        (UnaryFunction.SIGMOID, "LOGISTIC", "int8", Quantization.of(1 / 256, -128)),
        (UnaryFunction.TANH, "TANH", "int8", Quantization.of(1 / 128)),
        (UnaryFunction.SIGMOID, "LOGISTIC", "int16", Quantization.of(2**-15)),
        (UnaryFunction.TANH, "TANH", "int16", Quantization.of(2**-15)),
    ],
)
def test_saturating_activations(rng, function, kind, dtype, grid):
    grids = [random_grid(rng, dtype, (1, 200)) for _ in range(TRIALS)]
    for source in (*grids, *(Quantization.of(2.0**-bits) for bits in (4, 11, 12, 13))):
        x = Tensor("x", (4096,), np.dtype(dtype), source)
        assert_same_bits(rng, Unary(function), kind, [x], dtype, grid)


@pytest.mark.parametrize("right_shape", [(2, 9, 7, 8), (8,), (2, 1, 7, 1)])
@pytest.mark.parametrize(
    ("kind", "dtype"),
    [*product(["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE"], ["int8", "int16"]), ("PRELU", "int8")],
)
def test_arithmetic(rng, kind, dtype, right_shape):
    for _ in range(TRIALS):
        inputs = [variable(rng, (2, 9, 7, 8), dtype), variable(rng, right_shape, dtype)]
        grid = random_grid(rng, dtype, (10, 400))
        assert_same_bits(rng, Binary(BinaryFunction[kind]), kind, inputs, dtype, grid)


def test_division(rng):
    for _ in range(TRIALS):
        inputs = [variable(rng, (4096,), "int8", spans=(4, 8)) for _ in range(2)]
        left, right = (random_input(tensor, rng) for tensor in inputs)
        # TFLite Micro shifts by more than 31 bits for the smallest dividends, and gives noise.
        left[abs(left.astype(int) - inputs[0].grid.zero_point) < 16] ^= 64
        right[right == inputs[1].grid.zero_point] ^= 1
        op, grid = Binary(BinaryFunction.DIV), random_grid(rng, "int8", (0.5, 4))
        assert_same_bits(rng, op, "DIV", inputs, "int8", grid, data=[left, right])


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("kind", ["MINIMUM", "MAXIMUM"])
def test_minimum_and_maximum(rng, kind, dtype):
    grid = random_grid(rng, dtype)
    inputs = [Tensor(name, (4096,), np.dtype(dtype), grid) for name in "ab"]
    assert_same_bits(rng, Binary(BinaryFunction[kind[:3]]), kind, inputs, dtype, grid)


@pytest.mark.parametrize("function", sorted(COMPARISONS, key=str))
def test_comparisons(rng, function):
    for _ in range(TRIALS):
        inputs = [variable(rng, (4096,), "int8", spans=(0.2, 4)) for _ in range(2)]
        assert_same_bits(rng, Binary(function), function.name, inputs, "bool", None)


@pytest.mark.parametrize(
    "types",
    [
        "int8 int8",
        "int8 uint8",
        "uint8 int8",
        "int8 int16",
        "int16 int8",
        "int16 int16",
        "float32 int8",
        "float32 int16",
        "int8 float32",
        "int16 float32",
    ],
)
def test_conversions(rng, types):
    source, target = types.split()
    kind = "DEQUANTIZE" if target == "float32" else "QUANTIZE"
    for _ in range(TRIALS):
        x = variable(rng, (4096,), source)
        assert_same_bits(rng, Convert(), kind, [x], target, random_grid(rng, target))


@pytest.mark.parametrize("axes", [(1, 2), (3,), (0, 2), (0, 1, 2, 3)])
@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("kind", ["MEAN", "SUM"])
def test_sums_and_means(rng, kind, dtype, axes):
    for _ in range(TRIALS):
        x = variable(rng, (2, 5, 7, 12), dtype)
        grid = random_grid(rng, dtype, (1, 40) if kind == "MEAN" else (40, 2000))
        assert_same_bits(
            rng, Reduce(ReduceFunction[kind], axes), kind, [x], dtype, grid, None, [axes]
        )


@pytest.mark.parametrize(
    ("source", "target", "grid"),
    [
        ("int8", "int8", Quantization.of(1 / 256, -128)),
        ("int8", "int16", Quantization.of(2**-16, -32768)),
        ("int16", "int16", Quantization.of(2**-15)),
    ],
)
def test_softmax(rng, source, target, grid):
    for _ in range(TRIALS):
        x = variable(rng, (60, int(rng.integers(1, 200))), source, spans=(1, 400))
        beta = float(rng.choice([1, 1, 0.5, 3]))
        assert_same_bits(rng, Softmax(1, beta), "SOFTMAX", [x], target, grid, {"beta": beta})


def test_log_softmax(rng):
    for _ in range(TRIALS):
        x = variable(rng, (200, int(rng.integers(1, 50))), "int8", spans=(1, 100))
        grid = Quantization.of(1 / 16, 127)
        assert_same_bits(rng, Softmax(1, log=True), "LOG_SOFTMAX", [x], "int8", grid)


def test_l2_norm(rng):
    for length in (1, 2, 3, 17, 128, 1000):
        x = variable(rng, (300, length), "int8")
        grid = Quantization.of(1 / 128)
        assert_same_bits(rng, Norm(NormKind.L2, 1), "L2_NORMALIZATION", [x], "int8", grid)


@pytest.mark.parametrize("adj_x", [False, True])
@pytest.mark.parametrize("adj_y", [False, True])
def test_matrix_product(rng, adj_x, adj_y):
    for _ in range(TRIALS):
        left = variable(rng, (2, 3, 11, 9) if adj_x else (2, 3, 9, 11), "int8")
        right = variable(rng, (3, 13, 11) if adj_y else (3, 11, 13), "int8")
        options, grid = {"adj_x": adj_x, "adj_y": adj_y}, random_grid(rng, "int8", (100, 2000))
        op = MatMul(adj_x, adj_y)
        assert_same_bits(rng, op, "BATCH_MATMUL", [left, right], "int8", grid, options)


@pytest.mark.parametrize("coordinates", ["ASYMMETRIC", "ALIGN_CORNERS", "HALF_PIXEL"])
@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_resize(rng, kind, coordinates):
    options = {
        "align_corners": coordinates == "ALIGN_CORNERS",
        "half_pixel_centers": coordinates == "HALF_PIXEL",
    }
    interpolation = Interpolation.LINEAR if kind == "RESIZE_BILINEAR" else Interpolation.NEAREST
    for _ in range(TRIALS):
        height, width, *size = rng.integers(1, 24, 4).tolist()
        x = variable(rng, (1, height, width, 3), "int8")
        op = Resize(tuple(size), interpolation, Coordinates[coordinates], tflite=True)
        assert_same_bits(rng, op, kind, [x], "int8", x.grid, options, [size])
