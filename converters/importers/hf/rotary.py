"""The frequencies of rotary positions, under the scalings that stretch a model's context."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....graph import Array
from .settings import Settings

_KINDS = ("default", "linear", "dynamic", "llama3", "yarn")


@dataclass(frozen=True, eq=False)
class Rotary:
    frequencies: Array
    longest_context: int
    # YaRN lengthens queries and keys alike.
    gain: float = 1.0


def read_rotary(config: Settings, head_size: int) -> Rotary:
    rope = config.section("rope_scaling" if config.get("rope_scaling") else "rope_parameters")
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind not in _KINDS:
        config.refuse(f"the RoPE scaling {kind!r}", f"These are: {', '.join(_KINDS)}.")
    if rope.number("partial_rotary_factor", config.number("partial_rotary_factor", 1)) != 1:
        config.refuse("RoPE on a part of each head", "partial_rotary_factor must be 1.")
    base = rope.number("rope_theta", config.number("rope_theta", 10_000))
    plain = base ** (-np.arange(0, head_size, 2) / head_size)
    longest = config.count("max_position_embeddings", 2048)
    # Dynamic scaling changes nothing until the context outgrows `longest`.
    if kind in ("default", "dynamic"):
        return Rotary(plain, longest)
    factor = rope.number("factor")
    if kind == "linear":
        return Rotary(plain / factor, int(longest * max(factor, 1)))
    trained = rope.count("original_max_position_embeddings", longest)
    if kind == "llama3":
        low, high = rope.number("low_freq_factor"), rope.number("high_freq_factor")
        kept = _ramp(trained * plain / math.tau, low, high)
        return Rotary(plain * (kept + (1 - kept) / factor), longest)
    kept = 1 - _ramp(np.arange(len(plain)), *_yarn_band(rope, base, head_size, trained))
    frequencies = plain * (kept + (1 - kept) / factor)
    return Rotary(frequencies, max(longest, int(trained * factor)), _yarn_gain(rope, factor))


def _ramp(values: Array, start: float, end: float) -> Array:
    return np.asarray(np.clip((values - start) / max(end - start, 1e-3), 0, 1))


def _yarn_band(rope: Settings, base: float, head_size: int, trained: int) -> tuple[float, float]:
    """The pairs that turn `beta_fast` and `beta_slow` times within the trained context."""
    first, last = (
        head_size * math.log(trained / (turns * math.tau)) / (2 * math.log(base) or 1)
        for turns in (rope.number("beta_fast", 32), rope.number("beta_slow", 1))
    )
    if rope.flag("truncate", True):
        first, last = math.floor(first), math.ceil(last)
    return max(first, 0), min(last, head_size - 1)


def _yarn_gain(rope: Settings, factor: float) -> float:
    growth = 0.1 * math.log(max(factor, 1))
    gain = 1 + growth
    if rope.get("mscale") and rope.get("mscale_all_dim"):
        gain = (1 + growth * rope.number("mscale")) / (1 + growth * rope.number("mscale_all_dim"))
    return rope.number("attention_factor", gain)
