"""Float logits from the C runtime match a forward pass that shares no code with the importer."""

import numpy as np
import pytest
from checkpoints import LLAMA, QWEN2, write_checkpoint
from command_line import json_of
from language_reference import reference_logits
from linux_boards import emulate_many

from picoinfer.converters import convert
from picoinfer.runtime import Model, TextModel

TOKENS = np.random.default_rng(0).integers(0, 320, 48).astype(np.int32)
TRAINED = {"original_max_position_embeddings": 64}
BAND = {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
MODELS = {
    "llama": (LLAMA, {}),
    "qwen2 in bfloat16 shards": (QWEN2, {"dtype": "bfloat16", "shards": 3}),
    "untied float16": (LLAMA, {"dtype": "float16", "tie_word_embeddings": False}),
    "all biases": (LLAMA, {"attention_bias": True, "mlp_bias": True}),
    "no grouped heads": (LLAMA, {"num_key_value_heads": 4}),
    "odd sizes": (LLAMA, {"hidden_size": 50, "head_dim": 10, "intermediate_size": 77}),
    "padded vocabulary": (QWEN2, {"vocab_size": 333}),
    "linear": (LLAMA, {"rope_scaling": {"type": "linear", "factor": 4.0}}),
    "dynamic": (LLAMA, {"rope_scaling": {"type": "dynamic", "factor": 4.0}}),
    "llama3": (LLAMA, {"rope_scaling": {"rope_type": "llama3", "factor": 8.0, **BAND, **TRAINED}}),
    "yarn": (QWEN2, {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, **TRAINED}}),
    "rope_parameters": (
        LLAMA,
        {"rope_theta": None, "rope_parameters": {"rope_type": "default", "rope_theta": 500.0}},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_logits_match_the_reference(tmp_path, name):
    config, changes = MODELS[name]
    folder = write_checkpoint(tmp_path, config, **changes)
    logits = TextModel(convert(folder).data).logits(TOKENS)
    np.testing.assert_allclose(logits, reference_logits(folder, TOKENS), atol=2e-4)


@pytest.mark.parametrize("chunk", [1, 5, 48])
def test_prefill_and_decode_continue_one_text(tmp_path, chunk):
    folder = write_checkpoint(tmp_path, QWEN2)
    expected = reference_logits(folder, TOKENS)
    model = Model(convert(folder, context=48, chunk=chunk).data)
    for start in range(0, 47, chunk):
        (logits,) = model.run_entry("prefill", TOKENS[:47][start : start + chunk])
    np.testing.assert_allclose(logits.ravel(), expected[46], atol=2e-4)
    (logits,) = model.run_entry("decode", TOKENS[47:])
    np.testing.assert_allclose(logits.ravel(), expected[47], atol=2e-4)


def test_narrower_caches_take_less_ram_and_stay_close(tmp_path):
    folder = write_checkpoint(tmp_path / "model")
    expected, sizes = reference_logits(folder, TOKENS), []
    for cache, tolerance in {"float32": 2e-4, "int16": 2e-3, "mixed": 0.1, "int8": 0.2}.items():
        path = tmp_path / f"{cache}.pinf"
        sizes.append(json_of("convert", folder, "-o", path, "--kv-cache", cache)["ram_bytes"])
        np.testing.assert_allclose(TextModel(path).logits(TOKENS), expected, atol=tolerance)
    assert sizes == sorted(set(sizes), reverse=True)


@pytest.mark.parametrize("board", ["linux-aarch64", "linux-armv7", "linux-riscv64"])
def test_logits_match_on_other_processors(tmp_path, board):
    folders = [
        write_checkpoint(tmp_path / str(index), MODELS[name][0], **MODELS[name][1])
        for index, name in enumerate(["llama3", "qwen2 in bfloat16 shards", "odd sizes"])
    ]
    cases = [(convert(folder, chunk=19).data, [TOKENS[:19]]) for folder in folders]
    for folder, result in zip(folders, emulate_many(cases, board), strict=True):
        expected = reference_logits(folder, TOKENS[:19])[-1]
        np.testing.assert_allclose(result.outputs[0].ravel(), expected, atol=2e-4)
