"""External data, dynamic axes, and files that cannot be converted."""

import contextlib
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx_models import conversion, floats, model_of, node, one_node

from picoinfer.converters import convert
from picoinfer.runtime import ConversionError, Model

X = floats(np.random.default_rng(0), 1, 3, 4)
WEIGHTS = floats(np.random.default_rng(1), 4, 5)


def refusal(model, **options):
    with pytest.raises(ConversionError) as caught:
        conversion(model, **options)
    return str(caught.value)


@pytest.fixture
def split_model(tmp_path):
    path = tmp_path / "modèle one" / "model.onnx"
    path.parent.mkdir()
    model = one_node("MatMul", X, WEIGHTS)
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def point_at(path, **entries):
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())


def test_external_data_is_found_beside_the_model(split_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (result,) = Model(convert(split_model.relative_to(tmp_path)).data).run(X)
    np.testing.assert_allclose(result, X @ WEIGHTS, atol=1e-5)


def test_a_model_and_its_data_may_both_be_links_into_one_store(split_model, tmp_path):
    for name in ("model.onnx", "weights.bin"):
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        (tmp_path / "snapshot" / name).symlink_to(split_model.with_name(name))
    assert Model(convert(tmp_path / "snapshot" / "model.onnx").data).outputs[0].shape == (1, 3, 5)


def test_missing_or_short_external_data_is_named(split_model):
    data = split_model.with_name("weights.bin")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(ConversionError, match=r"weights\.bin is damaged"):
        convert(split_model)
    data.unlink()
    with pytest.raises(ConversionError, match=r"'weights\.bin', which is missing"):
        convert(split_model)


@pytest.mark.parametrize("route", ["relative", "absolute", "link"])
def test_external_data_is_never_read_from_outside_the_folder(split_model, tmp_path, route):
    outside = split_model.with_name("weights.bin").rename(tmp_path / "outside.bin")
    split_model.with_name("link.bin").symlink_to(outside)
    locations = {"relative": "../outside.bin", "absolute": str(outside), "link": "link.bin"}
    point_at(split_model, location=locations[route])
    with pytest.raises(ConversionError, match="outside its own folder"):
        convert(split_model)


def shapes_of(axes, **options):
    nodes = [node("Neg", name, f"{name}_out") for name in axes]
    model = model_of(nodes, axes, " ".join(f"{name}_out" for name in axes))
    return [info.shape for info in Model(conversion(model, **options).data).inputs]


@pytest.mark.parametrize("batch", ["batch_size", "N", "unk__12", "?", None, -1])
def test_a_dynamic_batch_is_one_however_it_is_written(batch):
    assert shapes_of({"x": [batch, 3]}) == [(1, 3)]


def test_axes_of_one_name_share_their_size():
    axes = {"x": ["rows", "width"], "state": [2, "rows", 3]}
    assert shapes_of(axes, shape={"x": (4, 7)}) == [(4, 7), (2, 4, 3)]


@pytest.mark.parametrize(
    ("axes", "flag"),
    [
        (["N", 3, "height", None], "x=1,3,HEIGHT,SIZE"),
        (["sequence", "batch", 8], "x=SEQUENCE,1,8"),
        (["seq_len", 8], "x=SEQ_LEN,8"),
        (["n"], "x=N"),
        (None, "x=SIZE,SIZE,..."),
    ],
)
def test_other_dynamic_axes_ask_for_a_shape(axes, flag):
    assert refusal(one_node("Neg", axes)).endswith(f"--shape {flag}")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"z": (1, 3)}, "The inputs are 'x'"),
        ({"x": (1, 4)}, "states BATCH,3"),
        ({"x": (3,)}, "states BATCH,3"),
        ({"x": (0, 3)}, "smaller than 1"),
        ({"x": (10**12, 3)}, "2 GiB"),
    ],
)
def test_a_shape_that_does_not_suit_is_explained(shape, message):
    assert message in refusal(one_node("Neg", ["batch", 3]), shape=shape)


def test_every_unsupported_node_is_listed_at_once():
    nodes = [
        node("Det", "x", "a", name="first"),
        node("Relu", "a", "b", name="innocent"),
        node("Det", "b", "c", name="second"),
        node("Swirl", "c", "y", name="third", domain="my.ops"),
        node("Relu", "x", "z", name="fourth", sparkle=1),
    ]
    assert refusal(model_of(nodes, {"x": X}, "y z")).splitlines()[1:-1] == [
        "  Det at 'first', 'second': the operator is not supported",
        "  my.ops.Swirl at 'third': the operator is not supported",
        "  Relu at 'fourth': the attribute sparkle is not supported",
    ]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("Neg", X.astype(np.float64)), "'x' has the type double"),
        (one_node("Cast", X, to=onnx.TensorProto.STRING), "the type string"),
        (one_node("Add", X, X, opset=6), "opset 6 is too old"),
        (one_node("Relu", X, opset=99), "opset 99 is too new"),
        (one_node("Add", X, WEIGHTS), "do not broadcast"),
        (one_node("Softmax", X, axis=3), "the axis 3 is outside"),
        (one_node("Expand", X, [10**6, 10**6, 1, 1]), "2 GiB"),
        (model_of([node("Neg", "nowhere")], {"x": X}), "nothing computes 'nowhere'"),
        (model_of([node("Neg", "y")], {"x": X}), "form a cycle"),
        (model_of([node("Tile", "x n")], {"x": X, "n": np.ones(3, int)}), "must be constant"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(model, message):
    assert message in refusal(model)


def test_a_damaged_file_converts_or_gives_a_conversion_error(tmp_path):
    nodes = [
        node("Conv", "x w", "a", pads=[1, 1], strides=[2], auto_pad="NOTSET"),
        node("MaxPool", "a", "b", kernel_shape=[2]),
        node("Reshape", "b shape", "c"),
        node("QuantizeLinear", "c step", "d"),
        node("DequantizeLinear", "d step", "e"),
        node("Softsign", "e"),
    ]
    constants = {"w": np.ones((2, 3, 2), np.float32), "shape": [1, -1], "step": np.float32(1)}
    whole = model_of(nodes, {"x": X}, constants=constants).SerializeToString()
    rng, path = np.random.default_rng(0), tmp_path / "model.onnx"
    for length in range(0, len(whole) - 8, 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ConversionError):
            convert(path)
    for position in range(len(whole)):
        for value in (rng.integers(256), whole[position] ^ (1 << rng.integers(8))):
            path.write_bytes(whole[:position] + bytes([value]) + whole[position + 1 :])
            with contextlib.suppress(ConversionError):
                Model(convert(path).data)


def test_a_name_that_is_not_text_is_damage(tmp_path):
    model = model_of([node("Neg", "x", "result")], {"x": X}, "result")
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString().replace(b"result", b"r\xe9sult"))
    with pytest.raises(ConversionError, match="not text"):
        convert(path)


def test_the_onnx_package_is_loaded_only_for_onnx_files():
    script = "import sys, picoinfer.converters.importers.onnx; sys.exit('onnx' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
