import re
import tracemalloc

import numpy as np
import pytest
from firmware import assert_firmware_matches_reference
from graphs import assert_matches_reference
from onnx_models import floats, model_of, node, optimized, session
from quantizing import classifier, draw, outputs_of, pictures, quantized, save_model, snr
from requirements import zoo_path
from scipy.special import log_softmax
from sketches import Sketch

from picoinfer.converters import convert
from picoinfer.converters.passes import optimize
from picoinfer.converters.passes.dequantize import dequantize
from picoinfer.graph.ops.clamp import RELU
from picoinfer.quant.assembly import assemble
from picoinfer.quant.calibration import calibrate
from picoinfer.quant.fitting import fit_layers
from picoinfer.quant.precision import Widths
from picoinfer.quant.quantizer import Mode
from picoinfer.quant.samples import Samples, silent
from picoinfer.runtime import ConversionError, Model

CALIBRATION, TEST = pictures(64), pictures(64, seed=1)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return save_model(classifier(), tmp_path_factory.mktemp("model") / "classifier.onnx")


def results(model, images):
    (source,), (result,) = model.inputs, model.outputs
    if source.scale:
        limits = np.iinfo(source.dtype)
        steps = np.rint(images / source.scale) + source.zero_point
        images = steps.clip(limits.min, limits.max).astype(source.dtype)
    outputs = np.array([model.run(image)[0] for image in images], np.float64)
    return (outputs - result.zero_point) * (result.scale or 1)


def peer_results(path, images):
    peer = session(path)
    name = peer.get_inputs()[0].name
    return np.array([peer.run(None, {name: image[None]})[0] for image in images])


def float_operators(model):
    kinds = [operator.kind for operator in model.describe().operators]
    return [kind for kind in kinds if re.search("f32|^(de)?quantize", kind)]


def snr_of(conversion, path):
    return snr(peer_results(path, TEST), results(Model(conversion.data), TEST))


def test_narrower_weights_take_fewer_bytes_and_add_noise(path):
    files = [
        convert(path, quantize=mode, calibration=CALIBRATION) for mode in ("int8", "int4", "int2")
    ]
    sizes = [Model(file.data).describe().weight_bytes for file in files]
    ratios = [snr_of(file, path) for file in files]
    assert sizes[1] < 0.66 * sizes[0] and sizes[2] < 0.46 * sizes[0]
    assert ratios[0] > 30 and ratios[0] > ratios[1] > 16 and ratios[1] > ratios[2] > 5


@pytest.mark.parametrize("io", ["int8", "uint8"])
def test_io_gives_a_model_without_floats(path, io):
    conversion = convert(path, quantize="int8", calibration=CALIBRATION, io=io)
    model = Model(conversion.data)
    assert [(each.name, each.dtype) for each in (*model.inputs, *model.outputs)] == [
        ("x", io),
        ("y", io),
    ]
    assert not float_operators(model)
    assert snr_of(conversion, path) > 30


@pytest.mark.parametrize("name", ["mlperf_tiny/resnet8_int8", "mcunet/mcunet_vww_int8"])
def test_io_changes_no_value_of_a_quantized_model(name):
    source = zoo_path(f"models/{name}.tflite")
    plain, unsigned = Model(convert(source).data), Model(convert(source, io="uint8").data)
    (spec,) = unsigned.inputs
    stored = np.random.default_rng(0).integers(256, size=spec.shape)
    images = ((stored - spec.zero_point) * spec.scale).astype(np.float32)
    assert spec.dtype == unsigned.outputs[0].dtype == np.uint8
    np.testing.assert_allclose(results(unsigned, images), results(plain, images), rtol=1e-6)


