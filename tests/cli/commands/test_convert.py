import ctypes
import os
import shutil
from pathlib import Path

import onnx
import pytest
from command_line import DEMO_DATA, DEMO_MODEL, error_of, json_of, output_of

from picoinfer.converters import convert
from picoinfer.platforms.targets import all_targets


@pytest.fixture
def dynamic_onnx():
    text = """
        <ir_version: 8, opset_import: ["": 17]>
        pool (float[batch, 3, 4, 6] image) => (float[batch, 3, 3, 5] pooled) {
            pooled = MaxPool<kernel_shape = [2, 2]>(image)
        }
    """
    onnx.save(onnx.parser.parse_model(text), "pool.onnx")
    return "pool.onnx"


def test_flags_mirror_the_keywords():
    flags = ["--target", "cortex-m4", "--ram", "12 KiB", "--fast-ram", "2k", "--stream-input"]
    report = json_of("convert", DEMO_MODEL, "-o", "my modèle.pinf", *flags)
    expected = convert(DEMO_MODEL, target="cortex-m4", ram=12288, fast_ram=2048, stream_input=True)
    assert Path("my modèle.pinf").read_bytes() == expected.data
    assert report["file_bytes"] == len(expected.data)
    assert report["ram_bytes"] <= 12288


def test_the_solvers_traces_stay_out_of_standard_output(monkeypatch, capfd):
    def tracing_convert(*arguments, **keywords):
        libc = ctypes.CDLL(None)
        libc.puts(b"HighsMipSolverData::transformNewIntegerFeasibleSolution tmpSolver.run();")
        libc.puts(b"another line")
        return convert(*arguments, **keywords)

    monkeypatch.setattr("picoinfer.converters.convert", tracing_convert)
    json_of("convert", DEMO_MODEL, "-o", "m.pinf")
    os.write(1, b"a later line\n")
    assert capfd.readouterr().out == "another line\na later line\n"


def test_streamed_weights_are_reported_and_give_the_same_outputs(demo_pinf):
    flags = ["--stream-weights", "--ram", "28K", "--storage", "sd", "--read-latency", "0"]
    flags += ["--read-bandwidth", "5M", "--read-alignment", "64"]
    report = json_of("convert", DEMO_MODEL, "-o", "m.pinf", *flags)
    storage = {"storage": "sd", "read_latency": 0, "read_bandwidth": "5M", "read_alignment": 64}
    expected = convert(DEMO_MODEL, stream_weights=True, ram="28K", **storage)
    assert Path("m.pinf").read_bytes() == expected.data
    assert report["flash_read_bytes"] > 0
    assert f"in {report['flash_reads']} reads" in output_of("inspect", "m.pinf", "--html", "m.html")
    assert "Waiting for storage" in Path("m.html").read_text("utf-8")
    picture = DEMO_DATA / "bag.png"
    assert json_of("run", "m.pinf", picture) == json_of("run", demo_pinf, picture)


@pytest.mark.parametrize("target", all_targets())
def test_every_target_can_be_named(dynamic_onnx, target):
    assert json_of("convert", dynamic_onnx, "-o", "m", "--target", target)["target"] == target


@pytest.mark.parametrize("shape", ["2,3,4,6", "2x3x4x6", "[2, 3, 4, 6]"])
def test_shape_and_layout_reach_the_inputs(dynamic_onnx, shape):
    flags = ["--shape", f"image={shape}", "--io-layout", "NHWC"]
    assert json_of("convert", dynamic_onnx, "-o", "m", *flags)["inputs"][0]["shape"] == [2, 4, 6, 3]


def test_the_summary_gives_the_notes(dynamic_onnx):
    notes = convert(dynamic_onnx).notes
    text = output_of("convert", dynamic_onnx, "-o", "m.pinf")
    assert notes
    assert all(note in text for note in notes)
    assert "image: float32 1x3x4x6" in text


def test_only_a_success_replaces_an_earlier_file():
    Path("m.pinf").write_bytes(b"earlier")
    assert "smallest budget" in error_of("convert", DEMO_MODEL, "-o", "m.pinf", "--ram", "1K")
    assert "no size" in error_of("convert", DEMO_MODEL, "-o", "m.pinf", "--ram", "lots")
    assert Path("m.pinf").read_bytes() == b"earlier"
    output_of("convert", DEMO_MODEL, "-o", "m.pinf")
    assert Path("m.pinf").read_bytes().startswith(b"PINF")
    assert os.listdir() == ["m.pinf"]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("./a.tflite", "also an input"),
        ("b.tflite", "is no .pinf file"),
        (".", "is a folder"),
        ("absent/m.pinf", "does not exist"),
    ],
)
def test_a_harmful_output_path_is_refused(output, cause):
    models = [Path(shutil.copy(DEMO_MODEL, name)) for name in ("a.tflite", "b.tflite")]
    assert cause in error_of("convert", "a.tflite", "-o", output)
    assert all(model.read_bytes() == DEMO_MODEL.read_bytes() for model in models)
