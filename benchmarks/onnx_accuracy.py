"""Top-1 accuracy of the zoo's ONNX classifiers, in picoinfer and in ONNX Runtime.

    python benchmarks/onnx_accuracy.py [MODEL ...]

ONNX Runtime runs with its optimizations off, so it computes a QDQ model exactly as ONNX defines it.
The exit status is 1 where the two differ by more than a point.
"""

from __future__ import annotations

import argparse
import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image
from zoo import MODELS, ZOO

from picoinfer.converters import convert
from picoinfer.graph import Array
from picoinfer.runtime import Model

PICTURES = ZOO / "data" / "research_only" / "imagenet_sample"
QUANTIZED = ["mcunet_in3_qdq_int8", "efficientnet_lite0_qdq_u8s8"]
FLOAT = ["mcunet_in3_f32", "mcunet_in3_f32_dynbatch", "efficientnet_lite0_f32"]
CROP = 224


def samples(size: int) -> Iterator[tuple[Array, int]]:
    with (PICTURES / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("test/")]
    for row in rows:
        with Image.open(PICTURES / row["file"]) as picture:
            left, top = ((length - CROP) // 2 for length in picture.size)
            centre = picture.convert("RGB").crop((left, top, left + CROP, top + CROP))
        pixels = np.asarray(centre.resize((size, size), Image.Resampling.BILINEAR), np.float32)
        yield (pixels / 127.5 - 1).transpose(2, 0, 1)[None], int(row["label"])


def peer_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options)


def compare(name: str) -> bool:
    path = MODELS / "onnx" / f"{name}.onnx"
    model, peer = Model(convert(path).data), peer_session(path)
    source = model.inputs[0]
    answers = [
        (model.run(image)[0].argmax(), peer.run(None, {source.name: image})[0].argmax(), label)
        for image, label in samples(source.shape[2])
    ]
    ours, theirs, labels = np.array(answers).T
    accuracy, peer_accuracy = (100 * np.mean(each == labels) for each in (ours, theirs))
    print(
        f"{name}: picoinfer {accuracy:.1f}%, ONNX Runtime {peer_accuracy:.1f}%, "
        f"the same answer on {np.sum(ours == theirs)} of {len(labels)} pictures"
    )
    return bool(abs(accuracy - peer_accuracy) <= 1)


def main() -> int:
    parser = argparse.ArgumentParser(description="Top-1 accuracy against ONNX Runtime.")
    parser.add_argument("models", nargs="*", default=QUANTIZED, help=", ".join(QUANTIZED + FLOAT))
    names = parser.parse_args().models
    if not PICTURES.is_dir():
        parser.error(f"{PICTURES} is missing: point PICOINFER_ZOO at the model zoo")
    for name in set(names) - {*QUANTIZED, *FLOAT}:
        parser.error(f"{name} is not one of {', '.join(QUANTIZED + FLOAT)}")
    agreements = [compare(name) for name in names]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