@pytest.mark.parametrize("target", ["cpu", "cortex-m4"])
def test_mixed_fills_a_flash_budget_and_names_the_smallest(path, target):
    def fitted(flash):
        return convert(path, target=target, quantize="mixed", calibration=CALIBRATION, flash=flash)

    with pytest.raises(ConversionError, match="smallest budget that works") as refusal:
        fitted("1K")
    least = int(re.search(r"--flash (\d+) is", str(refusal.value))[1])
    with pytest.raises(ConversionError, match=f"--flash {least} is"):
        fitted(least - 1)
    budgets = [least, least + 3500, least + 7000, 1 << 20]
    files = [fitted(budget) for budget in budgets]
    assert all(len(file.data) <= budget for file, budget in zip(files, budgets, strict=True))
    assert np.all(np.diff([snr_of(file, path) for file in files]) > 1)


@pytest.mark.parametrize(("least", "is_wide"), [(12, False), (24, False), (36, True)])
def test_min_snr_holds_on_other_data_and_is_not_overpaid(path, least, is_wide):
    conversion = convert(path, quantize="mixed", calibration=CALIBRATION, min_snr=least)
    assert least - 1 < snr_of(conversion, path) < least + 6
    kinds = {operator.kind for operator in Model(conversion.data).describe().operators}
    assert ("conv_i16" in kinds) == is_wide
    assert "conv_f32" not in kinds


def test_an_snr_out_of_reach_is_refused_with_the_best(path):
    with pytest.raises(ConversionError, match=r"reaches 3[6-9](\.\d)? dB at best"):
        convert(path, calibration=CALIBRATION, min_snr=90)
    with pytest.raises(ConversionError, match=r"reaches \d+(\.\d)? dB at best within --flash"):
        convert(path, calibration=CALIBRATION, min_snr=35, flash="12K")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"quantize": "int8"}, "needs --calibration"),
        ({"quantize": "int3"}, "must be one of int16, int8"),
        ({"quantize": "int8", "min_snr": 20}, "needs --quantize mixed"),
        ({"min_snr": float("nan")}, "Give decibels"),
        ({"io": "int8"}, "no 8-bit grid"),
        ({"io": "float"}, "must be one of int8, uint8"),
        ({"flash": "4K"}, r"takes [\d,]+ bytes, but --flash is 4,096"),
        ({"std": 0}, "--std must be above 0"),
        ({"mean": "red"}, "Give a number"),
        ({"resize": "zoom"}, "must be one of stretch"),
        ({"calibration": 7}, "Give a path"),
    ],
)
def test_options_that_cannot_work_are_refused(path, keywords, message):
    with pytest.raises(ConversionError, match=message):
        convert(path, **keywords)


@pytest.fixture(scope="module")
def every_width():
    """2-, 4- and 8-bit weights, and 8- and 16-bit activations, in one graph."""
    samples = Samples.of([[image[None]] for image in CALIBRATION])
    calibration = calibrate(optimized(classifier()), samples, False, silent)
    nodes = {each.name: each for each in calibration.graph.nodes}
    wide = frozenset(nodes[name] for name in ("filter", "project", "sum"))
    draft = assemble(calibration, Widths({nodes["head"]: 4, nodes["dense"]: 2}, wide))
    return fit_layers(calibration.graph, draft, samples, silent)


@pytest.mark.parametrize("ram", [None, 0])
def test_every_width_gives_the_reference_bits_on_the_host(every_width, ram):
    assert_matches_reference(every_width, np.random.default_rng(0), ram=ram)


@pytest.mark.parametrize("ram", [None, 0])
@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m4", "cortex-m55", "rv32"])
def test_every_width_gives_the_reference_bits_on_the_boards(every_width, target, ram):
    assert_firmware_matches_reference([every_width], np.random.default_rng(0), target, ram=ram)


def test_a_transposed_convolution_gets_a_scale_for_each_output_channel(tmp_path):
    loudness = np.array([1, 0.01, 3, 0.1, 1], np.float32)
    weights = floats(np.random.default_rng(0), 3, 5, 4, 4) * loudness[:, None, None]
    nodes = [
        node("ConvTranspose", "x w", "t", strides=[2, 2], pads=[1] * 4),
        node("Conv", "t level", "y", group=5),
    ]
    constants = {"w": weights, "level": (1 / loudness).reshape(5, 1, 1, 1)}
    source = save_model(model_of(nodes, {"x": (1, 3, 12, 12)}, "y", constants), tmp_path / "t.onnx")
    assert snr_of(convert(source, quantize="int8", calibration=CALIBRATION), source) > 25


