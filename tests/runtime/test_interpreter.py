"""Scripts written for `tflite_runtime` behave as they do on its successor, LiteRT."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from peers import TFLiteMicro, random_input
from requirements import ROOT
from tflite_cases import assert_close, noise, single, tensor

import picoinfer.runtime as ours
from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator, Signature, Subgraph, write_tflite
from picoinfer.runtime import ConversionError, InputError, Interpreter, PicoinferError

CLASSIFIER = ROOT / "cli" / "demo_data" / "fashion.tflite"


def classify(tflite, path, image):
    interpreter = tflite.Interpreter(model_path=str(path), num_threads=2)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def picture():
    details = Interpreter(CLASSIFIER).get_input_details()[0]
    return random_input(tensor(*details["shape"], dtype=details["dtype"]), np.random.default_rng(0))


def resizable_model():
    image = tensor(1, 1, 1, 2, signature=(-1, -1, -1, 2), name="serving_image:0")
    result = tensor(1, 1, 1, 3, signature=(-1, -1, -1, 3), name="Call:0")
    options = {"padding": "VALID", "stride_h": 1, "stride_w": 1}
    layer = Operator("CONV_2D", [image, noise(3, 2, 2, 2), noise(3)], [result], options)
    signature = Signature("serving_default", {"image": image}, {"features": result})
    return write_tflite(Subgraph([layer], [image], [result]), signatures=[signature])


def test_a_script_runs_with_one_import_changed():
    image = picture()
    assert (
        classify(ours, CLASSIFIER, image).argmax() == classify(litert, CLASSIFIER, image).argmax()
    )
    assert_close(classify(ours, CLASSIFIER, image), TFLiteMicro(CLASSIFIER).run(image)[0])


def test_a_pinf_file_opens_too(tmp_path):
    convert(CLASSIFIER).save(tmp_path / "model.pinf")
    image = picture()
    assert_close(classify(ours, tmp_path / "model.pinf", image), classify(ours, CLASSIFIER, image))


@pytest.mark.parametrize(
    "method", ["get_input_details", "get_output_details", "get_tensor_details"]
)
def test_details_equal_litert_s(method):
    actual, wanted = (
        getattr(each.Interpreter(str(CLASSIFIER)), method)() for each in (ours, litert)
    )
    np.testing.assert_equal(actual, wanted)
    assert actual[0]["dtype"] is wanted[0]["dtype"]


def test_tensor_gives_live_views_and_inputs_outlast_a_run():
    interpreter = Interpreter(model_content=single("NEG", [tensor(1, 3)]))
    source, result = (interpreter.tensor(index) for index in (0, 1))
    source()[0] = [1, 2, 3]
    for _ in range(2):
        interpreter.invoke()
        assert result().tolist() == [[-1, -2, -3]]


def test_weights_can_be_read():
    weights = noise(2, 3)
    model = single("FULLY_CONNECTED", [tensor(1, 3), weights, None])
    assert_close(Interpreter(model_content=model).get_tensor(1), weights.data)


def test_resizing_converts_again():
    def script(tflite):
        interpreter = tflite.Interpreter(model_content=resizable_model())
        for shape in ([1, 4, 5, 2], [3, 2, 6, 2]):
            interpreter.resize_tensor_input(0, shape, strict=True)
            interpreter.allocate_tensors()
            interpreter.set_tensor(0, noise(*shape).data)
            interpreter.invoke()
            details = interpreter.get_output_details()[0]
            yield details["shape"]
            yield interpreter.get_tensor(details["index"])

    for actual, wanted in zip(script(ours), script(litert), strict=True):
        assert_close(actual, wanted)


def test_a_signature_runs_by_name():
    mine, theirs = (each.Interpreter(model_content=resizable_model()) for each in (ours, litert))
    assert mine.get_signature_list() == theirs.get_signature_list()
    image = noise(1, 3, 4, 2).data
    actual, wanted = (each.get_signature_runner()(image=image) for each in (mine, theirs))
    assert_close(actual["features"], wanted["features"])
    assert mine.get_signature_runner("serving_default").get_input_details()["image"]["index"] == 0


def test_reset_all_variables_clears_the_state():
    operands = [noise(2, 3), noise(2, 2), noise(2), tensor(1, 2, is_variable=True)]
    interpreter = Interpreter(model_content=single("RNN", [tensor(1, 3), *operands]))

    def step():
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tolist()

    first = step()
    assert step() != first
    interpreter.reset_all_variables()
    assert step() == first


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda each: each.set_tensor(0, picture().astype(np.float32)), "was given float32"),
        (lambda each: each.set_tensor(0, picture()[:, 1:]), "has the shape"),
        (lambda each: each.set_tensor(1, picture()), "is no input"),
        (lambda each: each.get_tensor(999), "no tensor 999"),
        (lambda each: each.get_tensor(3), "between layers"),
        (lambda each: each.resize_tensor_input(0, [1, 9, 9, 1], strict=True), "does not suit"),
        (
            lambda each: (each.resize_tensor_input(0, [2, 28, 28, 1]), each.invoke()),
            "allocate_tensors",
        ),
        (lambda each: each.get_signature_runner("absent"), "'absent' cannot be run"),
        (lambda _: Interpreter(), "either model_path or model_content"),
        (lambda _: Interpreter("absent.tflite"), "cannot be read"),
        (lambda _: Interpreter(CLASSIFIER, experimental_delegates=[object()]), "no delegates"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(PicoinferError, match=message):
        mistake(Interpreter(CLASSIFIER))


def test_an_unsupported_operator_is_reported_on_opening():
    with pytest.raises(ConversionError, match="FlexDigamma"):
        Interpreter(model_content=single("FlexDigamma", [tensor(3)]))


def test_a_pinf_cannot_be_resized():
    interpreter = Interpreter(model_content=convert(CLASSIFIER).data)
    with pytest.raises(InputError, match="fixed shapes"):
        interpreter.resize_tensor_input(0, [2, 28, 28, 1])
