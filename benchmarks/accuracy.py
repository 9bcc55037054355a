"""Accuracy of quantized zoo models: calibrated on one part of the data, scored on the other.

    python benchmarks/accuracy.py                      # every case in docs/benchmarks.md
    python benchmarks/accuracy.py resnet20:int4 mcunet_in3:flash=640K resnet8:min_snr=20
    python benchmarks/accuracy.py mcunet_in3:onnxruntime  # that quantizer, run by that runtime
    python benchmarks/accuracy.py --held-out resnet20:int8

Float and quantized models both run in the C runtime. `--held-out` scores on a third of the
calibration part and never reads the test part: use it when changing the quantizer.
"""

from __future__ import annotations

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from accuracy_tasks import TASKS, ZOO, Part, Task
from memory import peak_mebibytes

from picoinfer.converters import convert
from picoinfer.graph import Array
from picoinfer.runtime import Model

CASES = [
    *(f"{name}:int8" for name in TASKS),
    *(f"{name}:onnxruntime" for name, task in TASKS.items() if task.path.suffix == ".onnx"),
    "resnet20:int4",
    "efficientnet_lite0:int4",
    "mcunet_in3:flash=640K",
    "resnet20:min_snr=20",
    "resnet20:min_snr=32",
]


@dataclass(frozen=True)
class Converted:
    data: bytes
    notes: tuple[str, ...]
    seconds: float
    peak_bytes: int


def convert_case(path: Path, recipe: str, calibration: Path) -> Converted:
    """Runs in a process of its own, whose peak memory is then the conversion's."""
    limit, _, value = recipe.partition("=")
    limits = {limit: value if limit == "flash" else float(value)} if value else {}
    start = time.process_time()
    result = convert(
        path, quantize="mixed" if limits else recipe, calibration=calibration, **limits
    )
    seconds = time.process_time() - start
    return Converted(result.data, result.notes, seconds, round(peak_mebibytes() * 2**20))


def picoinfer_runner(task: Task, recipe: str, part: Part) -> tuple[Callable[[Array], Array], str]:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        calibration = Path(folder, "calibration.npy")
        np.save(calibration, np.concatenate(list(task.inputs(part))))
        converted = pool.submit(convert_case, task.path, recipe, calibration).result()
    model = Model(converted.data)
    facts = (
        f"weights {model.describe().weight_bytes:,} B, file {len(converted.data):,} B, "
        f"{converted.seconds:.0f} CPU-s, {converted.peak_bytes / 2**20:.0f} MiB"
    )
    return lambda image: model.run(image)[0], "\n    ".join([facts, *converted.notes])


def onnxruntime_runner(task: Task, part: Part) -> tuple[Callable[[Array], Array], str]:
    """Its static quantizer with per-channel weights, run without the saturating AVX2 shortcut."""
    import onnx
    import onnxruntime
    from onnxruntime import quantization

    onnxruntime.set_default_logger_severity(3)
    source = onnx.load(task.path)
    if source.opset_import[0].version < 13:
        source = onnx.version_converter.convert_version(source, 13)
    name = source.graph.input[0].name
    feeds = ({name: image} for image in task.inputs(part))

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Array] | None:
            return next(feeds, None)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "quantized.onnx")
        quantization.quantize_static(source, path, Reader(), per_channel=True)
        session = onnxruntime.InferenceSession(path, options)
    return lambda image: session.run(None, {name: image})[0], "MinMax, QDQ, per channel"


def measure(case: str, held_out: bool, floats: dict[str, Array]) -> None:
    name, _, recipe = case.partition(":")
    task = TASKS[name]
    calibration, test = task.split(held_out)
    if name not in floats:
        model = Model(convert(task.path).data)
        floats[name] = np.concatenate([model.run(image)[0] for image in task.inputs(test)])
    if recipe == "onnxruntime":
        run, facts = onnxruntime_runner(task, calibration)
    else:
        run, facts = picoinfer_runner(task, recipe, calibration)
    exact, outputs = floats[name], np.concatenate([run(image) for image in task.inputs(test)])
    before, after = task.score(exact, test), task.score(outputs, test)
    snr = 10 * np.log10(np.sum(np.square(exact)) / np.sum(np.square(outputs - exact)))
    print(
        f"{case}: {task.metric} {before:.2f} -> {after:.2f} ({after - before:+.2f}), "
        f"KL {task.divergence(exact, outputs):.5f}, SNR {snr:.1f} dB, {facts}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Accuracy of quantized zoo models.")
    parser.add_argument("cases", nargs="*", default=CASES, metavar="MODEL:RECIPE")
    parser.add_argument("--held-out", action="store_true", help="leave the test part unread")
    options = parser.parse_args()
    if not ZOO.is_dir():
        parser.error(f"{ZOO} is missing: point PICOINFER_ZOO at the model zoo")
    for name in {case.partition(":")[0] for case in options.cases} - set(TASKS):
        parser.error(f"{name} is not one of {', '.join(TASKS)}")
    floats: dict[str, Array] = {}
    for case in options.cases:
        measure(case, options.held_out, floats)


if __name__ == "__main__":
    main()
