"""The zoo's float models with their data, preprocessing and scores, for accuracy.py."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.special import log_softmax
from zoo import MODELS, ZOO

from picoinfer.graph import Array

IMAGENET = ZOO / "data/research_only/imagenet_sample"
CIFAR = ZOO / "data/research_only/cifar10.npz"
COCO = ZOO / "data/coco_sample"
# A probability that rounded to zero counts as half a 16-bit step.
LEAST_PROBABILITY = 2.0**-16

# Pictures, as paths or pixels, each with its label or boxes.
Part = list[tuple[Any, Any]]


@dataclass(frozen=True)
class Task:
    """A classifier."""

    path: Path
    read_part: Callable[[str], Part]
    prepare: Callable[[Any], Array]
    gives_probabilities: bool = False
    first_class: int = 0
    metric: str = "top-1"

    def split(self, held_out: bool) -> tuple[Part, Part]:
        calibration = self.read_part("calib")
        if held_out:
            return [item for at, item in enumerate(calibration) if at % 3], calibration[::3]
        return calibration, self.read_part("test")

    def inputs(self, part: Part) -> Iterator[Array]:
        return (np.ascontiguousarray(self.prepare(item)[None], np.float32) for item, _ in part)

    def score(self, outputs: Array, part: Part) -> float:
        labels = np.array([label for _, label in part]) + self.first_class
        return float(100 * np.mean(outputs.argmax(1) == labels))

    def divergence(self, exact: Array, outputs: Array) -> float:
        return float(self._divergences(exact, outputs).mean())

    def _divergences(self, exact: Array, outputs: Array) -> Array:
        pair = [each.astype(np.float64) for each in (exact, outputs)]
        if self.gives_probabilities:
            pair = [np.log(np.maximum(each, LEAST_PROBABILITY)) for each in pair]
        first, second = (log_softmax(each, axis=1) for each in pair)
        return np.asarray((np.exp(first) * (first - second)).sum(1))


@dataclass(frozen=True)
class Detector(Task):
    """FastestDet: for each cell, objectness, a box and 80 class probabilities."""

    def divergence(self, exact: Array, outputs: Array) -> float:
        """Of the classes, with each cell weighed by its objectness."""
        return float(
            np.average(self._divergences(exact[:, 5:], outputs[:, 5:]), weights=exact[:, 0])
        )

    def score(self, outputs: Array, part: Part) -> float:
        found = [detections(output) for output in outputs]
        truths = [boxes for _, boxes in part]
        classes = np.unique(np.concatenate(truths)[:, 4])
        return float(100 * np.mean([average_precision(found, truths, each) for each in classes]))


def detections(output: Array) -> Array:
    """Rows of two corners, class and score, after suppression within each class."""
    scores = output[0].clip(0) ** 0.6 * output[5:].max(0).clip(0) ** 0.4
    rows, columns = np.nonzero(scores > 0.05)
    cells = output[:, rows, columns]
    centres = (np.stack([columns, rows]) + np.tanh(cells[1:3])) / output.shape[1]
    halves = 0.5 / (1 + np.exp(-cells[3:5]))
    boxes = np.vstack(
        [centres - halves, centres + halves, cells[5:].argmax(0), scores[rows, columns]]
    )
    waiting, kept = boxes.T[np.argsort(-boxes[5], kind="stable")], []
    while len(waiting):
        best, rest = waiting[0], waiting[1:]
        kept.append(best)
        waiting = rest[(rest[:, 4] != best[4]) | (overlaps(best, rest) <= 0.45)]
    return np.array(kept).reshape(-1, 6)


def overlaps(box: Array, others: Array) -> Array:
    sides = np.minimum(box[2:4], others[:, 2:4]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(1)
    areas = np.prod(box[2:4] - box[:2]) + (others[:, 2:4] - others[:, :2]).prod(1)
    return np.asarray(shared / (areas - shared))


def average_precision(found: list[Array], truths: list[Array], category: float) -> float:
    """At an overlap of 0.5, averaged over COCO's 101 recalls."""
    outcomes, total = [], 0
    for boxes, truth in zip(found, truths, strict=True):
        open_boxes = truth[truth[:, 4] == category]
        total += len(open_boxes)
        for box in boxes[boxes[:, 4] == category]:
            overlap = overlaps(box, open_boxes)
            is_hit = overlap.max(initial=0) >= 0.5
            outcomes.append((-box[5], is_hit))
            if is_hit:
                open_boxes = np.delete(open_boxes, overlap.argmax(), axis=0)
    hits = np.cumsum([is_hit for _, is_hit in sorted(outcomes, key=lambda each: each[0])])
    precisions = hits / np.arange(1, len(hits) + 1)
    recalls = np.linspace(0, 1, 101)
    return float(np.mean([precisions[hits / total >= each].max(initial=0) for each in recalls]))


def imagenet_part(name: str) -> Part:
    with (IMAGENET / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith(name)]
    return [(IMAGENET / row["file"], int(row["label"])) for row in rows]


def cifar_part(name: str) -> Part:
    with np.load(CIFAR) as arrays:
        return list(zip(arrays[f"x_{name}"], arrays[f"y_{name}"], strict=True))


def coco_part(name: str) -> Part:
    content = json.loads((COCO / "annotations.json").read_text())
    classes = sorted(category["id"] for category in content["categories"])
    part = []
    for image in (each for each in content["images"] if each["file_name"].startswith(name)):
        boxes = [
            [*each["bbox"], classes.index(each["category_id"])]
            for each in content["annotations"]
            if each["image_id"] == image["id"] and not each["iscrowd"]
        ]
        corners = np.array(boxes, float).reshape(-1, 5)
        corners[:, 2:4] += corners[:, :2]
        corners[:, :4] /= [image["width"], image["height"]] * 2
        part.append((COCO / image["file_name"], corners))
    return part


def centre_crop(path: Path, size: int = 224, channels_first: bool = True) -> Array:
    with Image.open(path) as picture:
        left, top = ((length - 224) // 2 for length in picture.size)
        centre = picture.convert("RGB").crop((left, top, left + 224, top + 224))
    pixels = np.asarray(centre.resize((size, size), Image.Resampling.BILINEAR), np.float32)
    return (pixels.transpose(2, 0, 1) if channels_first else pixels) / 127.5 - 1


def standardized(pixels: Array) -> Array:
    return ((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)


def blue_first(path: Path) -> Array:
    with Image.open(path) as picture:
        resized = picture.convert("RGB").resize((352, 352), Image.Resampling.BILINEAR)
    return np.asarray(resized, np.float32).transpose(2, 0, 1)[::-1] / 255


TASKS = {
    "resnet8": Task(MODELS / "mlperf_tiny/resnet8_f32.tflite", cifar_part, np.asarray, True),
    "resnet20": Task(MODELS / "onnx/resnet20_cifar10_f32.onnx", cifar_part, standardized),
    "mobilenet_v1_025": Task(
        MODELS / "mobile/mobilenet_v1_025_224_f32.tflite",
        imagenet_part,
        partial(centre_crop, channels_first=False),
        gives_probabilities=True,
        first_class=1,
    ),
    "mcunet_in3": Task(
        MODELS / "onnx/mcunet_in3_f32.onnx", imagenet_part, partial(centre_crop, size=176)
    ),
    "efficientnet_lite0": Task(
        MODELS / "onnx/efficientnet_lite0_f32.onnx", imagenet_part, centre_crop
    ),
    "fastestdet": Detector(
        MODELS / "onnx/fastestdet_f32.onnx", coco_part, blue_first, True, metric="mAP50"
    ),
}
