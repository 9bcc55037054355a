"""picoinfer beside LiteRT and ONNX Runtime on this machine, through their Python APIs.

Run it on a quiet machine: python benchmarks/host.py [int8] [float] [threads] [budget] [start]
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from memory import Footprint, footprint
from timing import beside_plain_loops, best_times, processor
from zoo import MODELS, present

from picoinfer.converters import convert
from picoinfer.runtime import Model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
MOBILENET = MODELS / "mobile/mobilenet_v2_224_int8.tflite"
INT8 = [
    *(MODELS / f"mlperf_tiny/{name}_int8.tflite" for name in ("kws", "resnet8", "vww")),
    MOBILENET,
]
FLOAT = [
    MODELS / "mlperf_tiny/resnet8_f32.tflite",
    MODELS / "mlperf_tiny/vww_f32.tflite",
    MODELS / "mobile/mobilenet_v1_025_224_f32.tflite",
    MODELS / "onnx/mcunet_in3_f32.onnx",
    MODELS / "onnx/efficientnet_lite0_f32.onnx",
]

FRAME = "frame = numpy.ones((1, 224, 224, 3), numpy.uint8)"
PEER_FIRST_RUN = f"""
peer = Interpreter({str(MOBILENET)!r}, num_threads=1)
peer.allocate_tensors()
peer.set_tensor(peer.get_input_details()[0]["index"], frame)
peer.invoke()
"""


def sample(model: Model) -> np.ndarray:
    info = model.inputs[0]
    values = np.random.default_rng(0).integers(0, 256, info.shape)
    return (values / 256 if info.dtype.kind == "f" else values).astype(info.dtype)


def peer(path: Path, frame: np.ndarray) -> Callable[[], object]:
    if path.suffix == ".onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        return partial(session.run, None, {session.get_inputs()[0].name: frame})
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    result = interpreter.get_output_details()[0]["index"]

    def run() -> object:
        interpreter.set_tensor(source, frame)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return run


def compare(paths: list[Path], seconds: float) -> None:
    print("| model | picoinfer, ms | peer, ms | times as fast |\n|---|--:|--:|--:|")
    ratios = []
    for path in present(paths):
        model = Model(convert(path).data)
        frame = sample(model)
        ours, theirs = best_times([partial(model.run, frame), peer(path, frame)], seconds)
        ratios.append(theirs / ours)
        print(f"| {path.stem} | {ours * 1e3:.3f} | {theirs * 1e3:.3f} | {ratios[-1]:.2f} |")
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


def threads(seconds: float) -> None:
    data = convert(MOBILENET).data
    one, two = Model(data), Model(data, threads=2)
    contenders = [partial(model.run, sample(model)) for model in (one, two)]
    (alone, shared), verdict = beside_plain_loops(contenders, 2 * seconds)
    print(f"MobileNetV2: {alone * 1e3:.2f} ms on one thread, {shared * 1e3:.2f} ms on two.")
    print(f"Two threads are {alone / shared:.2f} times as fast.")
    print(verdict)


def budget(seconds: float) -> None:
    models = [Model(convert(MOBILENET, ram=ram).data) for ram in (None, "384K")]
    free, bound = best_times([partial(model.run, sample(model)) for model in models], seconds)
    for model, taken in zip(models, (free, bound), strict=True):
        print(f"MobileNetV2 in {model.describe().ram_bytes:,} bytes: {taken * 1e3:.2f} ms")
    print(f"The budget takes {bound / free:.3f} times as long.")


def start(_: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder) / "model.pinf"
        began = time.perf_counter()
        command = [sys.executable, "-m", "picoinfer.cli", "convert", MOBILENET, "-o", converted]
        subprocess.run(command, check=True, capture_output=True)
        print(f"Converting MobileNetV2: {time.perf_counter() - began:.2f} s")
        runs = {
            "picoinfer": (
                "from picoinfer.runtime import Model",
                f"Model({str(converted)!r}).run(frame)",
            ),
            "LiteRT": ("from ai_edge_litert.interpreter import Interpreter", PEER_FIRST_RUN),
        }
        results: dict[str, list[Footprint]] = {name: [] for name in runs}
        for _turn in range(7):
            for name, (imports, statement) in runs.items():
                results[name].append(footprint(f"{imports}; {FRAME}", statement))
    for name, measured in results.items():
        taken = statistics.median(each.seconds for each in measured)
        grown = statistics.median(each.added_mebibytes for each in measured)
        print(f"Opening it and running once, {name}: {taken * 1e3:.1f} ms, {grown:.1f} MiB")


PARTS = {
    "int8": partial(compare, INT8),
    "float": partial(compare, FLOAT),
    "threads": threads,
    "budget": budget,
    "start": start,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--seconds", type=float, default=4, help="for each comparison")
    arguments = parser.parse_args()
    print(processor())
    for name in arguments.parts or PARTS:
        print(f"\n## {name}\n")
        PARTS[name](arguments.seconds)


if __name__ == "__main__":
    main()
