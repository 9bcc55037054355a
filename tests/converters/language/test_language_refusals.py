"""A checkpoint or an option that cannot work gets one message with the cause."""

import json
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import LLAMA, QWEN2, random_weights, write_checkpoint, write_weights
from command_line import DEMO_MODEL, error_of

from picoinfer.converters import convert
from picoinfer.runtime import ConversionError

NORM = "model.layers.1.input_layernorm.weight"
CONFIGS = {
    "architecture GPT2LMHeadModel.*LlamaForCausalLM": {
        "architectures": ["GPT2LMHeadModel"],
        "model_type": "gpt2",
    },
    "architecture LlamaForSequenceClass": {"architectures": ["LlamaForSequenceClassification"]},
    "names no model": {"architectures": None, "model_type": None},
    "activation 'gelu'": {"hidden_act": "gelu"},
    "quantized already": {"quantization_config": {"quant_method": "gptq"}},
    "RoPE scaling 'longrope'": {"rope_scaling": {"type": "longrope"}},
    "factor is missing": {"rope_scaling": {"type": "linear"}},
    "rope_scaling is 2, but must be an object": {"rope_scaling": 2},
    "part of each head": {"partial_rotary_factor": 0.5},
    "4 query heads and 3 key heads": {"num_key_value_heads": 3},
    'hidden_size is "64"': {"hidden_size": "64"},
    "vocab_size is missing": {"vocab_size": None},
    r"has the shape \(160, 64\)": {"intermediate_size": 128},
    "lacks the tensor model.layers.2": {"num_hidden_layers": 10**9},
    "lacks the tensor lm_head.weight": {"tie_word_embeddings": False},
    "holds model.layers.1.*no place": {"num_hidden_layers": 1},
}
OPTIONS = {
    "--context is 300.*at most 256": {"context": 300},
    "--context is 0": {"context": 0},
    "--chunk is 40.*context of 32": {"context": 32, "chunk": 40},
    "--kv-cache is 'int4'": {"kv_cache": "int4"},
    "--quantize is 'int2'.*int8, int4": {"quantize": "int2"},
    "mixed.*--flash": {"quantize": "mixed"},
    "--stream-input does not apply": {"stream_input": True},
    "--mean does not apply": {"mean": 0},
    "path of a text file": {"calibration": np.zeros(3)},
    "absent.txt cannot be read": {"calibration": "absent.txt"},
    "is not UTF-8 text": {"calibration": DEMO_MODEL},
    "takes at least .* --flash is 10,240": {"quantize": "int4", "flash": "10K"},
    "takes .* --flash is 10,240. --quantize mixed": {"flash": "10K"},
}


@pytest.fixture
def folder(tmp_path):
    return write_checkpoint(tmp_path / "tiny")


@pytest.mark.parametrize("message", CONFIGS)
def test_a_config_that_cannot_work_is_explained(folder, message):
    (folder / "config.json").write_text(json.dumps(LLAMA | CONFIGS[message]))
    with pytest.raises(ConversionError, match=message):
        convert(folder)


@pytest.mark.parametrize("message", OPTIONS)
def test_an_option_that_cannot_work_is_explained(folder, message):
    with pytest.raises(ConversionError, match=message):
        convert(folder, **OPTIONS[message])


def test_a_missing_shard_is_named_and_the_output_kept(tmp_path):
    folder = write_checkpoint(tmp_path / "tiny", QWEN2, shards=3)
    (folder / "model-00002-of-00003.safetensors").unlink()
    output = tmp_path / "tiny.pinf"
    output.write_bytes(b"PINF earlier")
    assert "model-00002-of-00003.safetensors" in error_of("convert", folder, "-o", output)
    assert output.read_bytes() == b"PINF earlier"
    (folder / "model.safetensors.index.json").unlink()
    assert "no model.safetensors.index.json" in error_of("convert", folder, "-o", output)


def test_an_index_may_name_only_files_beside_it(tmp_path):
    folder = write_checkpoint(tmp_path, shards=2)
    index = {"weight_map": {NORM: "../model.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(ConversionError, match="in its own folder"):
        convert(folder)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda data: data[:-100], "cut off or damaged"),
        ("model.safetensors", lambda data: b"", "cut off or damaged"),
        ("model.safetensors", lambda data: b"version https://git-lfs.x", "git lfs pull"),
        ("model.safetensors", None, "has no weights"),
        ("config.json", lambda data: data[:50], "not valid JSON"),
        ("config.json", lambda data: b"[]", "JSON object"),
        ("config.json", None, "no config.json"),
    ],
)
def test_a_damaged_or_absent_file_is_named(folder, name, change, message):
    path = folder / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(ConversionError, match=message):
        convert(folder)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.full(64, np.nan, np.float32), "probably damaged"),
        (np.full(64, -1e30, np.float32), "probably damaged"),
        (np.ones(64, np.int8), "the type I8"),
    ],
)
def test_a_tensor_that_is_not_plain_floats_is_named(folder, values, message):
    write_weights(folder, random_weights(LLAMA) | {NORM: values})
    with pytest.raises(ConversionError, match=f"{NORM} .*{message}"):
        convert(folder)


def test_a_sliding_window_bounds_the_context(tmp_path):
    folder = write_checkpoint(tmp_path, QWEN2, use_sliding_window=True, sliding_window=32)
    with pytest.raises(ConversionError, match="at most 32 tokens"):
        convert(folder, context=64)


def test_language_flags_are_refused_for_other_models():
    with pytest.raises(ConversionError, match="--context is only for a language model"):
        convert(DEMO_MODEL, context=64)


def test_the_missing_extra_is_named(folder, tmp_path):
    script = (
        "import sys; sys.modules.update(safetensors=None, regex=None, huggingface_hub=None);"
        "from picoinfer.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, "convert", folder, "-o", tmp_path / "tiny.pinf"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install 'picoinfer[llm]'" in done.stderr
