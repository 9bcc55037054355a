"""Quantized tiny models, through the C runtime, against the float reference."""

import numpy as np
import pytest
from checkpoints import LLAMA, QWEN2, random_weights, write_checkpoint, write_weights
from language_reference import reference_logits
from requirements import ROOT
from scipy.special import log_softmax

from picoinfer.converters import convert
from picoinfer.runtime import TextModel

TOKENS = np.random.default_rng(1).integers(0, 320, 96)
SHORT = {"max_position_embeddings": 96}


def divergence(conversion, folder):
    expected = log_softmax(reference_logits(folder, TOKENS), axis=1)
    found = log_softmax(TextModel(conversion.data).logits(TOKENS), axis=1)
    return (np.exp(expected) * (expected - found)).sum(axis=1).mean()


@pytest.fixture(params=[LLAMA, QWEN2], ids=["llama", "qwen2"])
def folder(request, tmp_path):
    """A few channels are loud, as in trained models."""
    folder = write_checkpoint(tmp_path, request.param, **SHORT)
    weights = random_weights(request.param)
    for name in (name for name in weights if name.endswith("norm.weight")):
        weights[name] *= np.where(np.arange(len(weights[name])) % 16, 0.4, 3).astype(np.float32)
    write_weights(folder, weights)
    return folder


def test_int8_is_close_to_float(folder):
    for calibration in (None, ROOT / "LICENSE"):
        conversion = convert(folder, quantize="int8", calibration=calibration)
        assert divergence(conversion, folder) < 0.002


def test_calibration_beats_plain_rounding_in_a_smaller_file(folder):
    plain = convert(folder, quantize="int4", calibration="none")
    own = convert(folder, quantize="int4")
    given = convert(folder, quantize="int4", calibration=ROOT / "LICENSE")
    assert not plain.notes
    assert "LICENSE" in given.notes[0]
    for conversion in (own, given):
        assert conversion.size <= plain.size
        assert divergence(conversion, folder) < 0.6 * divergence(plain, folder)


def test_mixed_fills_the_flash_and_gains_by_it(folder):
    narrow = convert(folder, quantize="int4")
    flash = int(narrow.size * 1.15)
    wide = convert(folder, quantize="mixed", flash=flash)
    assert 0.97 * flash < wide.size <= flash
    assert divergence(wide, folder) < 0.5 * divergence(narrow, folder)


def test_a_conversion_repeats_exactly(tmp_path):
    folder = write_checkpoint(tmp_path, **SHORT)
    assert convert(folder, quantize="int4").data == convert(folder, quantize="int4").data


def test_tokens_that_the_model_lacks_are_left_out(tmp_path):
    folder = write_checkpoint(tmp_path, vocab_size=270, **SHORT)
    conversion = convert(folder, quantize="int4", calibration=ROOT / "LICENSE")
    assert TextModel(conversion.data).vocabulary == 270


def test_a_very_short_text_will_do(tmp_path):
    folder = write_checkpoint(tmp_path, **SHORT)
    (tmp_path / "short.txt").write_text("Hello world")
    conversion = convert(folder, quantize="int4", calibration=tmp_path / "short.txt")
    assert "2 tokens of short.txt" in conversion.notes[0]
    assert divergence(conversion, folder) < 0.1


@pytest.mark.filterwarnings("error")
def test_dead_matrices_odd_sizes_and_no_tokenizer_will_do(tmp_path):
    config = LLAMA | SHORT | {"hidden_size": 50, "head_dim": 10, "intermediate_size": 77}
    folder = write_checkpoint(tmp_path, config)
    weights = random_weights(config)
    for name in ("0.self_attn.o_proj", "1.mlp.up_proj", "1.input_layernorm"):
        weights[f"model.layers.{name}.weight"][:] = 0
    write_weights(folder, weights)
    (folder / "tokenizer.json").unlink()
    assert divergence(convert(folder, quantize="int4"), folder) < 0.1