def test_memory_does_not_grow_with_the_samples(tmp_path):
    weights = {"w": floats(np.random.default_rng(0), 8, 3, 3, 3)}
    model = model_of([node("Conv", "x w")], {"x": (1, 3, 64, 64)}, "y", weights)
    source = save_model(model, tmp_path / "conv.onnx")
    peaks = []
    for count in (8, 32, 160):
        data = tmp_path / f"{count}.npz"
        np.savez(data, floats(np.random.default_rng(1), count, 3, 64, 64))
        tracemalloc.start()
        convert(source, calibration=data)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + (1 << 20) < data.stat().st_size


def test_progress_counts_each_step_to_its_end(path):
    ends = {}
    convert(
        path, calibration=CALIBRATION, progress=lambda step, *counts: ends.update({step: counts})
    )
    assert len(ends) >= 3
    assert all(done == total > 0 for done, total in ends.values())


def test_a_quantized_model_is_left_alone_by_int8_and_narrowed_by_int4():
    source = zoo_path("models/mlperf_tiny/kws_int8.tflite")
    data = zoo_path("data/kws_mfcc.npz")
    plain = convert(source)
    kept = convert(source, quantize="int8", calibration=data)
    assert kept.data == plain.data and "quantized already" in kept.notes[-1]
    before, after = (
        Model(plain.data),
        Model(convert(source, quantize="int4", calibration=data).data),
    )
    assert (after.inputs, after.outputs) == (before.inputs, before.outputs)
    assert after.describe().weight_bytes < 0.8 * before.describe().weight_bytes
    assert not float_operators(after)
    features = np.load(data)["x_test"][:200].reshape(-1, *before.inputs[0].shape)
    same = [before.run(each)[0].argmax() == after.run(each)[0].argmax() for each in features]
    assert np.mean(same) > 0.93


def test_a_model_with_uint8_edges_is_narrowed_without_floats():
    sketch = Sketch(np.uint8)
    inner = sketch.conv(sketch.input(1, 6, 6, 32), 32, clamp=RELU)
    source = optimize(sketch.finish(sketch.conv(inner, 8)))
    graph = quantized(dequantize(source), mode=Mode.INT4)
    assert (graph.inputs, graph.outputs) == (source.inputs, source.outputs)
    assert all(each.output.quantization for each in graph.nodes)
    exact, actual = (
        source.outputs[0].grid.dequantize(outputs_of(each, draw(source, 4, 1)))
        for each in (source, graph)
    )
    assert snr(exact, actual) > 15


def test_a_recurrent_model_keeps_its_cell_in_float_and_its_answers():
    source = zoo_path("models/tflm/mnist_lstm_f32.tflite")
    digits = np.load(zoo_path("data/mnist.npz"))
    conversion = convert(source, calibration=digits["x_calib"][:48], std=255)
    assert any("stay in float: Lstm" in note for note in conversion.notes)
    model, right = Model(conversion.data), 0
    for digit, label in zip(digits["x_test"][:200], digits["y_test"], strict=False):
        model.reset()
        right += model.run(digit / 255)[0].argmax() == label
    assert right >= 192


@pytest.mark.parametrize(("mode", "most_divergence"), [("int8", 0.01), ("int4", 0.05)])
def test_resnet20_stays_near_onnx_runtimes_float_results(mode, most_divergence):
    source = zoo_path("models/onnx/resnet20_cifar10_f32.onnx")
    pixels = np.load(zoo_path("data/research_only/cifar10.npz"))["x_calib"]
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    conversion = convert(source, quantize=mode, calibration=pixels[:48], mean=mean, std=std)
    images = ((pixels[200:240] / 255 - mean) / std).transpose(0, 3, 1, 2).astype(np.float32)
    exact = log_softmax(peer_results(source, images), axis=2)
    actual = log_softmax(results(Model(conversion.data), images), axis=2)
    assert np.sum(np.exp(exact) * (exact - actual)) / len(images) < most_divergence
