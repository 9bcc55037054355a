"""Products with large matrices, and lookup in them. test_primitives.py sweeps their shapes."""

import numpy as np
import pytest
from firmware import BOARD_OF, emulate_many
from graphs import assert_matches_reference, assert_same, compiled
from primitive_cases import random_matrix

from picoinfer.converters.budget import SMALLEST
from picoinfer.converters.passes import optimize
from picoinfer.graph import Builder, GraphError, Reference, Tensor
from picoinfer.graph.ops.dense import BLOCK, WIDTHS, Grouping, Matrix, QuantizeBlocks
from picoinfer.platforms.storage import PRESETS
from picoinfer.runtime import Model, PicoinferError

EVERY_WIDTH = [*WIDTHS, 16, 32]
KERNELS = ["portable", "best"]


def product(matrix, rows):
    builder = Builder()
    x = Tensor("x", (rows, matrix.tensors[0].shape[1]), np.dtype(np.float32))
    return builder.graph([x], [matrix.multiply(builder, x)])


def tied(matrix, tokens):
    builder = Builder()
    ids = Tensor("ids", (tokens,), np.dtype(np.int32))
    return builder.graph([ids], [matrix.multiply(builder, matrix.look_up(builder, ids))])


def real_weights(matrix):
    values = [tensor.value for tensor in matrix.tensors]
    return matrix.grouping.dequantize(*values) if matrix.grouping else values[0]


@pytest.mark.parametrize("bits", EVERY_WIDTH)
def test_a_product_is_close_to_the_plain_float_one(bits):
    rng = np.random.default_rng(bits)
    matrix, x = random_matrix(rng, 40, 200, bits), rng.standard_normal((9, 200), np.float32)
    (got,) = Model(compiled(product(matrix, 9))).run(x)
    wanted = x.astype(np.float64) @ real_weights(matrix).T
    assert np.linalg.norm(got - wanted) < (0.008 if bits <= 8 else 1e-6) * np.linalg.norm(wanted)


