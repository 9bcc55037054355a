"""What goes to the Hexagon, judged by Qualcomm's compiler and emulator."""

import os
import signal

import numpy as np
import pytest
from hexagon import (
    SOC,
    noise,
    on_npu,
    qdq_chain,
    require_emulator,
    shared_backend,
    split_model,
    steps_between,
)
from onnx_models import conversion, floats, one_node, optimized, session

from picoinfer.converters.npu import Accepted, RefusalError
from picoinfer.converters.npu.qnn import backend as qnn
from picoinfer.runtime import ConversionError, Model


def peer(model, values):
    return session(model).run(None, {"q0": values})[0]


def computing(model):
    return [item for item in model.placement() if item.kind != "Reshape"]


@pytest.mark.parametrize("soc", qnn.SOCS)
def test_a_refused_operator_in_the_middle_runs_on_the_cpu_between_two_partitions(soc):
    require_emulator()
    model = Model(on_npu(split_model(), f"qnn:{soc}"), npu="require")
    for seed in range(3):
        assert steps_between(model.run(noise(seed))[0], peer(split_model(), noise(seed))) <= 3
    assert [item.partition for item in computing(model)] == [0, None, 1]
    assert "Qualcomm's compiler does not take" in computing(model)[1].reason


@pytest.mark.parametrize("zero_point", [-128, -60, 0])
def test_the_int8_softmax_with_an_output_scale_of_1_120_comes_out_right(zero_point):
    shape = (1, 10)
    source = qdq_chain(("MatMul", 0.1, 0), ("Softmax", 1 / 120, zero_point), shape=shape)
    model = Model(on_npu(source), npu="require")
    for values in (noise(seed, shape) for seed in range(8)):
        assert steps_between(model.run(values)[0], peer(source, values)) <= 3


def test_an_operator_that_the_emulator_gets_wrong_moves_to_the_cpu():
    source = qdq_chain(("MatMul", 0.1, 0), ("Softmax", 1 / 120, -60))
    model = Model(on_npu(source), npu="require")
    assert steps_between(model.run(noise())[0], peer(source, noise())) <= 3
    first, wrong = computing(model)
    assert first.on_npu and not wrong.on_npu
    assert "gets it wrong" in wrong.reason


def test_a_small_model_stays_on_the_cpu_unless_the_policy_is_max():
    model = Model(conversion(split_model(), npu=shared_backend()).data)
    assert not any(item.on_npu for item in model.placement())


def test_a_float_operator_is_refused_for_its_type():
    graph = optimized(one_node("Relu", floats(np.random.default_rng(0), 2, 3)))
    (verdict,) = shared_backend().survey(graph).values()
    assert "only quantized 8-bit tensors, not float32" in verdict.reason


def test_operators_that_look_alike_take_one_question(monkeypatch):
    backend, asked = shared_backend(), []
    compiler = backend._toolchain.compile
    monkeypatch.setattr(backend._toolchain, "compile", lambda x: asked.append(x) or compiler(x))
    verdicts = backend.survey(optimized(qdq_chain(*[("MatMul", 0.1, 0)] * 70)))
    assert len(verdicts) >= 70
    assert set(verdicts.values()) == {Accepted()}
    assert len(asked) == 1


def test_a_crash_of_the_compiler_is_a_refusal_and_the_next_request_works():
    backend, graph = shared_backend(), optimized(qdq_chain(("MatMul", 0.1, 0)))
    backend.compile(graph, None)
    os.kill(backend._toolchain._worker._process.pid, signal.SIGKILL)
    with pytest.raises(RefusalError, match=r"crash \(signal 9\)"):
        backend.compile(graph, None)
    assert backend.compile(graph, None).blob


def test_a_broken_installation_is_an_error_and_no_refusal(tmp_path, monkeypatch):
    require_emulator()
    (tmp_path / "onnxruntime_qnn.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ConversionError, match=r"does not start.*half installed.*picoinfer\[qnn\]"):
        on_npu(split_model(), f"qnn:{SOC}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"npu": "qnn"}, "Choose from qnn:SM8550"),
        ({"npu": "qnn:SM1234"}, "Choose from qnn:SM8550"),
        ({"npu": "qnn:SM8650", "target": "cortex-m4"}, "Use --target cpu"),
    ],
)
def test_wrong_flags_get_their_mend(options, message):
    with pytest.raises(ConversionError, match=message):
        conversion(split_model(), **options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(qnn, "find_spec", lambda name: None)
    with pytest.raises(ConversionError, match=r"pip install 'picoinfer\[qnn\]'"):
        conversion(split_model(), npu="qnn:SM8650")
