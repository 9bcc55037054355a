"""Operators without weights, each against LiteRT. No file here states its output's shape."""

import numpy as np
import pytest
from peers import LiteRT
from scipy.special import erf
from tflite_cases import (
    assert_close,
    assert_matches,
    constant,
    converted,
    int8,
    integer_noise,
    ints,
    noise,
    single,
    tensor,
)

POSITIVE = np.linspace(0.1, 9, 24).reshape(2, 3, 4)
WHOLE = np.arange(-12, 12).reshape(2, 3, 4)


def cube(dtype="float32"):
    return tensor(2, 3, 4, dtype=dtype)


def out(dtype="float32"):
    return tensor(dtype=dtype)


def scalar(value, dtype="int32"):
    return constant(value, dtype)


@pytest.mark.parametrize(
    "kind",
    [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "GELU",
        "HARD_SWISH",
        "LOGISTIC",
        "LOG_SOFTMAX",
        "L2_NORMALIZATION",
        "NEG",
        "RELU",
        "RELU6",
        "RELU_0_TO_1",
        "RELU_N1_TO_1",
        "ROUND",
        "SIGN",
        "SIN",
        "SQUARE",
        "TANH",
        "ZEROS_LIKE",
    ],
)
def test_function_of_one_float(kind):
    assert_matches(single(kind, [cube()]), WHOLE * 0.625)


@pytest.mark.parametrize("kind", ["LOG", "SQRT", "RSQRT"])
def test_function_of_a_positive_float(kind):
    assert_matches(single(kind, [cube()]), POSITIVE)