@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.parametrize("rows", [2, 8])
@pytest.mark.parametrize("bits", WIDTHS)
def test_the_largest_weights_and_inputs_never_saturate(bits, rows, kernels):
    half = 1 << (bits - 1)
    stored = np.repeat(np.int8([[-half], [half - 1]] * 8), 64, axis=1)
    matrix = Matrix.of_groups("w", stored, np.ones((16, 2), np.float16), Grouping(bits))
    x = np.repeat(np.float32([[127], [-127]] * (rows // 2)), 64, axis=1)
    (got,) = Model(compiled(product(matrix, rows)), kernels=kernels).run(x)
    np.testing.assert_array_equal(got, x @ stored.T.astype(np.float32))


@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.parametrize("bits", EVERY_WIDTH)
def test_a_row_has_the_same_bits_whatever_the_rows_threads_and_streaming(bits, kernels):
    rng = np.random.default_rng(bits)
    matrix, x = random_matrix(rng, 200, 300, bits), rng.standard_normal((21, 300), np.float32)
    single = Model(compiled(product(matrix, 1)), kernels=kernels)
    wanted = np.concatenate([single.run(row[None])[0] for row in x])
    streamed = {"ram": SMALLEST, "storage": PRESETS["spi-nor"]}
    for rows, threads, budget in [
        (2, 1, {}),
        (3, 1, {}),
        (21, 1, {}),
        (21, 3, {}),
        (7, 2, streamed),
    ]:
        model = Model(compiled(product(matrix, rows), **budget), threads, kernels=kernels)
        np.testing.assert_array_equal(model.run(x[:rows])[0], wanted[:rows])


@pytest.mark.parametrize("bits", [4, 32])
def test_more_rows_than_the_cache_holds_go_in_several_passes(bits):
    rng = np.random.default_rng(0)
    assert_matches_reference(product(random_matrix(rng, 20, 4096, bits), 70), rng)


@pytest.mark.parametrize("bits", EVERY_WIDTH)
def test_a_tied_table_is_stored_once_in_the_stated_bytes(bits):
    rng = np.random.default_rng(bits)
    matrix = random_matrix(rng, 512, 160, bits)
    graph = tied(matrix, 5)
    stated = 512 * (matrix.grouping.channel_bytes(160) if matrix.grouping else 160 * bits // 8)
    assert 0 < len(compiled(graph)) - stated < 2048
    assert_matches_reference(graph, rng, inputs=[np.int32([0, 511, 17, 17, 300])])


@pytest.mark.parametrize("index", [-1, 40, 2**31 - 1])
def test_an_index_outside_the_table_fails_the_run(index):
    model = Model(compiled(tied(random_matrix(np.random.default_rng(0), 40, 32, 4), 2)))
    with pytest.raises(PicoinferError, match="index"):
        model.run(np.int32([3, index]))


def test_products_of_one_input_share_its_quantization():
    rng, builder = np.random.default_rng(0), Builder()
    x = Tensor("x", (2, 64), np.dtype(np.float32))
    outputs = [random_matrix(rng, 16, 64, bits).multiply(builder, x) for bits in WIDTHS]
    nodes = optimize(builder.graph([x], outputs)).nodes
    assert sum(isinstance(node.op, QuantizeBlocks) for node in nodes) == 1


@pytest.mark.parametrize("kernels", KERNELS)
def test_quantizing_rounds_halves_to_even_and_is_defined_for_any_float(kernels):
    values = np.zeros((7, 32), np.float32)
    values[0, :5] = [127, 0.5, 1.5, -2.5, -127]
    values[1:6, :2] = [[np.inf, 1], [np.nan, 1], [1e-35, 0], [3e38, -1e38], [1e-29, 2e-29]]
    builder = Builder()
    graph = builder.graph([], [builder.add(QuantizeBlocks(), Tensor.constant("x", values))])
    got = Model(compiled(graph), kernels=kernels).run()[0].view(BLOCK)[:, 0]
    wanted = Reference(graph).run()[0].view(BLOCK)[:, 0]
    assert got["stored"][0, :5].tolist() == [127, 0, 2, -2, -127]
    assert not np.isfinite(got["scale"][1:3]).any()
    for field in BLOCK.names:
        np.testing.assert_array_equal(got[field], wanted[field])


def test_negative_and_subnormal_scales_keep_their_values():
    scales = np.float16([[-2], [6e-8], [65504], [0]])
    matrix = Matrix.of_groups("w", np.full((4, 32), -8, np.int8), scales, Grouping(4))
    for kernels in KERNELS:
        model = Model(compiled(product(matrix, 1)), kernels=kernels)
        (got,) = model.run(np.full((1, 32), 127, np.float32))
        np.testing.assert_allclose(got, scales.T.astype(np.float32) * -8 * 127 * 32, rtol=1e-6)


def test_subnormal_scales_survive_a_vector_unit_that_flushes_them():
    rng = np.random.default_rng(0)
    scales = rng.uniform(-6e-5, 6e-5, (16, 1)).astype(np.float16)
    stored = rng.integers(-128, 128, (16, 32), np.int8)
    graph = product(Matrix.of_groups("w", stored, scales, Grouping(8)), 2)
    x = rng.standard_normal((2, 32), np.float32)
    (result,) = emulate_many([(compiled(graph, "cortex-m55"), [x])], BOARD_OF["cortex-m55"])
    assert_same(result.outputs, Reference(graph).run(x))


@pytest.mark.parametrize(
    ("weight", "scale", "cause"), [(8, 1, "does not fit 4 bits"), (0, np.inf, "not a finite")]
)
def test_weights_that_the_layout_cannot_hold_are_refused(weight, scale, cause):
    stored, scales = np.full((2, 32), weight, np.int8), np.full((2, 1), scale, np.float16)
    with pytest.raises(PicoinferError, match=cause):
        compiled(product(Matrix.of_groups("w", stored, scales, Grouping(4)), 1))


@pytest.mark.parametrize(("bits", "size"), [(3, 32), (7, 32), (4, 48), (4, 0)])
def test_other_widths_and_group_sizes_are_refused(bits, size):
    with pytest.raises(GraphError):
        Grouping(bits, size)
