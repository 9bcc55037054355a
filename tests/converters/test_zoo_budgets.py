"""Real models: TFLite Micro's bits with every kernel set, and within their RAM budgets."""

import numpy as np
import pytest
from graphs import assert_same
from peers import TFLiteMicro, random_input
from PIL import Image
from requirements import zoo_path

from picoinfer.converters import convert
from picoinfer.runtime import Model

MODELS = {
    "ad01": "mlperf_tiny/ad01_int8",
    "kws": "mlperf_tiny/kws_int8",
    "resnet8": "mlperf_tiny/resnet8_int8",
    "sww": "mlperf_tiny/sww_int8",
    "vww": "mlperf_tiny/vww_int8",
    "in3": "mcunet/mcunet_in3_int8",
    "in4": "mcunet/mcunet_in4_int8",
    "person_det": "mcunet/mcunet_person_det_int8",
    "mcunet_vww": "mcunet/mcunet_vww_int8",
    "mobilenet": "mobile/mobilenet_v2_224_int8",
    "person_detect": "tflm/person_detect_int8",
    "micro_speech": "tflm/micro_speech_int8",
    "hello_world": "tflm/hello_world_int8",
}
FEATURES = {
    "kws": ("kws_mfcc", "x_test"),
    "sww": ("sww_features", "x_calib"),
    "micro_speech": ("micro_speech_features", "x_test"),
    # The zoo has no machine sounds; spectra of speech are the nearest thing.
    "ad01": ("micro_speech_features", "x_test"),
}


def source(name):
    return zoo_path(f"models/{MODELS[name]}.tflite")


def real_input(name, info):
    if name == "hello_world":
        values = np.array(np.pi / 3)
    elif name in FEATURES:
        file, key = FEATURES[name]
        values = np.load(zoo_path(f"data/{file}.npz"))[key][1]
    else:
        photo = Image.fromarray(np.load(zoo_path("data/vww96.npz"))["x_test"][1])
        pixels = np.asarray(
            photo.convert("L" if info.shape[3] == 1 else "RGB").resize(info.shape[2:0:-1])
        )
        centred = pixels.astype(np.int16) - 128
        values = {"u": pixels, "i": centred, "f": centred / 128}[info.dtype.kind]
    if values.dtype.kind == "f" and info.scale:
        values = np.clip(np.round(values / info.scale) + info.zero_point, -128, 127)
    return np.resize(values, info.shape).astype(info.dtype)


def assert_micro_s_bits(name, *models):
    info, oracle = models[0].inputs[0], TFLiteMicro(source(name))
    for frame in (real_input(name, info), random_input(info, np.random.default_rng(0))):
        expected = oracle.run(frame)
        for model in models:
            outputs = model.run(frame)
            assert_same(outputs, expected)
            assert all(map(np.array_equal, outputs, expected))


@pytest.mark.parametrize("name", MODELS)
def test_every_kernel_set_and_thread_count_gives_tflite_micro_s_bits(name):
    data = convert(source(name)).data
    models = [
        Model(data, threads, kernels=kernels)
        for kernels in ("portable", "best")
        for threads in (1, 2)
    ]
    assert_micro_s_bits(name, *models)


@pytest.mark.parametrize(
    ("name", "kibibytes", "stream_input"),
    [
        ("kws", 10, False),
        ("resnet8", 22, False),
        ("vww", 46, False),
        ("vww", 20, True),
        ("in3", 160, False),
        ("in3", 104, True),
        ("in4", 176, False),
        ("in4", 116, True),
        ("mobilenet", 300, False),
        ("mobilenet", 168, True),
    ],
)
def test_a_cortex_m4_budget_is_met_with_no_extra_macs(name, kibibytes, stream_input):
    model = Model(
        convert(
            source(name), target="cortex-m4", ram=f"{kibibytes}K", stream_input=stream_input
        ).data
    )
    description = model.describe()
    assert description.ram_bytes <= kibibytes * 1024
    assert description.macs_executed == description.macs
    assert_micro_s_bits(name, model)


def test_mobilenet_fits_128_kib_with_few_extra_macs():
    model = Model(
        convert(source("mobilenet"), target="cortex-m4", ram="128K", stream_input=True).data
    )
    description = model.describe()
    assert description.ram_bytes <= 128 * 1024
    assert description.macs_executed <= 1.06 * description.macs
    assert_micro_s_bits("mobilenet", model)


def test_converting_twice_gives_the_same_bytes():
    first, second = (convert(source("mobilenet"), ram="384K").data for _ in range(2))
    assert first == second
