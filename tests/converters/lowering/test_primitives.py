"""The kernels of the general primitives, against their NumPy references."""

import numpy as np
import pytest
from graphs import assert_matches_reference, assert_same, compiled, random_array
from primitive_cases import MAKERS, like, pick, variable

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Builder, Quantization, Reference, Tensor
from picoinfer.graph.ops.binary import BITWISE, Binary, BinaryFunction
from picoinfer.graph.ops.clamp import RELU
from picoinfer.graph.ops.conversion import Cast, Convert, Rounding
from picoinfer.graph.ops.indexing import Gather, GatherElements, GatherND, ScatterElements
from picoinfer.graph.ops.movement import Concat, Pad, PadMode, Slice, Transpose
from picoinfer.graph.ops.normalization import Softmax
from picoinfer.graph.ops.reduction import ArgReduce, Reduce, ReduceFunction, TopK
from picoinfer.graph.ops.resize import Interpolation, Resize
from picoinfer.graph.ops.unary import Clip, Unary, UnaryFunction
from picoinfer.runtime import Model, PicoinferError


@pytest.mark.parametrize("family", MAKERS)
def test_random_nodes_match_the_reference(family):
    for seed in range(80):
        rng = np.random.default_rng(seed)
        graph, inputs = MAKERS[family](rng)
        try:
            assert_matches_reference(graph, rng, inputs=inputs)
        except Exception as error:
            error.add_note(f"seed {seed}: {graph.nodes[0]}")
            raise


def run(op, *arrays, **output):
    """The results of the runtime and of the reference. Constants, unlike inputs, may hold NaN."""
    builder = Builder()
    constants = [Tensor.constant("x", array) for array in arrays]
    graph = builder.graph([], builder.add_all(op, *constants, **output))
    with np.errstate(over="ignore"):
        return Model(compiled(graph)).run(), Reference(graph).run()


SPECIAL = np.array([0, -0.0, 0.5, 1, 1.5, 2, 2.5, 3, 1e-40, 1e30, np.inf, np.nan], np.float32)
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])
# These cancel or are cut off far out in a tail, where they are as good as zero.
TAILS = {"SIGMOID": 1e-37, "SWISH": 1e-35, "GELU": 4e-7, "GELU_TANH": 1e-7, "HARD_SIGMOID": 1e-7}


@pytest.mark.parametrize("function", [each for each in UnaryFunction if each.name != "NOT"])
def test_float_functions_are_within_a_few_units_in_the_last_place(function):
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**32, 20000, np.uint32).view(np.float32)
    any_bits = any_bits[~np.isnan(any_bits)]
    values = np.concatenate([any_bits, SPECIAL, 4 * rng.standard_normal(20000, np.float32)])
    (got,), (wanted,) = run(Unary(function, 0.5, 0.25), values)
    np.testing.assert_allclose(got, wanted, rtol=5 * 2.0**-23, atol=TAILS.get(function.name, 3e-45))


@pytest.mark.parametrize("function", [each for each in BinaryFunction if each not in BITWISE])
def test_float_arithmetic_treats_zeros_infinities_and_nan_as_numpy_does(function):
    (got,), (wanted,) = run(Binary(function), SPECIAL[:, None], SPECIAL)
    np.testing.assert_allclose(got, wanted, rtol=3e-7, atol=3e-45)


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        (Rounding.HALF_AWAY, [0, 1, 2, 3, -1, -3, 127, -128, 0]),
        (Rounding.HALF_EVEN, [0, 0, 2, 2, 0, -2, 127, -128, 0]),
    ],
)
def test_quantizing_rounds_halves_as_asked_and_saturates(rounding, expected):
    values = np.array([0.49999997, 0.5, 1.5, 2.5, -0.5, -2.5, np.inf, -1e30, np.nan], np.float32)
    grid = Quantization.of(1)
    for (result,) in run(Convert(rounding), values, dtype=np.dtype(np.int8), quantization=grid):
        assert result.tolist() == expected


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "bool"])
def test_casting_floats_that_no_integer_holds_is_defined(dtype):
    assert_same(*run(Cast(np.dtype(dtype)), SPECIAL))


