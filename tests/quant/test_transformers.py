"""Encoders in integers: close to ONNX Runtime's floats, and the same bits however they run."""

from dataclasses import replace

import numpy as np
import pytest
from encoder_models import DEIT_TINY, Size, Spelling, sentences, text_encoder, vision_transformer
from firmware import require_board
from onnx_models import conversion, floats, model_of, node, session

from picoinfer.converters import verify
from picoinfer.platforms.emulation import emulate
from picoinfer.runtime import Model

SIZE = Size()


def quantized(model, size=SIZE, **options):
    options.setdefault("quantize", "int8")
    return conversion(model, calibration=sentences(size, 32, 0), **options).data


def sentence(size, seed=1):
    return {name: each[0] for name, each in sentences(size, 1, seed).items()}


def cosines(actual, expected):
    lengths = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    return (actual * expected).sum(-1) / lengths


def least_cosine(model, data, size=SIZE):
    ours, peer = Model(data), session(model)
    runs = [sentence(size, seed) for seed in range(1, 5)]
    pairs = [(ours.run(**feeds)[0], peer.run(None, feeds)[0], feeds["mask"]) for feeds in runs]
    return min(cosines(actual, expected)[mask == 1].mean() for actual, expected, mask in pairs)


def float_layers(data):
    """Only a float kernel's name, or a conversion's, has one of these in it."""
    kernels = [each.kernel for each in Model(data).describe().operators]
    return [
        name for name in kernels if "f32" in name or name.startswith(("quantize", "dequantize"))
    ]


@pytest.mark.parametrize("mask", [None, "additive", "expanded", "where", "guarded", "relative"])
def test_only_the_output_is_float(mask):
    size = Size(batch=2)
    model = text_encoder(Spelling("fused", mask=mask), size)
    data = quantized(model, size)
    assert float_layers(data) == ["dequantize_portable"]
    assert least_cosine(model, data, size) > 0.998


def test_a_loud_channel_does_not_drown_the_others():
    model = text_encoder(loudness=150)
    assert least_cosine(model, quantized(model)) > 0.998


def test_padding_changes_no_bit_of_the_other_tokens():
    model, feeds = Model(quantized(text_encoder())), sentence(SIZE)
    feeds["mask"][:, 7:] = 0
    (before,) = model.run(**feeds)
    feeds["ids"][:, 7:] += 1
    (after,) = model.run(**feeds)
    np.testing.assert_array_equal(after[:, :7], before[:, :7])
    assert (after[:, 7:] != before[:, 7:]).any()


def test_budgets_threads_and_targets_change_no_bit():
    size = Size(tokens=49, width=48)
    model, feeds = text_encoder(size=size), sentence(size)
    (expected,) = Model(quantized(model, size), kernels="portable").run(**feeds)
    for options in ({"ram": "min"}, {"ram": "min", "target": "cortex-m4", "stream_weights": True}):
        data = quantized(model, size, **options)
        for threads in (1, 3):
            np.testing.assert_array_equal(Model(data, threads).run(**feeds)[0], expected)


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_the_scores_of_a_head_are_never_whole(quantize):
    size = Size(tokens=600, width=16, layers=1)
    model = text_encoder(Spelling(mask="expanded"), size)
    options = {"calibration": sentences(size, 2, 0)} if quantize else {}
    data = conversion(model, ram="min", quantize=quantize, **options).data
    assert Model(data).describe().ram_bytes < size.tokens**2 * (1 if quantize else 4) / 4
    assert least_cosine(model, data, size) > 0.99


@pytest.mark.parametrize("options", [{"quantize": "int16"}, {"quantize": "mixed", "min_snr": 36}])
def test_wider_activations_are_more_accurate(options):
    model = text_encoder()
    narrow, wide = (least_cosine(model, quantized(model, **each)) for each in ({}, options))
    assert 1 - wide < 0.7 * (1 - narrow)


def test_a_float_mask_from_the_caller_is_put_on_the_grid():
    rng = np.random.default_rng(0)
    nodes = [
        node("MatMul", "q k", "s"),
        node("Add", "s m", "t"),
        node("Softmax", "t", "w"),
        node("MatMul", "w v"),
    ]
    shapes = {"q": (2, 6, 8), "k": (2, 8, 6), "v": (2, 6, 8), "m": (6, 6)}
    model = model_of(nodes, shapes)
    data = {name: floats(rng, 21, *shape) / 2 for name, shape in shapes.items()}
    data["m"][..., 4:] = -1e9
    ours = Model(conversion(model, calibration={name: x[1:] for name, x in data.items()}).data)
    assert any(each.kernel.startswith("attention_i8") for each in ours.describe().operators)
    feeds = {name: x[0] for name, x in data.items()}
    assert cosines(ours.run(**feeds)[0], session(model).run(None, feeds)[0]).mean() > 0.999


def test_a_bias_from_whole_numbers_is_not_taken_for_flags():
    rng = np.random.default_rng(0)
    nodes = [
        node("Cast", "distances", "d", to=1),
        node("Mul", "d slope", "m"),
        node("MatMul", "q k", "s"),
        node("Add", "s m", "t"),
        node("Softmax", "t", "w"),
        node("MatMul", "w v"),
    ]
    shapes = {"q": (2, 6, 8), "k": (2, 8, 6), "v": (2, 6, 8)}
    data = {name: floats(rng, 21, *shape) / 2 for name, shape in shapes.items()}
    data["distances"] = rng.integers(0, 6, (21, 6, 6))
    feeds = {name: x[0] for name, x in data.items()}
    model = model_of(nodes, feeds, constants={"slope": np.float32(-1)})
    ours = Model(conversion(model, calibration={name: x[1:] for name, x in data.items()}).data)
    assert any(each.kernel.startswith("attention_i8") for each in ours.describe().operators)
    assert cosines(ours.run(**feeds)[0], session(model).run(None, feeds)[0]).mean() > 0.999


def test_deit_tiny_runs_in_320k_on_a_cortex_m55_with_the_hosts_bits():
    """With one of its twelve layers, which all need the same RAM. The benchmark runs them all."""
    require_board("mps3-an547")
    model = vision_transformer(replace(DEIT_TINY, layers=1))
    image, *calibration = floats(np.random.default_rng(0), 4, 1, 3, 224, 224)
    options = {"target": "cortex-m55", "ram": "320K", "io": "int8"}
    data = conversion(model, quantize="int8", calibration=calibration, **options).data
    host = Model(data)
    assert float_layers(data) == []
    source, logits = host.inputs[0], host.outputs[0]
    stored = np.rint(image / source.scale + source.zero_point).clip(-128, 127).astype(np.int8)
    (expected,) = host.run(stored)
    result = emulate(data, [stored], board="mps3-an547")
    np.testing.assert_array_equal(result.outputs[0], expected, strict=True)
    assert result.ram_bytes <= 320 * 1024
    exact = session(model).run(None, {"image": image})[0]
    assert cosines(expected.astype(float) - logits.zero_point, exact) > 0.995


def test_verify_undoes_the_gains_of_every_layer(tmp_path):
    model, path = text_encoder(loudness=150), tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    layers = verify(quantized(model), against=path, data=sentences(SIZE, 4, 1)).layers
    assert {"Attention", "Norm", "Gelu", "Add"} <= {layer.kind for layer in layers}
    assert min(layer.own_snr_db for layer in layers) > 20
