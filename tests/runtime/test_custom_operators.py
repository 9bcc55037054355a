import ctypes
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
from flatbuffers import flexbuffers
from onnx import TensorProto, helper
from requirements import ROOT, require_tools
from tflite_cases import constant, int8, model_of, single, tensor

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator
from picoinfer.runtime import ConversionError, Interpreter, Model, PicoinferError, RunError

SAMPLE = ROOT / "samples" / "custom_operator"
LIBRARY = files("picoinfer.runtime") / "libpicoinfer.so"
FILTERED = "2 4 5 4 7 8"


def same_shape(inputs):
    return [inputs[0].shape]


def pinf(tmp_path, model, rules):
    (tmp_path / "model").write_bytes(model)
    return convert(tmp_path / "model", custom_ops=rules).data


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The sample's folder of results, and what it printed."""
    require_tools("cc")
    folder = tmp_path_factory.mktemp("median")
    command = [sys.executable, SAMPLE / "run.py", folder]
    return folder, subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_sample_runs_from_python_with_either_kernel(sample):
    assert sample[1].splitlines() == [f"Python: {FILTERED}", f"C: {FILTERED}"]


def test_the_sample_runs_from_c(sample):
    folder = sample[0]
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'csrc' / 'include'}"]
    sources = [SAMPLE / "main.c", SAMPLE / "median_filter.c", LIBRARY]
    link = [f"-Wl,-rpath,{LIBRARY.parent}", "-o", folder / "main"]
    subprocess.run(["cc", *flags, *sources, *link], check=True)
    model = (folder / "median.pinf").read_bytes()
    done = subprocess.run([folder / "main"], input=model, check=True, capture_output=True)
    assert done.stdout.decode().strip() == FILTERED


def test_a_c_kernel_can_fail_the_run(sample, tmp_path):
    kernel = ctypes.CDLL(str(sample[0] / "median.so")).median_filter
    data = pinf(tmp_path, single("MedianFilter", [tensor(4)]), {"MedianFilter": same_shape})
    with pytest.raises(RunError, match="'MedianFilter' returned 1"):
        Model(data, custom_ops={"MedianFilter": kernel}).run(np.zeros(4, np.float32))


def test_a_kernel_gets_options_constants_shapes_and_grids(tmp_path):
    seen = []

    def kernel(call):
        source, offsets = call.inputs
        grid = call.input_info[0]
        seen.append((call.name, call.options, source.shape, grid.scale, grid.zero_point))
        call.outputs[0][...] = source.T
        call.outputs[1][...] = offsets.sum()

    inputs = [int8(2, 3, scale=0.5), constant([1, 2, 4])]
    model = single("Mine", inputs, [int8(), tensor(dtype="int64")], custom=b"abc")
    data = pinf(tmp_path, model, {"Mine": lambda inputs: [inputs[0].shape[::-1], ()]})
    values = np.arange(6, dtype=np.int8).reshape(2, 3)
    turned, total = Model(data, custom_ops={"Mine": kernel}).run(values)
    assert (turned.tolist(), total) == (values.T.tolist(), 7)
    assert seen == [("Mine", b"abc", (2, 3), 0.5, 3)]


def test_a_kernel_inside_a_uint8_model_sees_uint8():
    def invert(call):
        assert call.inputs[0].dtype == call.outputs[0].dtype == np.uint8
        call.outputs[0][...] = 255 - call.inputs[0]

    a, b, c, d = (tensor(4, dtype="uint8", scale=0.1, zero_point=100) for _ in range(4))
    model = model_of(
        Operator("RELU", [a], [b]), Operator("Invert", [b], [c]), Operator("RELU", [c], [d])
    )
    interpreter = Interpreter(
        model_content=model, shape_rules={"Invert": same_shape}, custom_ops={"Invert": invert}
    )
    interpreter.set_tensor(0, np.array([0, 110, 150, 200], np.uint8))
    interpreter.invoke()
    assert interpreter.get_tensor(3).tolist() == [155, 145, 105, 100]


def test_an_onnx_operator_of_another_domain_gets_its_attributes(tmp_path):
    def scale(call):
        call.outputs[0][...] = call.inputs[0] * flexbuffers.Loads(call.options)["gain"]

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    node = helper.make_node("Scale", ["x"], ["y"], domain="example", gain=2.5)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("example", 1)]
    model = helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=opsets)
    data = pinf(tmp_path, model.SerializeToString(), {"example.Scale": same_shape})
    (result,) = Model(data, custom_ops={"example.Scale": scale}).run(np.float32([1, 2, 3]))
    assert result.tolist() == [2.5, 5, 7.5]


@pytest.mark.parametrize(
    ("kernels", "error", "message"),
    [
        (None, PicoinferError, "custom"),
        ({"Other": print}, PicoinferError, "'Mine' has no kernel"),
        ({"Mine": 3}, PicoinferError, "must be a Python or C function"),
        ({"Mine": lambda call: 1 / 0}, ZeroDivisionError, "division"),
        ({"Mine": lambda call: call.inputs[0].fill(0)}, ValueError, "read-only"),
    ],
)
def test_a_missing_or_failing_kernel_is_reported(tmp_path, kernels, error, message):
    data = pinf(tmp_path, single("Mine", [tensor(4)]), {"Mine": same_shape})
    with pytest.raises(error, match=message):
        Model(data, custom_ops=kernels).run(np.zeros(4, np.float32))


@pytest.mark.parametrize("shapes", [(4,), [], [(4,), (4,)], [(-1,)], [(1.5,)], None])
def test_a_wrong_shape_rule_is_explained(tmp_path, shapes):
    with pytest.raises(ConversionError, match="a shape for each of 1 outputs"):
        pinf(tmp_path, single("Mine", [tensor(4)]), {"Mine": lambda _: shapes})
