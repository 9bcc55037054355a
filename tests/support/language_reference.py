"""The forward pass of Llama and Qwen2 in float64. It shares no code with the importer."""

import json
import math
from pathlib import Path

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from safetensors.numpy import load_file


def reference_logits(folder, tokens):
    """[len(tokens), vocabulary], from an empty context."""
    config = json.loads((Path(folder) / "config.json").read_text())
    weights = {}
    for path in Path(folder).glob("*.safetensors"):
        weights |= load_file(path)

    def linear(x, name):
        y = x @ weights[f"{name}.weight"].astype(np.float64).T
        return y + weights.get(f"{name}.bias", np.zeros(1)).astype(np.float64)

    def norm(x, name):
        size = np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + config["rms_norm_eps"])
        return x / size * weights[f"{name}.weight"].astype(np.float64)

    x = weights["model.embed_tokens.weight"][np.asarray(tokens)].astype(np.float64)
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        y = norm(x, f"{layer}.input_layernorm")
        q, k, v = (linear(y, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        x = x + linear(_attend(q, k, v, config), f"{layer}.self_attn.o_proj")
        y = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = linear(y, f"{layer}.mlp.gate_proj"), linear(y, f"{layer}.mlp.up_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    return linear(norm(x, "model.norm"), head)


def _attend(q, k, v, config):
    count, heads = len(q), config["num_attention_heads"]
    size = q.shape[1] // heads
    q, k, v = (part.reshape(count, -1, size).transpose(1, 0, 2) for part in (q, k, v))
    turns = _turns(config, size, count)
    q, k = _rotate(q, turns), _rotate(k, turns)
    k, v = (np.repeat(part, heads // len(part), axis=0) for part in (k, v))
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(size)
    scores = np.where(np.tri(count, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = shares / shares.sum(axis=-1, keepdims=True) @ v
    return mixed.transpose(1, 0, 2).reshape(count, -1)


def _rotate(x, turns):
    """A head's two halves are the real and the imaginary parts."""
    real, imaginary = np.split(x, 2, axis=-1)
    turned = (real + 1j * imaginary) * turns
    return np.concatenate([turned.real, turned.imag], axis=-1)


def _turns(config, size, count):
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = rope.get("rope_theta") or config["rope_theta"]
    kind = rope.get("rope_type") or rope.get("type") or "default"
    speeds = [_speed(kind, rope, base, pair, size) for pair in range(size // 2)]
    gain = 1.0
    if kind == "yarn":
        gain = rope.get("attention_factor") or 1 + 0.1 * math.log(rope["factor"])
    return gain * np.exp(1j * np.outer(np.arange(count), speeds))


def _speed(kind, rope, base, pair, size):
    """Radians a token. Dynamic scaling starts only past the trained length."""
    speed = base ** (-2 * pair / size)
    if kind in ("default", "dynamic"):
        return speed
    slowed = speed / rope["factor"]
    if kind == "linear":
        return slowed
    trained = rope["original_max_position_embeddings"]
    if kind == "llama3":
        band = [rope["low_freq_factor"], rope["high_freq_factor"]]
        return float(np.interp(trained * speed / math.tau, band, [slowed, speed]))
    assert kind == "yarn"
    fast, slow = (
        size * math.log(trained / (circles * math.tau)) / (2 * math.log(base))
        for circles in (rope.get("beta_fast", 32), rope.get("beta_slow", 1))
    )
    first, last = max(math.floor(fast), 0), min(math.ceil(slow), size - 1)
    return float(np.interp(pair, [first, last], [speed, slowed]))
