"""Every ONNX model of the zoo, against ONNX Runtime."""

import wave
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx_models import assert_each_operator_within_one_step, session
from requirements import zoo_path

from picoinfer.converters import convert
from picoinfer.converters.importers import import_model
from picoinfer.converters.passes import optimize
from picoinfer.graph.ops.convolution import Filter
from picoinfer.runtime import ConversionError, Model

PLAIN_CNNS = ["efficientnet_lite0_f32", "mcunet_in3_f32", "mcunet_in3_f32_dynbatch"]
PLAIN_CNNS += ["resnet20_cifar10_f32", "ultraface_rfb320_f32"]
QUANTIZED = ["efficientnet_lite0_qdq_u8s8", "mcunet_in3_qdq_int8"]
STEPS = 100


def path_of(name):
    return zoo_path(f"models/onnx/{name}.onnx")


def assert_within_range(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3 * np.ptp(expected), strict=True)


def speech():
    with wave.open(str(zoo_path("data/clips/yes_1000ms.wav"))) as clip:
        samples = np.frombuffer(clip.readframes(clip.getnframes()), "<i2")
    return np.tile(samples / np.float32(32768), 4)


def spectra():
    frames = speech()[: STEPS * 512].reshape(STEPS, 512)
    return np.fft.rfft(frames * np.hanning(512)).astype(np.complex64)


def assert_streams_alike(name, frames, *settings, **options):
    """Each runtime feeds its own state back, so errors can build up."""
    model, peer = Model(convert(path_of(name), **options).data), session(path_of(name))
    names = [info.name for info in model.inputs]

    def history(step):
        results = [None, *(np.zeros(info.shape, info.dtype) for info in model.outputs[1:])]
        steps = [results := step(frame, *results[1:], *settings) for frame in frames]
        return [np.stack(output) for output in zip(*steps, strict=True)]

    expected = history(lambda *arrays: peer.run(None, dict(zip(names, arrays, strict=True))))
    for actual, wanted in zip(history(model.run), expected, strict=True):
        assert_within_range(actual, wanted)
    model.reset()
    assert_within_range(history(model.run)[0], expected[0])
    return expected[0]


@pytest.mark.parametrize("name", [*PLAIN_CNNS, "fastestdet_f32"])
def test_float_models_match(name):
    model, peer = Model(convert(path_of(name)).data), session(path_of(name))
    assert [info.name for info in model.outputs] == [each.name for each in peer.get_outputs()]
    image = np.random.default_rng(0).uniform(-1, 1, model.inputs[0].shape).astype(np.float32)
    expected = peer.run(None, {model.inputs[0].name: image})
    for actual, wanted in zip(model.run(image), expected, strict=True):
        assert_within_range(actual, wanted)


def test_dtln_matches_over_a_hundred_steps():
    assert_streams_alike("dtln_stage1_f32", np.abs(spectra()).reshape(STEPS, 1, 1, 257))


def test_gtcrn_matches_over_a_hundred_steps():
    assert_streams_alike(
        "gtcrn_stream_f32", spectra().view(np.float32).reshape(STEPS, 1, 257, 1, 2)
    )


def test_silero_matches_over_a_hundred_steps():
    frames = [speech()[None, step * 512 : step * 512 + 576] for step in range(STEPS)]
    shape = {"input": (1, 576)}
    chances = assert_streams_alike("silero_vad_16k_f32", frames, np.array(16000), shape=shape)
    assert chances.min() < 0.5 < chances.max()


@pytest.mark.parametrize("name", ["dtln_stage1_f32", "gtcrn_stream_f32", "ultraface_rfb320_f32"])
def test_budgets_and_threads_change_no_bit(name):
    plain, small = Model(convert(path_of(name)).data), convert(path_of(name), ram="min").data
    rng = np.random.default_rng(0)
    inputs = [rng.random(info.shape, np.float32) for info in plain.inputs]
    for actual, expected in zip(Model(small, 3).run(*inputs), plain.run(*inputs), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_silero_asks_only_for_its_length():
    with pytest.raises(ConversionError, match=r"each run: --shape input=1,SEQUENCE$"):
        convert(path_of("silero_vad_16k_f32"))


def test_a_symbolic_batch_is_bound_to_one_and_the_notes_say_so():
    result = convert(path_of("mcunet_in3_f32_dynbatch"))
    assert result.notes == ("The batch axis of 'input' is dynamic and was bound to 1.",)
    assert Model(result.data).outputs[0].shape == (1, 1000)


@pytest.mark.parametrize("name", PLAIN_CNNS + QUANTIZED)
def test_no_transpose_is_left_in_a_plain_cnn(name):
    graph = optimize(import_model(path_of(name)), io_layout="nhwc")
    assert Counter(type(node.op).__name__ for node in graph.nodes)["Transpose"] == 0


@pytest.mark.parametrize("name", QUANTIZED)
def test_qdq_convolutions_run_on_integers(name):
    graph = optimize(import_model(path_of(name)))
    assert {node.output.dtype.name for node in graph.nodes if isinstance(node.op, Filter)} == {
        "int8"
    }


@pytest.mark.parametrize("name", QUANTIZED)
def test_each_qdq_operator_is_within_one_step(name):
    model = onnx.load(path_of(name))
    shape = Model(convert(path_of(name)).data).inputs[0].shape
    image = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    assert assert_each_operator_within_one_step(model, {"input": image}) > 60
