"""What config.json says about a model, and whether we can run it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ....graph.ops.attention import Heads, Rope
from ....runtime.errors import ConversionError
from .rotary import read_rotary
from .settings import Settings

CONFIG = "config.json"
_CLASSES = {"llama": "LlamaForCausalLM", "qwen2": "Qwen2ForCausalLM"}
_LARGEST_HEAD = 4096


@dataclass(frozen=True, eq=False)
class Config:
    vocabulary: int
    width: int
    mlp_width: int
    layer_count: int
    heads: Heads
    rope: Rope
    epsilon: float
    longest_context: int
    is_tied: bool
    qkv_bias: bool
    output_bias: bool
    mlp_bias: bool


def read_config(path: Path) -> Config:
    config = Settings.read(path)
    is_qwen = _family(config) == "qwen2"
    _require_plain(config)
    width, queries = config.count("hidden_size"), config.count("num_attention_heads")
    keys = config.count("num_key_value_heads", queries)
    size = config.count("head_dim", width // queries)
    if queries % keys or size % 2 or size > _LARGEST_HEAD:
        config.refuse(
            f"{queries} query heads and {keys} key heads of size {size}",
            f"Key heads must divide query heads, and the size be even, up to {_LARGEST_HEAD}.",
        )
    rotary = read_rotary(config, size)
    longest = rotary.longest_context
    # Within its window, sliding attention is full attention.
    if is_qwen and config.flag("use_sliding_window") and config.get("sliding_window"):
        longest = min(longest, config.count("sliding_window"))
    return Config(
        vocabulary=config.count("vocab_size"),
        width=width,
        mlp_width=config.count("intermediate_size"),
        layer_count=config.count("num_hidden_layers"),
        heads=Heads(queries, keys, size),
        rope=Rope(tuple(rotary.frequencies.tolist()), rotary.gain),
        epsilon=config.number("rms_norm_eps", 1e-6),
        longest_context=longest,
        is_tied=config.flag("tie_word_embeddings"),
        qkv_bias=is_qwen or config.flag("attention_bias"),
        output_bias=not is_qwen and config.flag("attention_bias"),
        mlp_bias=not is_qwen and config.flag("mlp_bias"),
    )


def _family(config: Settings) -> str:
    classes = config.get("architectures")
    named = classes[0] if isinstance(classes, list) and classes else None
    kind = config.get("model_type")
    for family, name in _CLASSES.items():
        if (kind, named) in ((family, name), (family, None), (None, name)):
            return family
    found = " ".join(filter(None, [named and str(named), kind and f"(model_type {kind!r})"]))
    raise ConversionError(
        f"{config.path} names {f'the unsupported architecture {found}' if found else 'no model'}. "
        f"The supported architectures are {' and '.join(_CLASSES.values())}: Llama, SmolLM and "
        "Qwen2. Export an encoder or a vision model to ONNX, and convert that."
    )


def _require_plain(config: Settings) -> None:
    activation = config.get("hidden_act", "silu")
    if activation not in ("silu", "swish"):
        config.refuse(f"the activation {activation!r}", "hidden_act must be 'silu'.")
    if config.get("quantization_config"):
        config.refuse(
            "weights that are quantized already", "Convert the float model, with --quantize."
        )
    if config.flag("rope_interleaved"):
        config.refuse("interleaved RoPE", "rope_interleaved must be false.")
