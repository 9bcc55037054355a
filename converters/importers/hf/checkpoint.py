"""A checkpoint's tensors, by the names that transformers gives them, as a decoder."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ....graph import Array, Shape
from ....quant.language.decoder import Decoder, Layer, Linear, Role
from ....runtime.errors import ConversionError
from .config import Config
from .shards import Shards

_EMBEDDING = "model.embed_tokens.weight"
_HEAD = "lm_head.weight"
_FINAL_NORM = "model.norm.weight"
_NORMS = ("input_layernorm.weight", "post_attention_layernorm.weight")


@dataclass(frozen=True)
class _Projection:
    """Stored matrices that read one input, with the rows of each."""

    parts: dict[str, int]
    columns: int
    has_bias: bool


def open_decoder(folder: Path, config: Config) -> Decoder:
    """Checks every tensor's shape and type now, and reads the layers when they are asked for."""
    shards = Shards(folder)
    unused = shards.names - {_HEAD}
    for name, shape in _tensors(config):
        shards.require(name, shape)
        unused.discard(name)
    # Old checkpoints store RoPE's frequencies, which follow from the config.
    if extra := sorted(name for name in unused if not name.endswith("rotary_emb.inv_freq")):
        raise ConversionError(
            f"{folder} holds {extra[0]}, which the model in its config.json has no place for. "
            "Check that both come from the same model."
        )
    embedding = shards.read(_EMBEDDING)
    return Decoder(
        config.heads,
        config.rope,
        config.epsilon,
        config.layer_count,
        partial(_load_layer, shards, config),
        shards.read(_FINAL_NORM).astype(np.float32),
        embedding,
        embedding if config.is_tied else shards.read(_HEAD),
    )


def _projections(config: Config) -> dict[Role, _Projection]:
    width, wide = config.width, config.mlp_width
    queries, keys, _ = config.heads.widths
    qkv = {"self_attn.q_proj": queries, "self_attn.k_proj": keys, "self_attn.v_proj": keys}
    gate_up = {"mlp.gate_proj": wide, "mlp.up_proj": wide}
    return {
        Role.QKV: _Projection(qkv, width, config.qkv_bias),
        Role.OUTPUT: _Projection({"self_attn.o_proj": width}, queries, config.output_bias),
        Role.GATE_UP: _Projection(gate_up, width, config.mlp_bias),
        Role.DOWN: _Projection({"mlp.down_proj": width}, wide, config.mlp_bias),
    }


def _tensors(config: Config) -> Iterator[tuple[str, Shape]]:
    yield _EMBEDDING, (config.vocabulary, config.width)
    yield _FINAL_NORM, (config.width,)
    if not config.is_tied:
        yield _HEAD, (config.vocabulary, config.width)
    for index in range(config.layer_count):
        prefix = f"model.layers.{index}"
        for name in _NORMS:
            yield f"{prefix}.{name}", (config.width,)
        for projection in _projections(config).values():
            for name, rows in projection.parts.items():
                yield f"{prefix}.{name}.weight", (rows, projection.columns)
                if projection.has_bias:
                    yield f"{prefix}.{name}.bias", (rows,)


def _load_layer(shards: Shards, config: Config, index: int) -> Layer:
    def joined(*names: str) -> Array:
        parts = [shards.read(f"model.layers.{index}.{name}").astype(np.float32) for name in names]
        return np.concatenate(parts)

    def linear(projection: _Projection) -> Linear:
        weights = joined(*(f"{name}.weight" for name in projection.parts))
        if not projection.has_bias:
            return Linear(weights)
        return Linear(weights, joined(*(f"{name}.bias" for name in projection.parts)))

    linears = {role: linear(projection) for role, projection in _projections(config).items()}
    return Layer(joined(_NORMS[0]), joined(_NORMS[1]), linears)
