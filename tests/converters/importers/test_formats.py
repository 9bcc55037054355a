import io
import pickle
import zipfile

import pytest
from requirements import ROOT

from picoinfer.converters.importers import import_model
from picoinfer.runtime import ConversionError


def archive(*names):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as opened:
        for name in names:
            opened.writestr(name, "content")
    return stream.getvalue()


@pytest.mark.parametrize("name", ["MODEL.TFLITE", "model", "model.onnx", "mon modèle.bin"])
def test_a_tflite_model_is_known_by_its_content(tmp_path, name):
    path = tmp_path / name
    path.write_bytes((ROOT / "cli" / "demo_data" / "fashion.tflite").read_bytes())
    assert import_model(path).outputs[0].shape == (1, 10)


def test_an_onnx_model_is_known_by_its_content(tmp_path):
    from onnx import TensorProto, helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    path = tmp_path / "model.tflite"
    path.write_bytes(helper.make_model(graph).SerializeToString())
    assert import_model(path).outputs[0].name == "y"


NON_MODELS = {
    "empty": b"",
    "cut off after 3 bytes": b"\x1c\0\0",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML.*raw file": b"\n<!DOCTYPE html><html><title>404</title></html>",
    "PyTorch.*torch.onnx.export": archive("model/data.pkl", "model/version"),
    "pickle": pickle.dumps({"weights": [1]}),
    "Keras HDF5.*TFLiteConverter": b"\x89HDF\r\n\x1a\n" + bytes(50),
    "Keras model": archive("config.json", "model.weights.h5"),
    "zip archive. Unpack": archive("model.tflite"),
    "zip archive that is cut off": archive("model.tflite")[:40],
    "safetensors": b'\x10\0\0\0\0\0\0\0{"a":{}}        ',
    "JSON": b'{"error": "not found"}',
    "neither a TFLite nor an ONNX model": bytes(range(50, 150)),
}


@pytest.mark.parametrize("message", NON_MODELS)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, message):
    path = tmp_path / "model.tflite"
    path.write_bytes(NON_MODELS[message])
    with pytest.raises(ConversionError, match=f"^model.tflite .*{message}"):
        import_model(path)


def test_a_missing_file_and_a_folder_are_explained(tmp_path):
    with pytest.raises(ConversionError, match="does not exist"):
        import_model(tmp_path / "absent.tflite")
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(ConversionError, match="SavedModel"):
        import_model(tmp_path)
