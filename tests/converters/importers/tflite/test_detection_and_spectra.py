import numpy as np
import pytest
from flatbuffers import flexbuffers
from peers import LiteRT, random_input
from tflite_cases import (
    assert_close,
    assert_matches,
    constant,
    converted,
    imported,
    ints,
    model_of,
    single,
    tensor,
)

from picoinfer.converters.tflite_file import Operator
from picoinfer.graph import Quantization, Reference

BOXES, CLASSES = 60, 4


def post_process(*, quantized=False, **settings):
    settings = {
        "max_detections": 12,
        "max_classes_per_detection": 1,
        "num_classes": CLASSES,
        "nms_score_threshold": 0.2,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 8.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
        **settings,
    }
    grid = {"dtype": "uint8", "scale": 1 / 128, "zero_point": 128} if quantized else {}
    anchors = constant(np.random.default_rng(0).uniform(0.2, 0.6, (BOXES, 4)))
    if quantized:
        anchors = constant(anchors.data * 255, "uint8", Quantization.of(1 / 255))
    inputs = [tensor(1, BOXES, 4, **grid), tensor(1, BOXES, CLASSES + 1, **grid), anchors]
    outputs = [tensor() for _ in range(4)]
    options = bytes(flexbuffers.Dumps(settings))
    return single("TFLite_Detection_PostProcess", inputs, outputs, custom=options)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"quantized": True},
        {"nms_score_threshold": 0.95},
        {"nms_score_threshold": 2.0},
        {"max_classes_per_detection": 2},
        {"use_regular_nms": True, "detections_per_class": 2},
        {"use_regular_nms": True, "quantized": True, "max_detections": 30},
        {"use_regular_nms": True, "max_classes_per_detection": 2},
    ],
    ids=str,
)
def test_post_processing_finds_litert_s_detections(settings):
    model = post_process(**settings)
    graph, generator = imported(model), np.random.default_rng(1)
    inputs = [random_input(each, generator) for each in graph.inputs]
    *expected, count = LiteRT(model).run(*inputs)
    is_regular = settings.get("use_regular_nms")
    used = int(count[0]) * (1 if is_regular else settings.get("max_classes_per_detection", 1))
    for runtime in (Reference(graph), converted(model)):
        *actual, found = runtime.run(*inputs)
        assert_close(found, count)
        for ours, theirs in zip(actual, expected, strict=True):
            # LiteRT leaves the unused slots as they were.
            theirs[:, used:] = 0
            assert_close(ours, theirs)


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("threshold", [-1, 0.8])
def test_non_max_suppression_matches_litert(version, threshold):
    limits = [constant(9, "int32"), constant(0.2), constant(threshold)]
    inputs = [tensor(40, 4), tensor(40), *limits, *([constant(0)] if version == 5 else [])]
    outputs = [tensor(dtype="int32"), *([tensor()] if version == 5 else []), tensor(dtype="int32")]
    assert_matches(single(f"NON_MAX_SUPPRESSION_V{version}", inputs, outputs), runs=3)


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [((3, 1, 64), (1, 64)), ((2, 1, 2), (1, 2)), ((1, 4), (1, 4)), ((2, 3, 20), (4, 16))],
)
def test_a_spectrum_matches_numpy(shape, lengths):
    spectrum, flat = tensor(dtype="complex64"), tensor(dtype="complex64")
    outputs = {"REAL": tensor(), "IMAG": tensor(), "COMPLEX_ABS": tensor()}
    model = model_of(
        Operator("RFFT2D", [tensor(*shape), ints(*lengths)], [spectrum]),
        Operator("RESHAPE", [spectrum, ints(-1)], [flat]),
        *(Operator(kind, [flat], [output]) for kind, output in outputs.items()),
        outputs=list(outputs.values()),
    )
    signal = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    exact = np.fft.rfft2(signal, lengths).ravel()
    for runtime in (Reference(imported(model)), converted(model)):
        for actual, part in zip(
            runtime.run(signal), (exact.real, exact.imag, abs(exact)), strict=True
        ):
            assert_close(actual, part)
