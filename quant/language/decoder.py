"""A decoder of the Llama family, whose layers are loaded one at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from ...graph import Array
from ...graph.ops.attention import Heads, Rope


@dataclass(frozen=True, eq=False)
class Linear:
    weights: Array  # [outputs, inputs]
    bias: Array | None = None

    def __call__(self, inputs: Array) -> Array:
        outputs: Array = inputs @ self.weights.T
        if self.bias is not None:
            outputs += self.bias
        return outputs


class Role(StrEnum):
    """A layer's projections. Those that read the same input are joined."""

    QKV = "qkv"
    OUTPUT = "output"
    GATE_UP = "gate_up"
    DOWN = "down"


@dataclass(frozen=True, eq=False)
class Layer:
    attention_norm: Array
    mlp_norm: Array
    linears: Mapping[Role, Linear]


@dataclass(frozen=True, eq=False)
class Decoder:
    """The tables, `[vocabulary, width]`, keep their stored type. All else is float32."""

    heads: Heads
    rope: Rope
    epsilon: float
    layer_count: int
    load_layer: Callable[[int], Layer]
    final_norm: Array
    embedding: Array
    head: Array

    @property
    def is_tied(self) -> bool:
        return self.head is self.embedding
