"""A short seeded run of each fuzzer. CONTRIBUTING.md gives the long ones."""

import subprocess

import importer_fuzzing
import native_fuzzing
import pytest
from requirements import require_tools


@pytest.mark.xdist_group("fuzz")
@pytest.mark.parametrize(("target", "runs"), [("model", 10_000), ("tokenizer", 20_000)])
def test_libfuzzer_finds_nothing(tmp_path, target, runs):
    require_tools("cmake", "clang-19")
    # The tuned kernels take long to build, and test_sanitized.py damages their files too.
    command = [*native_fuzzing.command(target, tmp_path, tuned=False), "-seed=1", f"-runs={runs}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-4000:]
    assert f"Done {runs} runs" in done.stderr


@pytest.mark.parametrize(("kind", "count"), [("tflite", 150), ("onnx", 400), ("checkpoint", 60)])
def test_a_damaged_source_converts_or_gets_a_clear_error(kind, count):
    converted = [importer_fuzzing.try_case(kind, seed) for seed in range(count)]
    assert 0 < sum(converted) < count
