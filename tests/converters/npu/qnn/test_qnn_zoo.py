"""Whole models from the C core on Qualcomm's emulator. `pytest -s` prints the figures."""

import csv

import numpy as np
import pytest
from hexagon import require_emulator
from PIL import Image
from requirements import zoo_path

from picoinfer.converters import convert
from picoinfer.runtime import Model
from picoinfer.runtime.placement import npu_mac_share


def stored(name, count):
    with np.load(zoo_path(f"data/{name}.npz")) as data:
        samples, labels = data["x_test"][:count], data["y_test"][:count]
    is_pixels = samples.dtype == np.uint8
    return (samples ^ 128).view(np.int8) if is_pixels else samples, labels


def photographs(name, count):
    folder = zoo_path(f"data/{name}")
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("test")]
    rows = rows[:: len(rows) // count][:count]
    samples = []
    for row in rows:
        with Image.open(folder / row["file"]) as picture:
            left, top = ((length - 224) // 2 for length in picture.size)
            samples.append(picture.convert("RGB").crop((left, top, left + 224, top + 224)))
    return np.stack(samples), np.array([int(row["label"]) + 1 for row in rows])


CASES = {
    "mlperf_tiny/kws_int8": (stored, "kws_mfcc", 90),
    "mlperf_tiny/resnet8_int8": (stored, "research_only/cifar10", 90),
    "mlperf_tiny/vww_int8": (stored, "vww96", 90),
    "mobile/mobilenet_v2_224_int8": (photographs, "research_only/imagenet_sample", 20),
    "mobile/mobilenet_v2_224_uint8": (photographs, "research_only/imagenet_sample", 20),
}


def classes(model, samples):
    shape = model.inputs[0].shape
    return np.array([model.run(sample.reshape(shape))[0].argmax() for sample in samples])


@pytest.mark.parametrize("name", CASES)
def test_the_npu_does_the_work_and_is_as_accurate_as_the_cpu(name):
    require_emulator()
    read, data, count = CASES[name]
    samples, labels = read(data, count)
    source = zoo_path(f"models/{name}.tflite")
    model = Model(convert(source, npu="qnn:SM8650", npu_policy="max").data, npu="require")
    on_npu, on_cpu = classes(model, samples), classes(Model(convert(source).data), samples)
    share = npu_mac_share(model.placement())
    right = [int(np.sum(found == labels)) for found in (on_npu, on_cpu)]
    print(f"\n{name}: {share:.1%} of MACs; of {count}, NPU and CPU get {right} right", end=" ")
    print(f"and agree on {np.sum(on_npu == on_cpu)}")
    assert len(labels) == count
    assert share >= 0.95
    assert right[1] > 0.6 * count
    assert abs(right[0] - right[1]) <= 2
