"""Symbolic shapes, odd but valid files, and those that cannot be converted."""

import io
import zipfile

import numpy as np
import pytest
from peers import LiteRT
from requirements import ROOT
from tflite_cases import assert_close, converted, imported, ints, model_of, noise, single, tensor

from picoinfer.converters.importers import ImportOptions
from picoinfer.converters.tflite_file import Operator
from picoinfer.graph.ops.reshape import Reshape
from picoinfer.runtime import ConversionError

SMALL_MODEL = ROOT / "cli" / "demo_data" / "fashion.tflite"


def flatten_with_symbolic_batch():
    image = tensor(1, 2, 3, signature=(-1, 2, 3), name="image")
    shape, batch, target = (tensor(dtype="int32") for _ in range(3))
    bounds = [ints(0), ints(1), ints(1)]
    rest = Operator("SQUEEZE", [ints(6)], [tensor(dtype="int32")])
    return model_of(
        Operator("SHAPE", [image], [shape], {"out_type": "INT32"}),
        Operator("STRIDED_SLICE", [shape, *bounds], [batch], {"shrink_axis_mask": 1}),
        rest,
        Operator("PACK", [batch, rest.outputs[0]], [target], {"values_count": 2}),
        Operator("RESHAPE", [image, target], [tensor(1, 6, name="flat")]),
    )


def test_a_symbolic_batch_is_bound_to_one_and_folded():
    graph = imported(flatten_with_symbolic_batch())
    assert [node.op for node in graph.nodes] == [Reshape((1, 6))]
    assert "batch of 'image' is bound to 1" in graph.notes[0]


def test_a_given_shape_overrides_the_stated_ones():
    graph = imported(flatten_with_symbolic_batch(), ImportOptions({"image": (5, 2, 3)}))
    assert (graph.outputs[0].name, graph.outputs[0].shape, graph.notes) == ("flat", (5, 6), ())


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"picture": (1, 2, 3)}, "The inputs are 'image'"),
        ({"image": (2, 3)}, "2 axes, but it has 3"),
        (
            {"image": (1, 4, 3)},
            r"RESHAPE, at 'flat': the shape \(1, 4, 3\) cannot become.*\n.*--shape",
        ),
    ],
)
def test_a_wrong_shape_is_explained(shapes, message):
    with pytest.raises(ConversionError, match=message):
        imported(flatten_with_symbolic_batch(), ImportOptions(shapes))


def test_a_zip_of_labels_after_the_model_is_accepted():
    archive = io.BytesIO(SMALL_MODEL.read_bytes())
    with zipfile.ZipFile(archive, "a") as labels:
        labels.writestr("labels.txt", "coat\n")
    assert imported(archive.getvalue()).macs == imported(SMALL_MODEL.read_bytes()).macs > 0


def test_outputs_may_be_inputs_constants_or_each_other():
    source, negated = tensor(3), tensor(3)
    model = model_of(
        Operator("NEG", [source], [negated]), outputs=[negated, source, noise(2), negated]
    )
    data = np.arange(3, dtype=np.float32)
    for actual, wanted in zip(converted(model).run(data), LiteRT(model).run(data), strict=True):
        assert_close(actual, wanted)


def test_all_unsupported_operators_are_listed_with_their_nodes():
    a, b, c, d, e, f = (tensor(4, name=name) for name in "abcdef")
    model = model_of(
        Operator("FlexDigamma", [a], [b]),
        Operator("RESHAPE", [b, ints(7)], [c]),
        Operator("FlexDigamma", [c], [d]),
        Operator("UNIQUE", [d], [e, tensor(4, dtype="int32")]),
        Operator("TILE", [a, tensor(1, dtype="int32")], [f]),
    )
    with pytest.raises(ConversionError) as caught:
        imported(model)
    assert str(caught.value).splitlines()[1:-1] == [
        "  FlexDigamma is not supported, at 'b', 'd'",
        "  UNIQUE is not supported, at 'e'",
        "  TILE with multiples computed at run time is not supported, at 'f'",
    ]


@pytest.mark.parametrize(("kind", "tool"), [("ethos-u", "Vela"), ("edgetpu-custom-op", "Edge TPU")])
def test_a_model_compiled_for_an_npu_is_named_as_such(kind, tool):
    with pytest.raises(ConversionError, match=f"is an output of .*{tool}"):
        imported(single(kind, [tensor(4)]))


def test_a_string_input_is_refused_by_name():
    text = tensor(1, special_type="STRING", name="text")
    with pytest.raises(ConversionError, match="string tensors, such as 'text'"):
        imported(single("NEG", [text]))


def test_a_cut_off_model_is_refused():
    content = SMALL_MODEL.read_bytes()
    for length in (8, 30, *range(100, len(content), 1500), len(content) - 8):
        with pytest.raises(ConversionError, match="cut off or damaged"):
            imported(content[:length])


def test_damage_anywhere_gives_a_graph_or_a_conversion_error():
    image, filtered, pooled = tensor(1, 6, 6, 2), tensor(), tensor()
    window = {"stride_h": 1, "stride_w": 1}
    pool = {**window, "filter_height": 2, "filter_width": 2}
    content = model_of(
        Operator("CONV_2D", [image, noise(2, 1, 1, 2), noise(2)], [filtered], window),
        Operator("MAX_POOL_2D", [filtered], [pooled], pool),
        Operator("MEAN", [pooled, ints(1, 2)], [tensor()]),
    )
    generator, refused = np.random.default_rng(0), 0
    for position in range(len(content)):
        damaged = bytearray(content)
        damaged[position] ^= 1 << generator.integers(8)
        try:
            imported(bytes(damaged))
        except ConversionError:
            refused += 1
    assert refused > len(content) // 5


def test_a_zero_point_outside_the_type_is_refused():
    with pytest.raises(ConversionError, match=r"zero point of .* lies outside int8"):
        imported(single("RELU", [tensor(4, dtype="int8", scale=0.1, zero_point=128)]))
