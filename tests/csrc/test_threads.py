"""Threads that share a model, under ThreadSanitizer."""

import subprocess
from pathlib import Path

from checkpoints import write_checkpoint
from requirements import ROOT, require_tools, zoo_path

from picoinfer.converters import convert

BUILD = ROOT / "build" / "threads"


def test_threads_that_share_a_model_neither_race_nor_differ(tmp_path):
    require_tools("cmake", "clang-19")
    options = ["-DCMAKE_C_COMPILER=clang-19", "-DCMAKE_C_FLAGS=-O1 -g1 -fsanitize=thread"]
    source = Path(__file__).parent / "harness"
    subprocess.run(["cmake", "-S", source, "-B", BUILD, *options], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "share_model", "-j", "2"], check=True)
    language = write_checkpoint(tmp_path, hidden_size=256, intermediate_size=512)
    quantized = {"quantize": "int4", "calibration": "none", "context": 256}
    conversions = [
        convert(zoo_path("models/mlperf_tiny/resnet8_f32.tflite")),
        convert(zoo_path("models/mlperf_tiny/vww_int8.tflite")),
        convert(zoo_path("models/mlperf_tiny/vww_int8.tflite"), stream_weights=True, ram="96K"),
        convert(zoo_path("models/onnx/mcunet_in3_qdq_int8.onnx")),  # part-filled depthwise panels
        convert(language, **quantized),
        convert(language, **quantized, stream_weights=True, ram="1M"),
    ]
    paths = [tmp_path / f"{index}.pinf" for index in range(len(conversions))]
    for conversion, path in zip(conversions, paths, strict=True):
        conversion.save(path)
    done = subprocess.run([BUILD / "share_model", *paths], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert [len(set(line.split())) for line in done.stdout.splitlines()] == [1] * len(paths)
