"""Every .tflite in the zoo converts, and the C runtime agrees with a peer on it."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from peers import LiteRT, TFLiteMicro, random_input
from PIL import Image
from requirements import zoo_path
from tflite_cases import converted

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Subgraph, read_tflite, write_tflite
from picoinfer.graph import Tensor
from picoinfer.runtime import Model

EXACT = [
    "mcunet/mcunet_in3_int8",
    "mcunet/mcunet_in4_int8",
    "mcunet/mcunet_person_det_int8",
    "mcunet/mcunet_vww_int8",
    "mlperf_tiny/ad01_int8",
    "mlperf_tiny/kws_int8",
    "mlperf_tiny/resnet8_int8",
    "mlperf_tiny/sww_int8",
    "mlperf_tiny/vww_int8",
    "mobile/mobilenet_v2_224_int8",
    "tflm/hello_world_int8",
    "tflm/micro_speech_int8",
    "tflm/person_detect_int8",
]
FLOAT = [
    "mlperf_tiny/ad01_f32",
    "mlperf_tiny/resnet8_f32",
    "mlperf_tiny/vww_f32",
    "mobile/blazeface_short_f16",
    "mobile/face_landmark_f16",
    "mobile/mobilenet_v1_025_224_f32",
    "mobile/selfie_segmentation_f16",
    "tflm/hello_world_f32",
]
# TFLite Micro runs none of these.
STEPWISE = [
    "mobile/deeplabv3_mnv2_dm05_uint8",
    "mobile/mobilenet_v1_025_224_uint8",
    "mobile/mobilenet_v2_224_uint8",
    "mobile/movenet_lightning_int8",
    "mobile/ssd_mobilenet_v1_uint8",
    "mobile/yamnet_int8",
]
STATEFUL = ["tflm/dtln_int8", "tflm/mnist_lstm_f32", "tflm/mnist_lstm_int8"]
HYBRID = "mlperf_tiny/kws_hybrid"


def path_of(name):
    return zoo_path(f"models/{name}.tflite")


def model_of(name):
    return Model(convert(path_of(name)).data)


def fast_litert(name):
    return LiteRT(path_of(name), kernels="BUILTIN")


def sample_for(info):
    """A photograph for an image input, a sound for a long signal, and otherwise noise."""
    if info.shape == (15600,):
        return np.load(zoo_path("data/esc10.npz"))["x_test"][0] / np.float32(32768)
    if len(info.shape) != 4 or info.shape[3] != 3:
        return random_input(info, np.random.default_rng(0))
    photograph = sorted(zoo_path("data/coco_sample/test").iterdir())[0]
    pixels = resized(photograph, info.shape)
    if info.dtype == np.float32:
        return pixels / np.float32(255)
    return pixels if info.dtype == np.uint8 else (pixels ^ 128).view(np.int8)


def resized(path, shape):
    picture = Image.open(path).convert("RGB").resize(shape[2:0:-1], Image.Resampling.BILINEAR)
    return np.asarray(picture)[None]


def assert_within_a_thousandth(actual, wanted):
    assert actual.shape == wanted.shape
    span = np.ptp(wanted) or np.abs(wanted).max()
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-3 * span)


def test_these_tests_cover_every_tflite_model():
    present = {f"{path.parent.name}/{path.stem}" for path in zoo_path("models").glob("*/*.tflite")}
    assert present == {*EXACT, *FLOAT, *STEPWISE, *STATEFUL, HYBRID}


@pytest.mark.parametrize("name", EXACT)
def test_int8_model_gives_tflite_micros_bits(name):
    model = model_of(name)
    data = sample_for(model.inputs[0])
    for actual, wanted in zip(model.run(data), TFLiteMicro(path_of(name)).run(data), strict=True):
        np.testing.assert_array_equal(actual, wanted, strict=True)


@pytest.mark.parametrize("name", FLOAT)
def test_float_model_matches_litert(name):
    model = model_of(name)
    data = sample_for(model.inputs[0])
    for actual, wanted in zip(model.run(data), fast_litert(name).run(data), strict=True):
        assert_within_a_thousandth(actual, wanted)


@pytest.mark.parametrize("name", STATEFUL)
def test_stateful_model_matches_over_100_steps_and_after_reset(name):
    model, is_exact = model_of(name), name.endswith("int8")
    peer = TFLiteMicro(path_of(name)) if is_exact else LiteRT(path_of(name))
    compare = np.testing.assert_array_equal if is_exact else assert_within_a_thousandth
    generator = np.random.default_rng(0)
    for steps in (100, 10):
        for _ in range(steps):
            data = random_input(model.inputs[0], generator)
            compare(model.run(data)[0], peer.run(data)[0])
        model.reset()
        peer.reset()


def cut_apart(subgraph):
    """A subgraph for each operator. Those that pass on complex numbers stay together."""
    group = []
    for operator in subgraph.operators:
        group.append(operator)
        if operator.outputs[0].dtype.kind != "c":
            read = dict.fromkeys(group[0].inputs)
            inputs = [tensor for tensor in read if tensor and not tensor.is_constant]
            yield Subgraph(group, inputs, operator.outputs)
            group = []


@pytest.mark.parametrize("name", STEPWISE)
def test_each_operator_fed_the_references_inputs_is_within_a_step(name):
    whole = read_tflite(path_of(name)).subgraphs[0]
    peer = LiteRT(path_of(name), keep_tensors=True)
    data = sample_for(whole.inputs[0])
    shapes = [result.shape for result in peer.run(data)]
    assert [result.shape for result in model_of(name).run(data)] == shapes

    def expected(tensor):
        return peer.tensor(whole.tensors.index(tensor))

    for part in cut_apart(whole):
        results = converted(write_tflite(part)).run(*map(expected, part.inputs))
        for tensor, actual in zip(part.outputs, results, strict=True):
            if tensor.dtype.kind == "f":
                assert_within_a_thousandth(actual, expected(tensor))
            else:
                steps = np.abs(actual.astype(np.int64) - expected(tensor)).max()
                assert steps <= (1 if tensor.quantization else 0), tensor.name


def test_hybrid_model_matches_litert_on_its_dequantized_weights():
    def widened(tensor):
        is_narrow = tensor and tensor.is_constant and tensor.quantization
        return (
            Tensor.constant(tensor.name, tensor.grid.dequantize(tensor.data))
            if is_narrow
            else tensor
        )

    whole = read_tflite(path_of(HYBRID)).subgraphs[0]
    operators = [replace(each, inputs=list(map(widened, each.inputs))) for each in whole.operators]
    peer = LiteRT(write_tflite(replace(whole, operators=operators)))
    data = sample_for(whole.inputs[0])
    assert_within_a_thousandth(model_of(HYBRID).run(data)[0], peer.run(data)[0])


def assert_as_accurate(name, score):
    ours, theirs = score(model_of(name)), score(fast_litert(name))
    print(f"{name}: {ours:.1f} against LiteRT's {theirs:.1f}")
    assert ours >= theirs - 1 and theirs > 25


def top1(samples, labels, classes=slice(None)):
    def score(runtime):
        guesses = [runtime.run(sample)[0][0, classes].argmax() for sample in samples]
        return 100 * np.mean(np.equal(guesses, labels))

    return score


def test_hybrid_keyword_spotter_is_as_accurate_as_in_litert():
    data = np.load(zoo_path("data/kws_mfcc.npz"))
    features = ((data["x_test"] - data["zero_point"]) * data["scale"]).astype(np.float32)
    assert_as_accurate(HYBRID, top1(features[:, None], data["y_test"]))


def test_yamnet_is_as_accurate_as_in_litert():
    data = np.load(zoo_path("data/esc10.npz"))
    classes = [69, 283, 288, 20, 401, 44, 333, 341, 94, 292]
    sounds = data["x_test"] / np.float32(32768)
    assert_as_accurate("mobile/yamnet_int8", top1(sounds, data["y_test"], classes))


@pytest.mark.parametrize(
    "name", ["mobile/mobilenet_v1_025_224_uint8", "mobile/mobilenet_v2_224_uint8"]
)
def test_legacy_classifier_is_as_accurate_as_in_litert(name):
    folder = zoo_path("data/research_only/imagenet_sample")
    with (folder / "labels.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["file"].startswith("test")]
    crops = []
    for row in rows:
        picture = Image.open(folder / row["file"]).convert("RGB")
        left, top = ((length - 224) // 2 for length in picture.size)
        crops.append(np.asarray(picture.crop((left, top, left + 224, top + 224)))[None])
    assert_as_accurate(name, top1(crops, [int(row["label"]) + 1 for row in rows]))


def overlap(a, b):
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def average_precision(detections, truths):
    """For one class, at an overlap of a half. Both hold (image, box), the best detection first."""
    unmatched, hits = list(truths), []
    for image, box in detections:
        overlaps = [overlap(box, true) if own == image else 0 for own, true in unmatched]
        hits.append(max(overlaps, default=0) >= 0.5)
        if hits[-1]:
            del unmatched[np.argmax(overlaps)]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return np.dot(np.maximum.accumulate(precision[::-1])[::-1], hits) / len(truths)


def test_legacy_detector_is_as_accurate_as_in_litert():
    folder = zoo_path("data/coco_sample")
    coco = json.loads((folder / "annotations.json").read_text())
    images = {each["id"]: each for each in coco["images"] if each["file_name"].startswith("test")}
    truths = {}
    for note in coco["annotations"]:
        if (image := images.get(note["image_id"])) and not note["iscrowd"]:
            x, y, width, height = note["bbox"]
            box = np.divide([y, x, y + height, x + width], [image["height"], image["width"]] * 2)
            truths.setdefault(note["category_id"], []).append((image["id"], box))

    def mean_average_precision(runtime):
        found = []
        for key, image in images.items():
            *slots, count = runtime.run(resized(folder / image["file_name"], (1, 300, 300, 3)))
            used = zip(*(each[0, : int(count[0])] for each in slots), strict=True)
            found += [(score, label + 1, key, box) for box, label, score in used]
        found.sort(key=lambda detection: -detection[0])
        precisions = [
            average_precision([each[2:] for each in found if each[1] == category], boxes)
            for category, boxes in truths.items()
        ]
        return 100 * np.mean(precisions)

    assert_as_accurate("mobile/ssd_mobilenet_v1_uint8", mean_average_precision)
