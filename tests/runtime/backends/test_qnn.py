"""The C back end on Qualcomm's emulator, and each way in which it can fail."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hexagon import (
    SOC,
    FailingRuns,
    library_folder,
    noise,
    on_npu,
    require_emulator,
    shared_backend,
    split_model,
    steps_between,
)
from onnx_models import conversion, model_of, node

from picoinfer.converters.npu.qnn import blob
from picoinfer.runtime import Model, NpuError, NpuFallbackWarning
from picoinfer.runtime.backends import qnn


@pytest.fixture(scope="module")
def data():
    return on_npu(split_model())


@pytest.fixture(scope="module")
def exact():
    return Model(conversion(split_model()).data).run(noise())[0]


def assert_error_or_reported_fallback(data, exact, reason):
    with pytest.raises(NpuError, match=reason):
        Model(data, npu="require").run(noise())
    with pytest.warns(NpuFallbackWarning, match=reason):
        model = Model(data, npu="prefer")
        (output,) = model.run(noise())
    np.testing.assert_array_equal(output, exact)
    assert not any(item.on_npu for item in model.placement())


def run_command(tmp_path, data, *arguments, **environment):
    """In a new process, which has loaded nothing yet."""
    (tmp_path / "model.pinf").write_bytes(data)
    np.save(tmp_path / "input.npy", noise())
    command = [sys.executable, "-m", "picoinfer.cli", "run", "model.pinf", "input.npy", *arguments]
    return subprocess.run(
        command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )


def test_the_command_finds_the_libraries_and_prints_only_its_own_output(tmp_path, data):
    done = run_command(tmp_path, data, "--npu", "require", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)


def test_without_the_extra(data, exact, monkeypatch):
    monkeypatch.setattr(qnn, "find_spec", lambda name: None)
    assert_error_or_reported_fallback(data, exact, r"pip install 'picoinfer\[qnn\]'")


def test_without_qualcomms_library(data, exact, tmp_path, monkeypatch):
    monkeypatch.setenv("PICOINFER_QNN_LIBRARIES", str(tmp_path))
    assert_error_or_reported_fallback(data, exact, "QNN library cannot be loaded.*libQnnHtp.so")


def test_without_onnx_runtime(data, exact, tmp_path, monkeypatch):
    monkeypatch.setattr(qnn, "_onnxruntime", lambda folder: tmp_path / "absent.so")
    assert_error_or_reported_fallback(data, exact, "ONNX Runtime cannot be loaded.*absent.so")


def test_without_the_plugin(data, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libQnnHtp.so").symlink_to(library_folder() / "libQnnHtp.so")
    (tmp_path / "onnxruntime_qnn.libs").symlink_to(library_folder().with_suffix(".libs"))
    done = run_command(tmp_path, data, "--npu", "require", PICOINFER_QNN_LIBRARIES="lib")
    assert done.returncode == 1
    assert "the QNN plugin cannot be loaded" in " ".join(done.stderr.split())


def test_on_another_soc(data, exact, monkeypatch):
    monkeypatch.setenv("PICOINFER_QNN_SOC", "SM8750")
    assert_error_or_reported_fallback(data, exact, "for SM8650, but this SoC is SM8750")


def test_a_variant_of_the_soc_is_the_same_npu(data, exact, monkeypatch):
    monkeypatch.setenv("PICOINFER_QNN_SOC", "SM8650P")
    assert steps_between(Model(data, npu="require").run(noise())[0], exact) <= 3


def test_a_failed_run(exact):
    require_emulator()
    data = on_npu(split_model(), FailingRuns(SOC))
    Model(data, npu="require")
    assert_error_or_reported_fallback(data, exact, "the run on the Hexagon failed")


def with_context_for_the_cpu(compiled):
    model = model_of([node("BitwiseNot", "i0", "o0")], {"i0": noise().view(np.uint8)}, "o0")
    return replace(compiled, blob=compiled.blob[:64] + model.SerializeToString())


DAMAGES = {
    "newer converter": lambda it: replace(it, version=2),
    "does not match its tensors": lambda it: replace(it, blob=it.blob[:40]),
    "does not match its": lambda it: replace(it, blob=it.blob[:4] + b"\xff" + it.blob[5:]),
    "does not match": lambda it: replace(it, blob=it.blob[:8] + b"\x02" + it.blob[9:]),
    "blob does not": lambda it: replace(it, scratch_bytes=it.scratch_bytes - 64),
    "refuses the compiled context": lambda it: replace(it, blob=it.blob[:2000]),
    "fallback to CPU EP has been explicitly disabled": with_context_for_the_cpu,
}


@pytest.mark.parametrize("reason", DAMAGES)
def test_a_blob_that_cannot_be_loaded(reason, exact, monkeypatch):
    pack = blob.pack
    monkeypatch.setattr(blob, "pack", lambda *given: DAMAGES[reason](pack(*given)))
    monkeypatch.setattr(shared_backend(), "tolerance", None)
    assert_error_or_reported_fallback(on_npu(split_model()), exact, reason)


def test_models_open_run_and_close_on_many_threads_at_once(data):
    def work(seed):
        with Model(data, npu="require") as model:
            return [model.run(noise(seed))[0] for _ in range(3)]

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(work, range(6)))
    for seed, outputs in enumerate(results):
        np.testing.assert_array_equal(outputs, work(seed))
