import numpy as np
import pytest
from onnx_models import assert_matches_onnx_runtime, floats, model_of, node

from picoinfer.runtime import ConversionError

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, FEATURES, UNITS = 5, 2, 3, 6


def check(kind, lengths=None, **attributes):
    rng = np.random.default_rng(0)
    ways, width = 1 + (attributes.get("direction") == "bidirectional"), GATES[kind] * UNITS
    inputs = {"x": floats(rng, STEPS, BATCH, FEATURES), "h": floats(rng, ways, BATCH, UNITS)}
    constants = {
        "w": floats(rng, ways, width, FEATURES) / 2,
        "r": floats(rng, ways, width, UNITS) / 2,
        "b": floats(rng, ways, 2 * width),
        "lengths": np.array(lengths or [STEPS] * BATCH, np.int32),
    }
    names, outputs = "x w r b lengths h", "y last"
    if kind == "LSTM":
        inputs["c"], constants["p"] = floats(rng, ways, BATCH, UNITS), floats(rng, ways, 3 * UNITS)
        names, outputs = f"{names} c p", f"{outputs} cell"
    layer = node(kind, names, outputs, hidden_size=UNITS, **attributes)
    assert_matches_onnx_runtime(model_of([layer], inputs, outputs, constants), *inputs.values())


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("kind", GATES)
def test_each_direction_matches(kind, direction):
    check(kind, direction=direction)
    check(kind, direction=direction, lengths=[3, 3])


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("RNN", {"activations": ["Relu"]}),
        ("RNN", {"clip": 0.5}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"clip": 0.5}),
        ("LSTM", {"clip": 0.5}),
        ("LSTM", {"input_forget": 1}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Relu", "Tanh"],
                "activation_alpha": [0.25],
                "activation_beta": [0.4],
            },
        ),
    ],
)
def test_attributes_are_honoured(kind, attributes):
    check(kind, **attributes)


def test_what_a_cell_cannot_do_is_refused_by_name():
    with pytest.raises(ConversionError, match="sequence_lens that differ"):
        check("GRU", lengths=[2, 5])
    with pytest.raises(ConversionError, match="the activation Softsign"):
        check("GRU", activations=["Sigmoid", "Softsign"])