@pytest.mark.parametrize("op", [TopK(24, 0), TopK(9, 0, False), ArgReduce(0, last=True)])
def test_ranking_puts_nan_above_infinity_and_keeps_equals_in_order(op):
    assert_same(*run(op, SPECIAL))


def test_softmax_takes_masked_and_huge_inputs():
    values = np.array([[0, -np.inf, 0], [1e30, -1e30, 1e30]], np.float32)
    assert run(Softmax(1), values)[0][0].tolist() == [[0.5, 0, 0.5]] * 2


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**63)])
@pytest.mark.parametrize("op", [Gather(), GatherND(), GatherElements(), ScatterElements()])
def test_an_index_out_of_range_fails_the_run(op, index):
    data = np.zeros((3, 1), np.float32)
    updates = [data[:1]] if isinstance(op, ScatterElements) else []
    with pytest.raises(PicoinferError, match="index"):
        run(op, data, np.array([[index]], np.int64), *updates)


@pytest.mark.parametrize("op", [Reduce(ReduceFunction.MAX, (1,)), Pad(((0, 0), (1, 2)), value=7)])
def test_an_empty_input_gives_the_constant_result(op):
    assert_same(*run(op, np.empty((2, 0), np.float32)))


def test_a_type_without_kernels_is_refused_by_name():
    with pytest.raises(PicoinferError, match="float64"):
        run(Binary(BinaryFunction.ADD), np.zeros(3), np.zeros(3))


def row_wise_step(builder, rng, x):
    """An operator that needs only a few rows of `x` at once."""
    _, height, width, channels = x.shape
    per_channel = like(rng, x, (channels,))
    per_channel = Tensor.constant("c", random_array(per_channel, rng), x.quantization)
    margins = ((0, 0), (2, 1), (0, 1), (0, 0))
    doubled, halved = (2 * height, width), ((height + 1) // 2, width)
    grid = x.quantization and Quantization.of(1 / 256, -128)
    steps = [
        lambda: builder.add(Unary(UnaryFunction.HARD_SWISH), x),
        lambda: builder.add(Binary(BinaryFunction.SUB), per_channel, x),
        lambda: builder.add(Binary(BinaryFunction.MUL), builder.add(Clip(RELU), x), x),
        lambda: builder.add(Pad(((0, 0), (1, 2), (1, 0), (0, 1)), value=1), x),
        lambda: builder.add(Pad(margins, pick(rng, [PadMode.REFLECT, PadMode.EDGE])), x),
        lambda: builder.add(Concat(3), x, builder.add(Clip(RELU), x)),
        lambda: builder.add(Slice.along(x.shape, 3, range(channels)[::-2]), x),
        lambda: builder.add(Slice.along(x.shape, 1, range(3, height, pick(rng, [1, 2]))), x),
        lambda: builder.add(Resize(doubled, pick(rng, Interpolation)), x),
        lambda: builder.add(Resize(halved, pick(rng, Interpolation)), x),
        lambda: builder.add(Softmax(3), x, quantization=grid),
        lambda: builder.add(Transpose((0, 1, 3, 2)), x),
        lambda: builder.add(Reduce(ReduceFunction.MAX, (3,), keep_dims=True), x),
    ]
    return pick(rng, steps)()


@pytest.mark.parametrize("kind", ["q8", "float32"])
def test_chains_run_in_rings_of_rows_with_the_same_results(kind):
    shares = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        builder = Builder()
        source = x = variable(rng, (1, 96, 9, 8), kind)
        for _ in range(4):
            x = row_wise_step(builder, rng, x)
        graph = builder.graph([source], [builder.add(Reduce(ReduceFunction.MAX, (2, 3)), x)])
        budget = {"ram": SMALLEST, "stream_input": True}
        assert_matches_reference(graph, rng, "cortex-m4", **budget)
        ram_bytes = Model(compiled(graph, "cortex-m4", **budget)).describe().ram_bytes
        shares.append(ram_bytes / max(node.inputs[0].nbytes for node in graph.nodes))
    assert np.median(shares) < 0.25
    assert max(shares) < 1
