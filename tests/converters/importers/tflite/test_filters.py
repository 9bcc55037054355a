"""Convolutions, dense layers and pooling, in each of TFLite's number formats."""

from dataclasses import replace

import numpy as np
import pytest
from peers import LiteRT
from tflite_cases import (
    assert_matches,
    assert_same_bits,
    constant,
    imported,
    int8,
    integer_noise,
    ints,
    model_of,
    noise,
    single,
    tensor,
)

from picoinfer.converters.tflite_file import FileTensor, Operator
from picoinfer.graph import Quantization
from picoinfer.graph.ops.convolution import Filter
from picoinfer.graph.ops.movement import Transpose


def window(stride=1, padding="SAME", **options):
    return {"stride_h": stride, "stride_w": stride, "padding": padding, **options}


def dilated(factor):
    return {"dilation_h_factor": factor, "dilation_w_factor": factor}


def quantized_operands(*shape, axis=0, bias_type="int32", input_scale=0.05):
    scales = np.linspace(0.002, 0.006, shape[axis])
    bias = integer_noise(shape[axis], scale=scales * input_scale, dtype=bias_type, limit=5000)
    return [integer_noise(*shape, scale=scales, axis=axis), bias]


def result(*shape):
    return int8(*shape, scale=0.11, zero_point=-7)


@pytest.mark.parametrize(
    ("image", "kernel", "options", "output"),
    [
        ((6, 6), (3, 3), window(2), (3, 3)),
        ((7, 6), (2, 4), window(fused_activation_function="RELU6"), (7, 6)),
        ((1, 21), (1, 9), window(4), (1, 6)),
        ((9, 8), (3, 2), window(padding="VALID", **dilated(2)), (5, 6)),
    ],
)
def test_int8_convolution_gives_tflite_micros_bits(image, kernel, options, output):
    inputs = [int8(1, *image, 5), *quantized_operands(11, *kernel, 5)]
    assert_same_bits(single("CONV_2D", inputs, result(1, *output, 11), **options))


@pytest.mark.parametrize(("multiplier", "dilation"), [(1, 2), (2, 1), (3, 2)])
def test_int8_depthwise_convolution_gives_tflite_micros_bits(multiplier, dilation):
    inputs = [int8(1, 7, 6, 5), *quantized_operands(1, 3, 3, 5 * multiplier, axis=3)]
    options = window(depth_multiplier=multiplier, **dilated(dilation))
    output = result(1, 7, 6, 5 * multiplier)
    assert_same_bits(single("DEPTHWISE_CONV_2D", inputs, output, **options))


def test_fully_connected_uses_the_scale_of_every_row():
    inputs = [int8(3, 20), *quantized_operands(7, 20)]
    assert_same_bits(single("FULLY_CONNECTED", inputs, result(3, 7)))


def test_negative_weight_scales_give_tflite_micros_bits():
    def flipped(operand):
        scales = np.multiply(operand.grid.scales, [1, -1, -1, 1])
        return replace(operand, quantization=replace(operand.grid, scales=tuple(scales)))

    inputs = [int8(1, 5, 5, 3), *map(flipped, quantized_operands(4, 3, 3, 3))]
    assert_same_bits(single("CONV_2D", inputs, result(1, 5, 5, 4), **window()))


def test_a_bias_quantized_along_axis_3_is_accepted():
    weights, bias = quantized_operands(1, 3, 3, 4, axis=3)
    inputs = [int8(1, 5, 5, 4), weights, replace(bias, quantization=replace(bias.grid, axis=3))]
    options = window(depth_multiplier=1)
    assert_same_bits(single("DEPTHWISE_CONV_2D", inputs, result(1, 5, 5, 4), **options))


def test_int4_weights_give_tflite_micros_bits():
    values = integer_noise(5, 9, scale=0.05, limit=7)
    weights = FileTensor(**vars(values), special_type="INT4")
    assert_same_bits(single("FULLY_CONNECTED", [int8(1, 9), weights, None], result(1, 5)))


