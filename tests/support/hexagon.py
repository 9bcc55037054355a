"""Qualcomm's libraries, and small quantized models for the Hexagon emulator."""

import functools
import platform
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from onnx_models import conversion, model_of, node
from requirements import missing

from picoinfer.converters.npu.qnn.backend import Hexagon

SOC = "SM8650"
SHAPE = (1, 4, 6, 8)


def require_emulator():
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("Qualcomm's emulator exists only for x86-64 Linux")
    if find_spec("onnxruntime_qnn") is None:
        missing("onnxruntime-qnn is not installed: run `pip install '.[qnn]'`")


def library_folder():
    require_emulator()
    return Path(find_spec("onnxruntime_qnn").origin).parent


def onnxruntime_file():
    return next(Path(find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.so*"))


@functools.cache
def shared_backend():
    """Starting the compiler's process takes longer than most tests."""
    require_emulator()
    return Hexagon(SOC)


class FailingRuns(Hexagon):
    """Writes blobs whose first input has two axes swapped: they load, and every run fails."""

    tolerance = None

    def compile(self, partition, scratch_limit):
        compiled = super().compile(partition, scratch_limit)
        blob = compiled.blob
        return replace(compiled, blob=blob[:8] + blob[12:16] + blob[8:12] + blob[16:])


def on_npu(model, backend=None, **options):
    return conversion(model, npu=backend or shared_backend(), npu_policy="max", **options).data


def qdq_chain(*steps, shape=SHAPE, input_grid=(0.05, 0)):
    """An int8 ONNX model. A step is an operator and its output's scale and zero point."""
    rng = np.random.default_rng(1)
    constants, nodes = {"weight_scale": np.float32(0.004)}, []
    for at, (scale, zero_point) in enumerate([input_grid, *(step[1:] for step in steps)]):
        constants |= {f"s{at}": np.float32(scale), f"z{at}": np.int8(zero_point)}
    for at, (operator, _, _) in enumerate(steps):
        operands = f"r{at}"
        nodes.append(node("DequantizeLinear", f"q{at} s{at} z{at}", operands))
        if operator == "MatMul":
            constants[f"w{at}"] = rng.integers(-127, 128, (shape[-1], shape[-1]), np.int8)
            nodes.append(node("DequantizeLinear", f"w{at} weight_scale", f"v{at}"))
            operands += f" v{at}"
        nodes.append(node(operator, operands, f"{operator}{at}"))
        nodes.append(node("QuantizeLinear", f"{operator}{at} s{at + 1} z{at + 1}", f"q{at + 1}"))
    return model_of(nodes, {"q0": np.zeros(shape, np.int8)}, f"q{len(steps)}", constants)


def split_model():
    """The NPU has no Erf."""
    return qdq_chain(("MatMul", 0.1, 5), ("Erf", 1 / 127, 0), ("MatMul", 0.03, -9))


def noise(seed=0, shape=SHAPE):
    return np.random.default_rng(seed).integers(-128, 128, shape, np.int8)


def steps_between(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    return np.abs(actual.astype(int) - expected).max()
