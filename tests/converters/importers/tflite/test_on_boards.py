"""The kernels that only TFLite models use, and a custom operator, on emulated boards."""

import runpy
import shutil

import numpy as np
import pytest
from firmware import BOARD_OF, emulate_many, require_board
from peers import random_input
from requirements import ROOT, zoo_path
from tflite_cases import assert_close, constant, int8, integer_noise, ints, model_of, single, tensor

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator
from picoinfer.platforms.emulation.bare_metal import Bench, Job
from picoinfer.platforms.export.contents import runtime_contents, write_contents
from picoinfer.platforms.export.exported_model import ExportedModel
from picoinfer.platforms.export.kernels import kernel_table
from picoinfer.platforms.toolchain import Toolchain
from picoinfer.runtime import Model

SAMPLE = ROOT / "samples" / "custom_operator"


def special_models():
    yield zoo_path("models/tflm/mnist_lstm_int8.tflite").read_bytes()
    weights = [integer_noise(6, 5, scale=0.004), integer_noise(6, 3, scale=0.003, dtype="int16")]
    memory = tensor(1, 18, dtype="int16", scale=3e-4, is_variable=True)
    yield single("SVDF", [int8(1, 5), *weights, None, memory], int8(), rank=2)
    spectrum = tensor(dtype="complex64")
    transform = Operator("RFFT2D", [tensor(2, 1, 32), ints(1, 32)], [spectrum])
    yield model_of(transform, Operator("COMPLEX_ABS", [spectrum], [tensor()]))
    inputs = [tensor(20, 4), tensor(20), constant(6, "int32"), constant(0.2), constant(0)]
    yield single("NON_MAX_SUPPRESSION_V4", inputs, [tensor(dtype="int32"), tensor(dtype="int32")])


@pytest.mark.parametrize("target", ["cortex-m0", "rv32"])
def test_special_kernels_give_the_hosts_results(target, tmp_path):
    generator, cases = np.random.default_rng(0), []
    for model in special_models():
        (tmp_path / "model").write_bytes(model)
        data = convert(tmp_path / "model", target=target).data
        cases.append((data, [random_input(info, generator) for info in Model(data).inputs]))
    for (data, inputs), result in zip(cases, emulate_many(cases, BOARD_OF[target]), strict=True):
        for actual, wanted in zip(result.outputs, Model(data).run(*inputs), strict=True):
            assert_close(actual, wanted)


def test_the_samples_custom_operator_runs_in_firmware(tmp_path):
    board, sample = require_board("mps2-an386"), runpy.run_path(str(SAMPLE / "run.py"))
    (tmp_path / "model").write_bytes(sample["source_model"]())
    rules = {"MedianFilter": sample["median_shapes"]}
    data = convert(tmp_path / "model", target="cortex-m4", custom_ops=rules).data
    model = ExportedModel(data, None, board.processor)
    write_contents(
        tmp_path, runtime_contents({"median": kernel_table(model.kernels, board.processor)})
    )
    for name in ("median_filter.c", "median_filter.h"):
        shutil.copy(SAMPLE / name, tmp_path)
    flags = ["-Dmedian_filter=run_custom_operator"]
    bench = Bench(board, Toolchain(board.processor, None), False, flags)
    signal = np.array([[1, 2, 90, 4, 5, -90, -7, -8]], np.int8)
    (result,) = bench.measure(tmp_path, "median", [Job(model, [[signal]])])
    assert result.outputs[0].tolist() == [[2, 4, 5, 4, 7, 8]]