@pytest.mark.parametrize(
    ("size", "stride", "padding"), [(4, 2, "SAME"), (3, 2, "VALID"), (2, 3, "SAME")]
)
def test_int8_transposed_convolution_gives_tflite_micros_bits(size, stride, padding):
    extra = size - stride if padding == "VALID" else 0
    shape = (1, 4 * stride + extra, 3 * stride + extra, 6)
    weights, bias = quantized_operands(6, size, size, 5)
    inputs = [ints(*shape), weights, int8(1, 4, 3, 5), bias]
    assert_same_bits(single("TRANSPOSE_CONV", inputs, result(*shape), **window(stride, padding)))


@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
def test_quantized_broadcast_with_three_scales_gives_tflite_micros_bits(kind):
    inputs = [int8(1, 4, 3, 8, scale=0.3), int8(1, 1, 1, 8, scale=0.7, zero_point=-20)]
    assert_same_bits(single(kind, inputs, int8(1, 4, 3, 8, scale=0.2)))


@pytest.mark.parametrize("kind", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_padding_takes_no_part_in_int8_pooling(kind):
    options = window(2, filter_height=3, filter_width=2)
    model = single(kind, [int8(1, 7, 5, 3)], int8(1, 4, 3, 3), **options)
    assert_same_bits(model, np.random.default_rng(0).integers(-128, -5, (1, 7, 5, 3)))


@pytest.mark.parametrize("transpose", [False, True])
def test_int8_product_with_a_constant_matrix_gives_tflite_micros_bits(transpose):
    matrix = integer_noise(*((5, 6) if transpose else (6, 5)), scale=0.004)
    inputs = [int8(2, 3, 6), matrix]
    assert_same_bits(single("BATCH_MATMUL", inputs, result(2, 3, 5), adj_y=transpose))


def test_legacy_uint8_weights_keep_their_zero_point():
    def uint8(*shape, scale):
        return tensor(*shape, dtype="uint8", scale=scale, zero_point=120)

    values = np.random.default_rng(0).integers(0, 256, (4, 3, 3, 5))
    weights = constant(values, "uint8", Quantization.of(0.004, 97))
    inputs = [uint8(1, 6, 6, 5, scale=0.05), weights, integer_noise(4, scale=2e-4, dtype="int32")]
    assert_matches(single("CONV_2D", inputs, uint8(scale=0.2), **window()), steps=1)


@pytest.mark.parametrize(
    ("kind", "shape", "axis"),
    [
        ("CONV_2D", (6, 3, 3, 4), 0),
        ("DEPTHWISE_CONV_2D", (1, 3, 3, 4), 3),
        ("FULLY_CONNECTED", (6, 4), 0),
    ],
)
def test_16_bit_activations_are_within_a_step(kind, shape, axis):
    operands = quantized_operands(*shape, axis=axis, bias_type="int64", input_scale=2e-4)
    inputs = [tensor(1, 5, 5, 4, dtype="int16", scale=2e-4), *operands]
    options = {} if kind == "FULLY_CONNECTED" else window()
    assert_matches(single(kind, inputs, tensor(dtype="int16", scale=1e-3), **options), steps=1)


FLOAT_CASES = {
    "grouped": single("CONV_2D", [tensor(2, 5, 5, 6), noise(4, 3, 3, 3), noise(4)], **window(2)),
    "three-dimensional": single(
        "CONV_3D",
        [tensor(2, 5, 4, 6, 3), noise(3, 2, 3, 3, 4), noise(4)],
        **window(2, stride_d=2, fused_activation_function="RELU"),
    ),
    "transposed": single(
        "TRANSPOSE_CONV",
        [ints(1, 7, 6, 2), noise(2, 3, 3, 5), tensor(1, 4, 3, 5)],
        tensor(),
        **window(2),
    ),
    "dense that flattens": single("FULLY_CONNECTED", [tensor(2, 3, 4), noise(5, 12), None]),
    "dense that keeps axes": single(
        "FULLY_CONNECTED", [tensor(2, 3, 4), noise(5, 4), noise(5)], keep_num_dims=True
    ),
    "dense with run-time weights": single(
        "FULLY_CONNECTED", [tensor(3, 4), tensor(5, 4), noise(5)], fused_activation_function="RELU"
    ),
    "product": single(
        "BATCH_MATMUL", [tensor(2, 1, 4, 3), tensor(3, 5, 4)], adj_x=True, adj_y=True
    ),
    "product with a constant": single(
        "BATCH_MATMUL", [tensor(2, 4, 3), noise(1, 4, 5)], adj_x=True
    ),
    "l2 pool": single(
        "L2_POOL_2D", [tensor(1, 5, 5, 2)], **window(2, filter_height=3, filter_width=2)
    ),
}


@pytest.mark.parametrize("name", FLOAT_CASES)
def test_float_layer_matches_litert(name):
    assert_matches(FLOAT_CASES[name])


@pytest.mark.parametrize(("padding", "size"), [(1, 2), (1, 3), (2, 3)])
def test_mediapipes_transposed_convolution_matches_litert(padding, size):
    length = 8 if padding == 1 else 6 + size
    inputs = [tensor(1, 4, 4, 3), noise(2, size, size, 3), noise(2)]
    options = np.array([padding, 2, 2], "<i4").tobytes()
    model = single(
        "Convolution2DTransposeBias", inputs, tensor(1, length, length, 2), custom=options
    )
    assert_matches(model, peer=lambda content: LiteRT(content, kernels="BUILTIN"))


def test_float16_weights_are_widened():
    flat, narrow = constant(noise(20).data, "float16"), tensor(5, 4, dtype="float16")
    weights = tensor(5, 4)
    fold = Operator("RESHAPE", [flat, ints(5, 4)], [narrow])
    widen = Operator("DEQUANTIZE", [narrow], [weights])
    dense = Operator("FULLY_CONNECTED", [tensor(1, 4), weights, None], [tensor()])
    assert_matches(model_of(fold, widen, dense))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_hybrid_weights_are_dequantized(dtype):
    signed = integer_noise(5, 8, scale=0.01)
    weights = constant(signed.data.view(dtype), dtype, signed.grid)
    real = constant(signed.grid.dequantize(signed.data))
    model, oracle = (single("FULLY_CONNECTED", [tensor(2, 8), w, None]) for w in (weights, real))
    assert_matches(model, oracle=oracle)


def spread_convolution(source, kind, weights, margins, crops, unit_axis=None):
    """SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND, with no shapes stated between."""
    block = ints(*(2, 3)[: len(margins)])
    spread, image, filtered, squeezed = (tensor() for _ in range(4))
    operators = [Operator("SPACE_TO_BATCH_ND", [source, block, ints(*margins)], [spread])]
    if unit_axis is None:
        image, squeezed = spread, filtered
    else:
        operators.append(Operator("EXPAND_DIMS", [spread, ints(unit_axis)], [image]))
    operators.append(Operator(kind, [image, weights, noise(4)], [filtered], window(1, "VALID")))
    if unit_axis is not None:
        operators.append(Operator("SQUEEZE", [filtered], [squeezed], {"squeeze_dims": [unit_axis]}))
    return model_of(
        *operators, Operator("BATCH_TO_SPACE_ND", [squeezed, block, ints(*crops)], [tensor()])
    )


@pytest.mark.parametrize(
    "model",
    [
        spread_convolution(
            tensor(1, 7, 8, 3), "CONV_2D", noise(4, 3, 3, 3), [(2, 3), (3, 4)], [(0, 1), (0, 1)]
        ),
        spread_convolution(
            tensor(1, 8, 9, 4),
            "DEPTHWISE_CONV_2D",
            noise(1, 3, 2, 4),
            [(0, 0), (0, 0)],
            [(1, 0), (0, 2)],
        ),
        spread_convolution(
            tensor(1, 9, 3), "CONV_2D", noise(4, 1, 3, 3), [(4, 1)], [(0, 1)], unit_axis=1
        ),
    ],
    ids=["same", "cropped depthwise", "causal 1-D"],
)
def test_a_convolution_spread_over_the_batch_becomes_one_dilated_convolution(model):
    ops = [node.op for node in imported(model).nodes]
    (convolution,) = (op for op in ops if isinstance(op, Filter))
    assert max(convolution.window.rows.dilation, convolution.window.columns.dilation) > 1
    assert not any(isinstance(op, Transpose) for op in ops)
    assert_matches(model)
