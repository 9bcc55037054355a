import shutil
from pathlib import Path

import numpy as np
import pytest
from command_line import DEMO_DATA, DEMO_MODEL, error_of, json_of, output_of
from peers import TFLiteMicro
from PIL import Image

PICTURE = DEMO_DATA / "dress.png"
LABELS = DEMO_DATA / "labels.txt"
STORED = (np.asarray(Image.open(PICTURE), int) - 128).astype(np.int8)[None, :, :, None]


@pytest.mark.parametrize("source", [PICTURE, "x.npy", "x.npz", "picture=no_batch.npy"])
def test_outputs_equal_tflite_micros(demo_pinf, source):
    np.save("x.npy", STORED)
    np.save("no_batch.npy", np.asfortranarray(STORED[0]))
    np.savez("x.npz", picture=STORED)
    output_of("run", demo_pinf, "--threads", 2, source, "-o", "out.npz")
    [expected] = TFLiteMicro(DEMO_MODEL).run(STORED)
    np.testing.assert_array_equal(np.load("out.npz")["scores"], expected, strict=True)


def test_top_classes_are_named_and_preprocessing_is_stated(demo_pinf):
    Image.open(PICTURE).resize((84, 56)).convert("RGB").save("big.jpg")
    arguments = ("run", demo_pinf, "big.jpg", "--labels", LABELS, "--top", 2)
    text = output_of(*arguments)
    assert "84x56 stretched to 28x28; grey; pixel - 128" in text
    assert "dress" in text
    first, second = json_of(*arguments)["outputs"][0]["top"]
    assert (first["index"], first["label"]) == (3, "dress")
    assert 1 >= first["score"] > second["score"] >= 0


def test_mean_and_std_reach_the_model(demo_pinf):
    default = json_of("run", demo_pinf, PICTURE)["outputs"]
    assert json_of("run", demo_pinf, PICTURE, "--mean", "0", "--std", "255")["outputs"] == default
    assert json_of("run", demo_pinf, PICTURE, "--mean", "-99", "--std", "400")["outputs"] != default


def test_any_name_survives_in_the_archive_and_in_json(arithmetic_pinf, hostile_name):
    np.save("a.npy", [[5.0, 6, 7]])
    np.save("b.npy", np.array([1, 2, 3], ">f4"))
    report = json_of("run", arithmetic_pinf, "a.npy", "b.npy", "-o", "out.npz")
    expected = [("file", [[6, 8, 10]]), (f"{hostile_name}!", [[4, 4, 4]])]
    assert [(name, array.tolist()) for name, array in np.load("out.npz").items()] == expected
    assert [(output["name"], output["values"]) for output in report["outputs"]] == expected
    assert r'a"b\n[bold]{{7*7}}\x1b[2J\u202e' in output_of("run", arithmetic_pinf, "a.npy", "b.npy")


def test_an_infinite_output_is_null_in_json(arithmetic_pinf):
    np.save("a.npy", np.float32([[3e38, 0, 0]]))
    report = json_of("run", arithmetic_pinf, "a.npy", "a.npy")
    assert report["outputs"][0]["values"] == [[None, 0, 0]]


@pytest.mark.parametrize(
    ("array", "cause"),
    [(STORED[:, :20], "shape"), (STORED + 128.0, "int8"), (np.array([None]), "pickled")],
)
def test_a_wrong_array_leaves_an_earlier_result_alone(demo_pinf, array, cause):
    np.save("x.npy", array)
    Path("out.npz").write_bytes(b"earlier")
    assert cause in error_of("run", demo_pinf, "x.npy", "-o", "out.npz")
    assert Path("out.npz").read_bytes() == b"earlier"


@pytest.mark.parametrize("output", ["x.npz", "m.pinf", "labels.txt"])
def test_no_input_is_overwritten(demo_pinf, output):
    shutil.copy(demo_pinf, "m.pinf")
    shutil.copy(LABELS, "labels.txt")
    np.savez("x.npz", STORED)
    message = error_of("run", "m.pinf", "picture=x.npz", "--labels", "labels.txt", "-o", output)
    assert "also an input" in message


@pytest.mark.parametrize("command", [["run", PICTURE], ["inspect"], ["bench"]])
def test_a_damaged_or_unconverted_model_is_refused(demo_pinf, command):
    content = demo_pinf.read_bytes()
    Path("cut.pinf").write_bytes(content[:-100])
    Path("flipped.pinf").write_bytes(content[:-100] + bytes([content[-100] ^ 1]) + content[-99:])
    for model in ("cut.pinf", "flipped.pinf", "absent.pinf", DEMO_MODEL):
        assert str(model) in error_of(command[0], model, *command[1:])
