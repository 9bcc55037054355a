"""A decoder's graph for each entry point. They share their constants and their caches."""

from __future__ import annotations

import numpy as np

from ....graph import Builder, Entry, Graph, State, Tensor
from ....graph.bundle import span_tensor
from ....graph.ops.attention import CausalAttention
from ....graph.ops.binary import Binary, BinaryFunction
from ....graph.ops.gate import Gate
from ....graph.ops.key_value_cache import CacheType
from ....graph.ops.normalization import Norm, NormKind
from ....graph.ops.tokens import LastToken
from ....quant.language.decoder import Role
from ....quant.language.stored import StoredDecoder, StoredLayer
from .config import Config

# Each scored token has a row of logits in the arena.
_MOST_SCORED = 8


def build_entries(
    config: Config, stored: StoredDecoder, context: int, chunk: int, cache: CacheType
) -> tuple[Entry, ...]:
    heads = config.heads
    attention = CausalAttention(heads, heads.size**-0.5, context, cache, config.rope)
    caches = [attention.layout.tensor(f"{layer.name}.cache") for layer in stored.layers]

    def entry(name: str, length: int, *, only_last: bool = False) -> Entry:
        tracer = _Tracer(attention, Norm(NormKind.RMS, 1, config.epsilon))
        return Entry(name, tracer.graph(stored, caches, length, only_last), length)

    return (
        entry("prefill", chunk, only_last=chunk > 1),
        entry("decode", 1),
        entry("score", min(chunk, _MOST_SCORED)),
    )


class _Tracer:
    def __init__(self, attention: CausalAttention, norm: Norm) -> None:
        self._attention = attention
        self._norm = norm
        self._builder = Builder()
        self._span = span_tensor()
        self._states: list[State] = []

    def graph(
        self, stored: StoredDecoder, caches: list[Tensor], length: int, only_last: bool
    ) -> Graph:
        builder = self._builder
        tokens = Tensor("tokens", (length,), np.dtype(np.int32))
        stream = stored.embedding.look_up(builder, tokens, "embedding")
        for layer, cache in zip(stored.layers, caches, strict=True):
            mixed = self._attend(layer, stream, cache)
            if only_last and cache is caches[-1]:
                # The other tokens have now left all that later ones need of them.
                stream, mixed = self._last_token(stream), self._last_token(mixed)
            stream = self._added(stream, self._project(layer, Role.OUTPUT, mixed))
            stream = self._feed_forward(layer, stream)
        logits = stored.head.multiply(
            builder, self._normed(stream, stored.final_norm), name="logits"
        )
        return Graph(tuple(builder.nodes), (tokens, self._span), (logits,), tuple(self._states))

    def _attend(self, layer: StoredLayer, stream: Tensor, cache: Tensor) -> Tensor:
        qkv = self._project(layer, Role.QKV, self._normed(stream, layer.attention_norm))
        mixed, following = self._builder.add_all(
            self._attention, qkv, cache, self._span, name=f"{layer.name}.attention"
        )
        self._states.append(State(cache, following, None))
        return mixed

    def _last_token(self, values: Tensor) -> Tensor:
        return self._builder.add(LastToken(), values, self._span, name=f"{values.name}.last")

    def _feed_forward(self, layer: StoredLayer, stream: Tensor) -> Tensor:
        gate_up = self._project(layer, Role.GATE_UP, self._normed(stream, layer.mlp_norm))
        hidden = self._builder.add(Gate(), gate_up, name=f"{layer.name}.gate")
        return self._added(stream, self._project(layer, Role.DOWN, hidden))

    def _project(self, layer: StoredLayer, role: Role, values: Tensor) -> Tensor:
        name = f"{layer.name}.{role}"
        return layer.matrices[role].multiply(self._builder, values, layer.biases.get(role), name)

    def _normed(self, stream: Tensor, gains: Tensor) -> Tensor:
        return self._builder.add(self._norm, stream, gains, name=gains.name)

    def _added(self, stream: Tensor, change: Tensor) -> Tensor:
        add = Binary(BinaryFunction.ADD)
        return self._builder.add(add, stream, change, name=f"{change.name}.residual")
