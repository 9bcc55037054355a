"""Tiny Hugging Face checkpoints with random weights, a tokenizer and a chat template.

folder = write_checkpoint(tmp_path, QWEN2, shards=3, num_hidden_layers=1)
expected = reference_logits(folder, tokens)  # from language_reference
"""

import json
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

LLAMA = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": 64,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "tie_word_embeddings": True,
    "vocab_size": 320,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
# Biases on Q, K and V, and a head of its own.
QWEN2 = LLAMA | {
    "architectures": ["Qwen2ForCausalLM"],
    "model_type": "qwen2",
    "hidden_size": 96,
    "num_attention_heads": 3,
    "num_key_value_heads": 1,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1000000.0,
    "tie_word_embeddings": False,
    "use_sliding_window": False,
}

SPECIAL_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
_WORDS = (
    "Ġthe Ġand Ġof Ġto Ġin Ġis Ġit Ġthat Ġwith Ġfor Ġon Ġmodel Ġsmall Ġruns user assistant "
    "Hello Ġworld ing er ĠĠ Ġwas Ġas Ġby"
)
_TYPES = {"float32": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}


def write_checkpoint(folder, config=LLAMA, *, dtype="float32", shards=1, seed=0, **changes):
    """`changes` replace keys of `config`. Gives the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    config = config | changes | {"torch_dtype": dtype}
    weights = random_weights(config, seed)
    write_weights(folder, {name: w.astype(_TYPES[dtype]) for name, w in weights.items()}, shards)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": 2}))
    (folder / "tokenizer.json").write_text(_tokenizer_json(), encoding="utf-8")
    settings = {"chat_template": CHAT_TEMPLATE, "eos_token": SPECIAL_TOKENS[2]}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


def random_weights(config, seed=0):
    """Scaled so that attention is peaked, and every part changes the logits."""
    rng = np.random.default_rng(seed)
    width, hidden = config["hidden_size"], config["intermediate_size"]
    head = config.get("head_dim") or width // config["num_attention_heads"]
    queries, keys = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    weights = {}

    def linear(name, rows, columns, gain=1.0, bias=False):
        weights[f"{name}.weight"] = rng.normal(0, gain / columns**0.5, (rows, columns))
        if bias:
            weights[f"{name}.bias"] = rng.normal(0, 0.3, rows)

    def norm(name):
        weights[f"{name}.weight"] = rng.uniform(0.5, 1.5, width)

    linear("model.embed_tokens", config["vocab_size"], width, 2.0)
    attention_bias, mlp_bias = config.get("attention_bias"), config.get("mlp_bias")
    qkv_bias = attention_bias or config["model_type"] == "qwen2"
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        norm(f"{layer}.input_layernorm")
        linear(f"{layer}.self_attn.q_proj", queries, width, 1.3, qkv_bias)
        linear(f"{layer}.self_attn.k_proj", keys, width, 1.3, qkv_bias)
        linear(f"{layer}.self_attn.v_proj", keys, width, 1.0, qkv_bias)
        linear(f"{layer}.self_attn.o_proj", width, queries, 0.5, attention_bias)
        norm(f"{layer}.post_attention_layernorm")
        linear(f"{layer}.mlp.gate_proj", hidden, width, 1.0, mlp_bias)
        linear(f"{layer}.mlp.up_proj", hidden, width, 1.0, mlp_bias)
        linear(f"{layer}.mlp.down_proj", width, hidden, 0.5, mlp_bias)
    norm("model.norm")
    if not config["tie_word_embeddings"]:
        linear("lm_head", config["vocab_size"], width, 2.0)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def write_weights(folder, weights, shards=1):
    if shards == 1:
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        return
    files = [f"model-{index + 1:05}-of-{shards:05}.safetensors" for index in range(shards)]
    places = {name: files[at * shards // len(weights)] for at, name in enumerate(weights)}
    for file in files:
        part = {name: values for name, values in weights.items() if places[name] == file}
        save_file(part, folder / file, {"format": "pt"})
    index = {"metadata": {}, "weight_map": places}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))


@cache
def _tokenizer_json():
    """Byte-level BPE of at most 320 tokens, whose merges spell a few words from the left."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*SPECIAL_TOKENS, *map(chr, printable), *map(chr, range(256, 512 - len(printable)))]
    merges = []
    for word in _WORDS.split():
        for end in range(2, len(word) + 1):
            if word[:end] not in tokens and len(tokens) < LLAMA["vocab_size"]:
                tokens.append(word[:end])
                merges.append(f"{word[: end - 1]} {word[end - 1]}")
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [
                {"id": index, "content": token, "special": True, **flags}
                for index, token in enumerate(SPECIAL_TOKENS)
            ],
            "normalizer": None,
            "pre_tokenizer": level | {"use_regex": True},
            "post_processor": None,
            "decoder": level | {"use_regex": True},
            "model": {
                "type": "BPE",
                "vocab": {token: index for index, token in enumerate(tokens)},
                "merges": merges,
            },
        }
    )