@pytest.mark.parametrize(
    "kind",
    [
        "ADD",
        "DIV",
        "FLOOR_DIV",
        "FLOOR_MOD",
        "MAXIMUM",
        "MINIMUM",
        "MUL",
        "SQUARED_DIFFERENCE",
        "SUB",
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_arithmetic_broadcasts(kind, dtype):
    assert_matches(single(kind, [cube(dtype), tensor(3, 1, dtype=dtype)]), WHOLE, [[5], [-2], [3]])


@pytest.mark.parametrize(
    "kind", ["EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "NOT_EQUAL"]
)
def test_comparison_broadcasts(kind):
    assert_matches(single(kind, [cube(), tensor(4)], out("bool")), WHOLE, [0, 5, -2, 30])


@pytest.mark.parametrize("kind", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"])
@pytest.mark.parametrize(
    ("axes", "keep_dims"), [((1, 2), False), ((2, 1), True), ((-1, 0, 3), True)]
)
def test_reduction(kind, axes, keep_dims):
    assert_matches(single(kind, [tensor(2, 3, 4, 5), ints(*axes)], keep_dims=keep_dims))


@pytest.mark.parametrize(
    ("begin", "end", "strides", "masks"),
    [
        ((0, 1, -3), (2, 99, -1), (1, 1, 1), {}),
        ((1, -1, 3), (-9, 0, 0), (-1, -1, -2), {}),
        ((1, 1, 1), (1, 2, 3), (1, -1, 2), {"begin_mask": 3, "end_mask": 6}),
        ((-1, 0), (0, 2), (1, 1), {"shrink_axis_mask": 1}),
        ((0, 1), (0, 3), (1, 1), {"ellipsis_mask": 1}),
        ((0, 0, 1), (0, 0, 2), (1, 1, 1), {"new_axis_mask": 1, "ellipsis_mask": 2}),
        ((1, 1, 1), (1, 2, 2), (1, 1, 1), {"offset": True}),
    ],
)
def test_strided_slice(begin, end, strides, masks):
    bounds = [ints(*begin), ints(*end), ints(*strides)]
    assert_matches(single("STRIDED_SLICE", [cube(), *bounds], **masks))


@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
@pytest.mark.parametrize("mode", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
def test_resize_by_two_and_a_half(kind, mode):
    assert_matches(single(kind, [tensor(1, 4, 6, 3), ints(10, 15)], **mode))


MARGINS = constant([[0, 1], [2, 0], [1, 2]], "int32")
INDICES = tensor(2, 2, dtype="int32")
SEGMENTS = tensor(2, 3, dtype="int32")
# Each has the model, and then data for those of its first inputs that cannot be random.
CASES = {
    "add with an activation": [single("ADD", [cube(), cube()], fused_activation_function="RELU")],
    "add n": [single("ADD_N", [cube(), cube(), cube()])],
    "arg max": [single("ARG_MAX", [cube(), ints(-2)], out("int64"), output_type="INT64")],
    "arg min": [single("ARG_MIN", [int8(3, 9), ints(1)], out("int32"), output_type="INT32")],
    "atan2": [single("ATAN2", [cube(), cube()])],
    "batch to space": [
        single("BATCH_TO_SPACE_ND", [tensor(12, 3, 2, 2), ints(2, 3), ints((1, 0), (1, 2))])
    ],
    "bitcast": [single("BITCAST", [cube("int8")], out("uint8"))],
    "bitwise xor": [single("BITWISE_XOR", [cube("int32"), cube("int32")])],
    "broadcast to": [single("BROADCAST_TO", [tensor(3, 1), ints(2, 3, 4)], version=2)],
    "broadcast args": [single("BROADCAST_ARGS", [ints(3, 1), ints(2, 1, 4)])],
    "bucketize": [single("BUCKETIZE", [cube()], out("int32"), boundaries=[-3, 0, 0.5]), WHOLE],
    "cast to integer": [single("CAST", [cube()], out("int32")), WHOLE * 0.7],
    "cast to bool": [single("CAST", [cube("int32")], out("bool")), WHOLE],
    "concatenation": [single("CONCATENATION", [cube(), tensor(2, 1, 4), noise(2, 2, 4)], axis=-2)],
    "cumulative sum": [single("CUMSUM", [cube(), scalar(1)], exclusive=True, reverse=True)],
    "depth to space": [single("DEPTH_TO_SPACE", [tensor(2, 2, 3, 18)], block_size=3)],
    "dynamic update slice": [
        single("DYNAMIC_UPDATE_SLICE", [cube(), tensor(1, 2, 4), tensor(3, dtype="int32")]),
        *(WHOLE, np.ones((1, 2, 4)), [1, 7, -2]),
    ],
    "embedding": [
        single("EMBEDDING_LOOKUP", [tensor(2, dtype="int32"), noise(5, 3)], out()),
        [4, 0],
    ],
    "hybrid embedding": [
        single(
            "EMBEDDING_LOOKUP",
            [tensor(3, dtype="int32"), integer_noise(3, 4, scale=[0.1, 0.2, 0.3])],
            out(),
        ),
        [2, 0, 2],
    ],
    "expand dims": [single("EXPAND_DIMS", [cube(), scalar(-1)])],
    "fake quant": [single("FAKE_QUANT", [cube()], min=-0.61, max=0.8, num_bits=5)],
    "fill": [single("FILL", [ints(2, 3), tensor()], out())],
    "gather": [single("GATHER", [cube(), INDICES], axis=-1), WHOLE, [[3, 0], [1, 1]]],
    "gather by batch": [
        single("GATHER", [cube(), INDICES], axis=1, batch_dims=1),
        *(WHOLE, [[2, 0], [1, 1]]),
    ],
    "gather nd": [single("GATHER_ND", [cube(), INDICES]), WHOLE, [[1, 2], [0, 1]]],
    "gelu by tanh": [single("GELU", [cube()], approximate=True), WHOLE / 3],
    "leaky relu": [single("LEAKY_RELU", [cube()], alpha=0.3)],
    "logical and": [single("LOGICAL_AND", [cube("bool"), tensor(4, dtype="bool")])],
    "logical or": [single("LOGICAL_OR", [cube("bool"), cube("bool")])],
    "logical not": [single("LOGICAL_NOT", [cube("bool")])],
    "matrix diag": [single("MATRIX_DIAG", [tensor(2, 3)])],
    "wide matrix set diag": [single("MATRIX_SET_DIAG", [cube(), tensor(2, 3)])],
    "tall matrix set diag": [single("MATRIX_SET_DIAG", [tensor(2, 4, 3), tensor(2, 3)])],
    "mirror pad": [single("MIRROR_PAD", [cube(), MARGINS], mode="REFLECT")],
    "symmetric pad": [single("MIRROR_PAD", [cube(), MARGINS], mode="SYMMETRIC")],
    "one hot": [
        single("ONE_HOT", [INDICES, scalar(3), constant(5), constant(-1)], out(), axis=1),
        [[2, -1], [0, 7]],
    ],
    "pack": [single("PACK", [cube(), cube()], values_count=2, axis=-2)],
    "pad": [single("PAD", [int8(2, 3, 4), MARGINS])],
    "pad with a value": [single("PADV2", [cube(), MARGINS, constant(2.5)])],
    "pad with a run-time value": [single("PADV2", [cube(), MARGINS, tensor(1)])],
    "pow": [single("POW", [cube(), tensor(4)]), POSITIVE],
    "prelu": [single("PRELU", [tensor(1, 2, 3, 4), noise(1, 1, 4)])],
    "range": [single("RANGE", [scalar(9), scalar(-2), scalar(-3)])],
    "rank": [single("RANK", [cube()], out("int32"))],
    "reduce all": [single("REDUCE_ALL", [cube("bool"), ints(0)])],
    "reduce any": [single("REDUCE_ANY", [cube("bool"), ints(0)], keep_dims=True)],
    "reshape": [single("RESHAPE", [cube(), ints(-1, 6)])],
    "reshape by option": [single("RESHAPE", [cube()], new_shape=[8, -1])],
    "reverse": [single("REVERSE_V2", [cube(), ints(1)])],
    "reverse sequence": [
        single("REVERSE_SEQUENCE", [cube(), tensor(3, dtype="int32")], seq_dim=2, batch_dim=1),
        *(WHOLE, [4, 0, 3]),
    ],
    "right shift": [single("RIGHT_SHIFT", [cube("int32"), ints(0, 1, 5, 31)])],
    "scatter nd": [
        single("SCATTER_ND", [INDICES, tensor(2, 4), ints(2, 3, 4)], out()),
        [[1, 2]] * 2,
    ],
    "segment sum": [single("SEGMENT_SUM", [tensor(4, 3), ints(0, 0, 1, 2)])],
    "select by row": [single("SELECT", [tensor(2, dtype="bool"), cube(), cube()], out()), [1, 0]],
    "select": [single("SELECT_V2", [tensor(3, 1, dtype="bool"), cube(), tensor(4)], out())],
    "shape": [single("SHAPE", [cube()], out("int32"), out_type="INT32")],
    "slice": [single("SLICE", [cube(), ints(1, 0, 1), ints(1, -1, 2)])],
    "slice from a run-time start": [
        single("SLICE", [cube(), tensor(3, dtype="int32"), ints(1, 3, 2)]),
        *(WHOLE, [1, 0, 2]),
    ],
    "softmax": [single("SOFTMAX", [cube()], beta=2.5)],
    "space to batch": [
        single("SPACE_TO_BATCH_ND", [tensor(2, 5, 4, 2), ints(2, 3), ints((1, 0), (0, 2))])
    ],
    "space to depth": [single("SPACE_TO_DEPTH", [int8(2, 4, 6, 3)], block_size=2)],
    "sparse to dense": [
        single("SPARSE_TO_DENSE", [INDICES, ints(3, 4), tensor(2), constant(7)], out()),
        [[0, 3], [2, 1]],
    ],
    "split": [single("SPLIT", [scalar(-1), cube()], [out(), out()], num_splits=2)],
    "split by sizes": [
        single("SPLIT_V", [cube(), ints(-1, 1), scalar(2)], [out(), out()], num_splits=2)
    ],
    "squeeze": [single("SQUEEZE", [tensor(1, 3, 1, 2)], squeeze_dims=[-2])],
    "squeeze all": [single("SQUEEZE", [tensor(1, 3, 1, 2)])],
    "tile": [single("TILE", [cube(), ints(2, 1, 3)])],
    "top k": [single("TOPK_V2", [cube(), scalar(2)], [out(), out("int32")])],
    "transpose": [single("TRANSPOSE", [cube(), ints(2, 0, 1)])],
    "unpack": [single("UNPACK", [cube()], [out(), out(), out()], num=3, axis=1)],
    "where": [single("WHERE", [constant([[0, 1], [1, 1]], "bool")], out("int64"))],
    **{
        f"unsorted segment {name}": [
            single(f"UNSORTED_SEGMENT_{name.upper()}", [cube(), SEGMENTS, scalar(4)]),
            *(WHOLE, [[2, 0, -1], [2, 2, 1]]),
        ]
        for name in ("max", "min", "prod", "sum")
    },
}


@pytest.mark.parametrize("name", CASES)
def test_operator_matches_litert(name):
    assert_matches(*CASES[name])


def test_legacy_concatenation_rescales_its_inputs():
    parts = [tensor(2, 8, dtype="uint8", scale=scale, zero_point=100) for scale in (0.1, 0.03)]
    joined = tensor(dtype="uint8", scale=0.07, zero_point=128)
    assert_matches(single("CONCATENATION", parts, joined, axis=1), steps=1)


def test_a_reshape_onto_another_grid_copies_the_stored_values():
    assert_matches(single("RESHAPE", [int8(2, 6), ints(12)], int8(scale=0.5, zero_point=-9)))


def test_local_response_normalization():
    options = {"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.75}
    model = single("LOCAL_RESPONSE_NORMALIZATION", [tensor(1, 2, 3, 7)], **options)
    # LiteRT's reference kernel leaves out the window's last channel; its usual one does not.
    assert_matches(model, peer=lambda content: LiteRT(content, kernels="BUILTIN"))


@pytest.mark.parametrize(("kind", "function"), [("FlexErf", erf), ("FlexAtan", np.arctan)])
def test_tensorflows_own_function(kind, function):
    values = np.float32(WHOLE / 5)
    assert_close(converted(single(kind, [cube()])).run(values)[0], function(values))
