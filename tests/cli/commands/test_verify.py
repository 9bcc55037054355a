import io

import numpy as np
import pytest
from command_line import DEMO_DATA, DEMO_MODEL, error_of, json_of, output_of
from onnx_models import session
from PIL import Image
from quantizing import classifier, classifier_weights, pictures, save_model, snr

from picoinfer.cli.progress import progress_bar
from picoinfer.converters import convert, verify
from picoinfer.runtime import Model

CALIBRATION, TEST = pictures(32), pictures(12, seed=1)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return save_model(classifier(), tmp_path_factory.mktemp("model") / "classifier.onnx")


@pytest.fixture(scope="module")
def converted(source):
    convert(source, calibration=CALIBRATION).save(source.with_suffix(".pinf"))
    return source.with_suffix(".pinf")


def peer_outputs(source):
    peer = session(source)
    return np.concatenate([peer.run(None, {"x": image[None]})[0] for image in TEST])


def test_snr_and_accuracy_are_those_against_onnx_runtime(source, converted, tmp_path):
    exact, model = peer_outputs(source), Model(converted)
    actual = np.concatenate([model.run(image)[0] for image in TEST])
    labels = (exact.argmax(1) + (np.arange(12) < 3)) % 10
    np.savez(tmp_path / "data.npz", x=TEST, y=labels)
    found = json_of("verify", converted, "--against", source, "--data", tmp_path / "data.npz")
    assert found["outputs"][0]["snr_db"] == pytest.approx(snr(exact, actual), abs=0.01)
    assert found["accuracy"]["source_top1"] == 0.75
    assert found["accuracy"]["top1"] == np.mean(actual.argmax(1) == labels)
    names = [layer["name"] for layer in found["layers"]]
    assert {"x", "stem", "expand", "filter", "project", "sum", "head", "dense"} <= set(names)
    assert all(layer["snr_db"] > 25 for layer in found["layers"])


@pytest.mark.parametrize("damage", ["noise", "gain"])
@pytest.mark.parametrize("layer", ["stem", "filter", "project", "dense"])
def test_a_damaged_layer_ranks_first(source, tmp_path, layer, damage):
    weights = classifier_weights()
    factors = np.random.default_rng(0).normal(1, 0.3, weights[f"{layer}_w"].shape)
    weights[f"{layer}_w"] *= factors.astype(np.float32) if damage == "noise" else 1.4
    damaged = convert(
        save_model(classifier(weights), tmp_path / "damaged.onnx"), calibration=CALIBRATION
    )
    first, second, *_ = verify(damaged.data, against=source, data=TEST).worst
    assert first.name == layer
    assert first.output_snr_db < second.output_snr_db - 6
    assert "more than rounding explains" in first.advice


def test_calibration_unlike_the_data_shows_as_saturation(source):
    worst = verify(
        convert(source, calibration=CALIBRATION / 4).data, against=source, data=TEST
    ).worst[0]
    assert (worst.name, worst.kind) == ("x", "Input")
    assert worst.saturation == pytest.approx(np.mean(np.abs(TEST) > 0.25), abs=0.02)
    assert "Calibrate on more samples" in worst.advice


def test_narrow_weights_are_named_as_the_cause(source):
    data = convert(source, quantize="int2", calibration=CALIBRATION).data
    assert "2-bit weights" in verify(data, against=source, data=TEST).worst[0].advice


def test_ram_budgets_layouts_and_io_types_do_not_hide_layers(source):
    options = {"ram": "min", "target": "cortex-m4", "io": "uint8", "io_layout": "nhwc"}
    data = convert(source, calibration=CALIBRATION.transpose(0, 2, 3, 1), **options).data
    found = verify(data, against=source, data=TEST.transpose(0, 2, 3, 1))
    assert len(found.layers) >= 9 and not found.notes
    assert all(25 < layer.snr_db < 70 for layer in found.layers)


def test_a_quantized_source_is_matched_exactly(tmp_path):
    convert(DEMO_MODEL).save(tmp_path / "demo.pinf")
    text = output_of("verify", tmp_path / "demo.pinf", "--against", DEMO_MODEL, "--data", DEMO_DATA)
    assert "identical" in text and "exact" in text
    assert " dB" not in text and "Worst" not in text


def test_the_html_report_plots_each_layer(source, converted, tmp_path):
    np.save(tmp_path / "data.npy", TEST)
    page = tmp_path / "report.html"
    text = output_of(
        "verify", converted, "--against", source, "--data", tmp_path / "data.npy", "--html", page
    )
    assert "Worst layers" in text
    assert "Ratio of signal to noise of each layer" in page.read_text()
    assert "<title>filter: alone " in page.read_text()


def test_another_model_or_bad_data_is_refused(source, converted, tmp_path):
    np.save(tmp_path / "data.npy", TEST * np.nan)
    arguments = ("verify", converted, "--data", tmp_path / "data.npy", "--against")
    assert "the model that was converted" in error_of(*arguments, DEMO_MODEL)
    assert "holds NaN" in error_of(*arguments, source)
    assert "missing.onnx" in error_of(*arguments, tmp_path / "missing.onnx")
    output = tmp_path / "out.pinf"
    assert "holds NaN" in error_of(
        "convert", source, "-o", output, "--calibration", tmp_path / "data.npy"
    )
    assert not output.exists()


@pytest.mark.parametrize("edges", [(), ("--io", "uint8")])
def test_run_and_verify_apply_the_preprocessing_that_convert_stored(source, tmp_path, edges):
    folder, output = tmp_path / "pictures", tmp_path / "model.pinf"
    folder.mkdir()
    pixels = np.rint(CALIBRATION.transpose(0, 2, 3, 1) * 127.5 + 127.5).astype(np.uint8)
    for index, picture in enumerate(pixels):
        Image.fromarray(np.pad(picture, ((0, 0), (4, 4), (0, 0)))).save(folder / f"{index}.png")
    flags = ("--mean", "127.5", "--std", "127.5", "--resize", "crop", "--bgr", *edges)
    output_of(
        "convert", source, "-o", output, "--quantize", "int8", "--calibration", folder, *flags
    )

    output_of("run", output, folder / "0.png", "-o", tmp_path / "out.npz")
    (spec,) = Model(output).outputs
    actual = (np.load(tmp_path / "out.npz")["y"].astype(float) - spec.zero_point) * (
        spec.scale or 1
    )
    assert snr(session(source).run(None, {"x": CALIBRATION[:1, ::-1].copy()})[0], actual) > 25
    assert (
        json_of("verify", output, "--against", source, "--data", folder)["outputs"][0]["snr_db"]
        > 28
    )
    assert "stretched" in output_of("run", output, folder / "0.png", "--resize", "stretch")


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    terminal = Terminal()
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar() as progress:
        progress("Choosing ranges", 0, 8)
        progress("Choosing ranges", 8, 8)
    assert "Choosing ranges" in terminal.getvalue() and "8/8" in terminal.getvalue()
