"""Fused float attention. A tensor's last axis holds one token's heads, side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Node
from ..tensor import Array, DType, GraphError, Shape, Tensor
from .key_value_cache import CacheLayout, CacheType
from .primitive import INT32, Primitive


@dataclass(frozen=True)
class Heads:
    """Each of the `keys` heads of keys and values serves a run of the `queries` heads."""

    queries: int
    keys: int
    size: int

    def __post_init__(self) -> None:
        if min(self.queries, self.keys, self.size) < 1 or self.queries % self.keys:
            raise GraphError(
                f"{self.queries} heads of size {self.size} cannot share {self.keys} heads of keys"
            )

    @property
    def widths(self) -> tuple[int, int, int]:
        """Of a token's queries, keys and values."""
        return self.queries * self.size, self.keys * self.size, self.keys * self.size

    def require(self, sources: Sequence[Tensor]) -> None:
        """Queries, keys and values, or one tensor with the three side by side."""
        if len(sources) not in (1, 3):
            raise GraphError("it takes queries, keys and values, as three tensors or as one")
        widths = self.widths if len(sources) == 3 else (sum(self.widths),)
        for tensor, width in zip(sources, widths, strict=True):
            if tensor.shape[-1:] != (width,) or tensor.size == 0:
                raise GraphError(f"{tensor.name!r} must hold tokens of {width} values")
        if len(sources) == 3 and sources[1].shape != sources[2].shape:
            raise GraphError("keys and values differ in shape")

    def split(self, sources: Sequence[Array]) -> list[Array]:
        """Queries, keys and values as [tokens, heads, size]."""
        if len(sources) == 1:
            sources = np.split(sources[0], np.cumsum(self.widths[:2]), -1)
        return [each.reshape(-1, each.shape[-1] // self.size, self.size) for each in sources]


@dataclass(frozen=True)
class Rope:
    """Rotary positions. With n frequencies, a head's values i and i + n turn together.

    Their angle is position * frequencies[i], and they grow by `magnitude`. Values from 2 n on stay.
    """

    frequencies: tuple[float, ...] = ()
    magnitude: float = 1.0

    def apply(self, heads: Array, position: int) -> Array:
        pairs = len(self.frequencies)
        angles = np.outer(position + np.arange(len(heads)), self.frequencies)[:, None]
        cosine, sine = self.magnitude * np.cos(angles), self.magnitude * np.sin(angles)
        low, high, rest = np.split(heads, [pairs, 2 * pairs], -1)
        return np.concatenate([low * cosine - high * sine, high * cosine + low * sine, rest], -1)


@dataclass(frozen=True)
class Attention(Primitive):
    """softmax(scale * queries . keys + mask) . values, where every token sees every key.

    Inputs: queries, keys and values (or one tensor of the three), then perhaps a mask that
    broadcasts to [batch, heads, queries, keys]. With three axes or more, the first is the batch.
    A query whose keys are all masked with minus infinity gives zeros.
    """

    heads: Heads
    scale: float

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        sources = inputs if len(inputs) % 2 else inputs[:-1]
        self.heads.require(sources)
        if batch_of(sources[0].shape) != batch_of(sources[-1].shape):
            raise GraphError("queries and keys differ in their batch")
        if len(sources) < len(inputs):
            mask, scores = inputs[-1].shape, self.score_shape(inputs)
            pairs = zip(reversed(mask), reversed(scores), strict=False)
            if len(mask) > 4 or any(have not in (1, want) for have, want in pairs):
                raise GraphError(f"the mask's shape {mask} does not broadcast to {scores}")
        return [(*inputs[0].shape[:-1], self.heads.widths[0])]

    def score_shape(self, inputs: Sequence[Tensor]) -> Shape:
        queries, keys = inputs[0].shape, inputs[1 if len(inputs) > 2 else 0].shape
        batch = batch_of(queries)
        return (batch, self.heads.queries, tokens_of(queries) // batch, tokens_of(keys) // batch)

    def macs(self, node: Node) -> int:
        return 2 * math.prod(self.score_shape(node.inputs)) * self.heads.size

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        sources, mask = (inputs, np.zeros(())) if len(inputs) % 2 else (inputs[:-1], inputs[-1])
        batch = batch_of(inputs[0].shape)
        queries, keys, values = (
            each.reshape(batch, -1, *each.shape[1:]).swapaxes(1, 2)
            for each in self.heads.split(sources)
        )
        result = _attend(queries.astype(np.float64) * self.scale, keys, values, mask)
        return [result.swapaxes(1, 2).reshape(*inputs[0].shape[:-1], -1)]


@dataclass(frozen=True)
class CausalAttention(Primitive):
    """Attention of new tokens to themselves and to those before, whose keys a cache holds.

    Inputs: queries, keys and values (or one tensor of the three), the cache, and the int32 span
    {position, length}. Outputs: the result, and the cache with the first `length` tokens added.
    """

    heads: Heads
    scale: float
    context: int
    cache: CacheType = CacheType.MIXED
    rope: Rope = Rope()

    @property
    def layout(self) -> CacheLayout:
        return CacheLayout(self.cache, self.heads.keys, self.heads.size, self.context)

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        self.heads.require(inputs[:-2])
        *sources, cache, span = inputs
        if tokens_of(sources[0].shape) != tokens_of(sources[-1].shape):
            raise GraphError("queries and keys differ in their count of tokens")
        if 2 * len(self.rope.frequencies) > self.heads.size:
            raise GraphError(f"a head of {self.heads.size} has fewer pairs than RoPE's frequencies")
        if (cache.shape, cache.dtype) != (self.layout.shape, np.dtype(np.uint8)):
            raise GraphError(f"the cache must be uint8 of the shape {self.layout.shape}")
        if (span.size, span.dtype) != (2, INT32):
            raise GraphError("the span must be two int32 values")
        return [(*sources[0].shape[:-1], self.heads.widths[0]), cache.shape]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [inputs[0].dtype, inputs[-2].dtype]

    def macs(self, node: Node) -> int:
        """With the context half full."""
        return node.output.size * self.context

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        *sources, cache, span = inputs
        position, length = span.ravel().tolist()
        queries, keys, values = (each[:length] for each in self.heads.split(sources))
        end = position + len(queries)
        if position < 0 or end > self.context:
            raise GraphError(f"tokens {position} to {end} lie outside a context of {self.context}")
        cache = self.layout.stored(cache, position, self.rope.apply(keys, position), values)
        mask = np.where(np.arange(end) > np.arange(position, end)[:, None], -np.inf, 0)
        queries = self.rope.apply(queries, position).swapaxes(0, 1) * self.scale
        seen = _attend(queries, *self.layout.loaded(cache, end), mask).swapaxes(0, 1)
        result = np.zeros((tokens_of(sources[0].shape), *seen.shape[1:]), np.float32)
        result[:length] = seen
        return [result.reshape(*sources[0].shape[:-1], -1), cache]


def batch_of(shape: Shape) -> int:
    return shape[0] if len(shape) > 2 else 1


def tokens_of(shape: Shape) -> int:
    return math.prod(shape[:-1])


def _attend(queries: Array, keys: Array, values: Array, mask: Array) -> Array:
    """Each is [..., heads, tokens, size]."""
    group = queries.shape[-3] // keys.shape[-3]
    keys, values = (np.repeat(each.astype(np.float64), group, -3) for each in (keys, values))
    scores = queries @ keys.swapaxes(-1, -2) + mask
    scores -= scores.max(-1, keepdims=True, initial=np.finfo(np.float32).min)
    weights = np.exp(scores, out=scores)
    return np.asarray(weights @ values / np.maximum(weights.sum(-1, keepdims=True), 1))
