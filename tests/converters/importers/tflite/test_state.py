"""Recurrent layers, variables and control flow, over several runs."""

import numpy as np
import pytest
from tflite_cases import (
    assert_matches,
    assert_same_bits,
    constant,
    converted,
    imported,
    int8,
    integer_noise,
    ints,
    model_of,
    noise,
    single,
    tensor,
)

from picoinfer.converters.tflite_file import Operator, Subgraph
from picoinfer.runtime import ConversionError

DEPTH, UNITS = 5, 6
TANH = {"fused_activation_function": "TANH"}


def state(*shape):
    return tensor(*shape, is_variable=True, name="state")


def lstm_weights(*, coupled=False, peepholes=False, width=UNITS, seed=0):
    def gates(count, *shape):
        made = [noise(*shape, seed=seed + gate) for gate in range(count)]
        return [None, *made[1:]] if coupled else made

    watched = gates(3, UNITS) if peepholes else [None] * 3
    return [
        *gates(4, UNITS, DEPTH),
        *gates(4, UNITS, width),
        *watched,
        *gates(4, UNITS),
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("variant", "options"),
    [
        ({}, TANH),
        ({"peepholes": True}, {**TANH, "time_major": True, "cell_clip": 0.4}),
        ({"coupled": True, "peepholes": True}, TANH),
        ({}, {"fused_activation_function": "RELU6"}),
    ],
)
def test_float_lstm_carries_its_state(variant, options):
    batch = 3 if options.get("time_major") else 2
    states = [state(batch, UNITS), state(batch, UNITS)]
    inputs = [tensor(2, 3, DEPTH), *lstm_weights(**variant), *states]
    assert_matches(single("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, **options), runs=4)


@pytest.mark.parametrize(
    ("width", "normed", "coupled"), [(4, False, False), (UNITS, True, False), (4, True, True)]
)
def test_lstm_with_a_projection_or_layer_norm(width, normed, coupled):
    weights = lstm_weights(coupled=coupled, peepholes=True, width=width)
    if width != UNITS:
        weights[-2:] = noise(width, UNITS), noise(width)
    gains = [noise(UNITS, seed=20 + g) if normed and (g or not coupled) else None for g in range(4)]
    inputs = [tensor(2, 3, DEPTH), *weights, state(2, width), state(2, UNITS), *gains]
    options = {**TANH, "proj_clip": 0.6, "cell_clip": 0.9}
    assert_matches(single("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, **options), runs=3)


def test_single_step_lstm_carries_its_state():
    inputs = [tensor(2, DEPTH), *lstm_weights(), state(2, UNITS), state(2, UNITS)]
    assert_matches(single("LSTM", inputs, **TANH), runs=4)


@pytest.mark.parametrize("merge", [False, True])
def test_bidirectional_lstm(merge):
    states = [state(2, UNITS) for _ in range(4)]
    inputs = [tensor(2, 2, DEPTH), *lstm_weights(), *lstm_weights(seed=9), *states, *[None] * 9]
    outputs = [tensor()] if merge else [tensor(), tensor()]
    options = {**TANH, "merge_outputs": merge, "time_major": merge}
    assert_matches(single("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, **options), runs=3)


@pytest.mark.parametrize(("cell_bits", "cell_clip"), [(11, 10.0), (12, 0.0), (14, 0.7), (9, 0.0)])
@pytest.mark.parametrize("time_major", [False, True])
def test_int8_lstm_gives_tflite_micros_bits(cell_bits, cell_clip, time_major):
    def gates(*shape, scale, **extras):
        return [integer_noise(*shape, scale=scale * (g + 2), seed=g, **extras) for g in range(4)]

    hidden = {"scale": 0.0071, "zero_point": -9}
    batch = 3 if time_major else 2
    inputs = [
        int8(2, 3, DEPTH),
        *gates(UNITS, DEPTH, scale=0.002),
        *gates(UNITS, UNITS, scale=0.003),
        *[None] * 3,
        *gates(UNITS, scale=1e-4, dtype="int32", limit=4000),
        *[None] * 2,
        int8(batch, UNITS, is_variable=True, **hidden),
        tensor(batch, UNITS, dtype="int16", scale=2.0**-cell_bits, is_variable=True),
        *[None] * 4,
    ]
    options = {**TANH, "cell_clip": cell_clip, "time_major": time_major}
    output = int8(2, 3, UNITS, **hidden)
    assert_same_bits(single("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, output, **options), runs=30)


def rnn_operands(seed=0):
    shapes = [(UNITS, DEPTH), (UNITS, UNITS), (UNITS,)]
    return [*(noise(*shape, seed=seed) for shape in shapes), state(2, UNITS)]


@pytest.mark.parametrize(
    ("kind", "shape"), [("RNN", (2, DEPTH)), ("UNIDIRECTIONAL_SEQUENCE_RNN", (2, 3, DEPTH))]
)
def test_rnn_carries_its_state(kind, shape):
    assert_matches(single(kind, [tensor(*shape), *rnn_operands()], **TANH), runs=3)


def test_bidirectional_rnn():
    inputs = [tensor(2, 3, DEPTH), *rnn_operands(), *rnn_operands(seed=5), None, None, None]
    assert_matches(single("BIDIRECTIONAL_SEQUENCE_RNN", inputs, merge_outputs=True, **TANH), runs=3)


def test_float_svdf_remembers_its_features():
    inputs = [tensor(2, DEPTH), noise(6, DEPTH), noise(6, 4), noise(3), state(2, 24)]
    assert_matches(single("SVDF", inputs, rank=2, fused_activation_function="RELU"), runs=8)


# The memory with a zero point is kept from saturating, where TFLite Micro wraps around.
@pytest.mark.parametrize(
    ("dtype", "scale", "zero_point"), [("int16", 3e-4, 0), ("int8", 0.04, 0), ("int8", 0.2, 5)]
)
def test_int8_svdf_gives_tflite_micros_bits(dtype, scale, zero_point):
    inputs = [
        int8(2, DEPTH),
        integer_noise(6, DEPTH, scale=0.004),
        integer_noise(6, 4, scale=0.003, dtype=dtype),
        integer_noise(3, scale=scale * 0.003, dtype="int32", limit=900),
        tensor(2, 24, dtype=dtype, scale=scale, zero_point=zero_point, is_variable=True),
    ]
    model = single("SVDF", inputs, int8(2, 3), rank=2, fused_activation_function="RELU")
    assert_same_bits(model, runs=40)


def handle(name):
    resource = tensor(dtype="int32", special_type="RESOURCE")
    return Operator("VAR_HANDLE", [], [resource], {"shared_name": name}), resource


def streaming_model(*, assigns=True):
    """A window of the last three inputs, which CALL_ONCE fills."""
    opening, resource = handle("window")
    fill = Operator("ASSIGN_VARIABLE", [resource, constant([[1, 2], [3, 4]])], [])
    setup = Subgraph([opening, fill], [], [])
    opening, resource = handle("window")
    past, window, kept = tensor(2, 2), tensor(3, 2), tensor(2, 2)
    operators = [
        Operator("CALL_ONCE", [], [], {"init_subgraph_index": 1}),
        opening,
        Operator("READ_VARIABLE", [resource], [past]),
        Operator("CONCATENATION", [past, tensor(1, 2)], [window]),
        Operator("SLICE", [window, ints(1, 0), ints(2, 2)], [kept]),
    ]
    if assigns:
        operators.append(Operator("ASSIGN_VARIABLE", [resource, kept], []))
    return model_of(*operators, outputs=[window], subgraphs=[setup])


def test_a_resource_variable_is_carried_between_runs():
    assert_matches(streaming_model(), runs=5)
    assert_same_bits(streaming_model(), runs=5)


def test_reset_returns_a_variable_to_its_initial_value():
    model = converted(streaming_model())
    model.run(np.ones((1, 2), np.float32))
    model.reset()
    assert model.run(np.zeros((1, 2), np.float32))[0].tolist() == [[1, 2], [3, 4], [0, 0]]


def test_a_variable_that_nothing_assigns_is_a_constant():
    assert imported(streaming_model(assigns=False)).states == ()
    assert_matches(streaming_model(assigns=False), runs=2)


def test_a_handle_is_no_value():
    opening, resource = handle("window")
    with pytest.raises(ConversionError, match="computes with a variable's handle"):
        imported(model_of(opening, Operator("NEG", [resource], [tensor(dtype="int32")])))


def branch(kind):
    source, result = tensor(4), tensor(4)
    return Subgraph([Operator(kind, [source], [result])], [source], [result])


@pytest.mark.parametrize("condition", [tensor(1, dtype="bool"), constant([False], "bool")])
def test_if_takes_the_right_branch(condition):
    options = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    choice = Operator("IF", [condition, tensor(4)], [tensor(4)], options)
    assert_matches(model_of(choice, subgraphs=[branch("NEG"), branch("EXP")]), runs=6)


def loop(start, step=1):
    """Multiplies its input by itself while a counter is below 3."""

    def values():
        return [tensor(1, dtype="int32"), tensor(4)]

    tested, before, after, goes_on = values(), values(), values(), tensor(1, dtype="bool")
    condition = Subgraph([Operator("LESS", [tested[0], ints(3)], [goes_on])], tested, [goes_on])
    count = Operator("ADD", [before[0], ints(step)], after[:1])
    body = Subgraph([count, Operator("MUL", [before[1]] * 2, after[1:])], before, after)
    options = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    repeat = Operator("WHILE", [start, tensor(4)], values(), options)
    return model_of(repeat, subgraphs=[condition, body])


def test_a_counted_loop_is_unrolled():
    assert_matches(loop(ints(0)))


def test_a_loop_that_depends_on_the_data_is_refused_by_name():
    with pytest.raises(ConversionError, match="WHILE whose number of turns depends on the data"):
        imported(loop(tensor(1, dtype="int32")))


def test_an_endless_loop_is_refused(monkeypatch):
    monkeypatch.setattr("picoinfer.converters.limits.OPERATORS", 500)
    with pytest.raises(ConversionError, match="unrolls to more than 500 operators"):
        imported(loop(ints(0), step=0))


def test_a_composite_runs_as_its_decomposition():
    options = {"name": "example.exp", "decomposition_subgraph_index": 1}
    composite = Operator("STABLEHLO_COMPOSITE", [tensor(4)], [tensor(4)], options)
    model = model_of(composite, subgraphs=[branch("EXP")])
    assert_matches(model, oracle=single("EXP", [tensor(4)]))
