"""How attention keeps keys and values: in blocks of tokens, as the kernels read them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np

from ..tensor import Array, DType, Shape, Tensor

BLOCK_TOKENS = 16


class CacheType(Enum):
    """The types of keys and of values. Integers have a scale for each token and head."""

    FLOAT32 = ("float32", "float32")
    INT16 = ("int16", "int16")
    # Keys have outlying channels, and their error passes through an exponential.
    MIXED = ("int16", "int8")
    INT8 = ("int8", "int8")

    @property
    def keys(self) -> DType:
        return np.dtype(self.value[0])

    @property
    def values(self) -> DType:
        return np.dtype(self.value[1])


@dataclass(frozen=True)
class CacheLayout:
    """Bytes of the shape [heads, blocks, bytes of a block]."""

    type: CacheType
    heads: int
    head_size: int
    tokens: int

    @property
    def block(self) -> DType:
        """Keys are transposed, so that both of attention's products run along 16 lanes."""
        padded = -(-self.head_size // BLOCK_TOKENS) * BLOCK_TOKENS
        return np.dtype(
            [
                ("key_scales", np.float32, (BLOCK_TOKENS,)),
                ("value_scales", np.float32, (BLOCK_TOKENS,)),
                ("keys", self.type.keys, (self.head_size, BLOCK_TOKENS)),
                ("values", self.type.values, (BLOCK_TOKENS, padded)),
            ]
        )

    @property
    def shape(self) -> Shape:
        return (self.heads, -(-self.tokens // BLOCK_TOKENS), self.block.itemsize)

    def tensor(self, name: str) -> Tensor:
        return Tensor(name, self.shape, np.dtype(np.uint8))

    def stored(self, cache: Array, position: int, keys: Array, values: Array) -> Array:
        """A copy of `cache` with [tokens, heads, head size] keys and values from `position` on."""
        cache = np.array(cache)
        blocks = cache.view(self.block)[..., 0]
        block, lane = np.divmod(position + np.arange(len(keys)), BLOCK_TOKENS)
        steps, scales = _quantize(keys, self.type.keys)
        blocks["keys"][:, block, :, lane] = steps
        blocks["key_scales"][:, block, lane] = scales.T
        steps, scales = _quantize(values, self.type.values)
        blocks["values"][:, block, lane, : self.head_size] = steps.swapaxes(0, 1)
        blocks["value_scales"][:, block, lane] = scales.T
        return cache

    def loaded(self, cache: Array, count: int) -> tuple[Array, Array]:
        """The first `count` keys and values, each as [heads, tokens, head size]."""
        blocks = cache.view(self.block)[:, : -(-count // BLOCK_TOKENS), 0]
        keys = blocks["keys"].swapaxes(2, 3) * blocks["key_scales"][..., None]
        values = blocks["values"][..., : self.head_size] * blocks["value_scales"][..., None]
        shape = (self.heads, -1, self.head_size)
        return keys.reshape(shape)[:, :count], values.reshape(shape)[:, :count]


def _quantize(real: Array, dtype: DType) -> tuple[Array, Array]:
    real = real.astype(np.float32)
    if dtype.kind == "f":
        return real, np.ones(real.shape[:-1], np.float32)
    scales = np.abs(real).max(-1) / np.float32(np.iinfo(dtype).max)
    return np.rint(real / np.where(scales > 0, scales, 1)[..., None]).astype(dtype), scales
