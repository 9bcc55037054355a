"""A decoder's constants as a graph takes them, and the two ways to them that need no text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...graph import Array, Tensor
from ...graph.ops.dense import Grouping, Matrix
from ..samples import Progress
from .decoder import Decoder, Layer, Role
from .rounding import round_plainly

EMBEDDING = "embedding"
HEAD = "head"

# From a matrix's name and its float weights.
Store = Callable[[str, Array], Matrix]


@dataclass(frozen=True, eq=False)
class StoredLayer:
    name: str
    attention_norm: Tensor
    mlp_norm: Tensor
    matrices: Mapping[Role, Matrix]
    biases: Mapping[Role, Tensor]


@dataclass(frozen=True, eq=False)
class StoredDecoder:
    embedding: Matrix
    layers: tuple[StoredLayer, ...]
    final_norm: Tensor
    head: Matrix

    @property
    def matrices(self) -> set[Matrix]:
        inner = (matrix for layer in self.layers for matrix in layer.matrices.values())
        return {self.embedding, self.head, *inner}


def matrix_name(index: int, role: Role) -> str:
    return f"layers.{index}.{role}"


def store_floats(decoder: Decoder, progress: Progress) -> StoredDecoder:
    return store_decoder(decoder, Matrix.of_floats, "Reading", progress)


def store_rounded(
    decoder: Decoder, layers: Grouping, head: Grouping, progress: Progress
) -> StoredDecoder:
    def store(name: str, weights: Array) -> Matrix:
        return round_plainly(weights, head if name == HEAD else layers).matrix(name)

    return store_decoder(decoder, store, "Rounding", progress)


def store_decoder(decoder: Decoder, store: Store, step: str, progress: Progress) -> StoredDecoder:
    """A tied table is stored once, as the head."""
    layers = []
    for index in range(decoder.layer_count):
        progress(step, index, decoder.layer_count)
        layers.append(_store_layer(decoder.load_layer(index), index, store))
    head = store(HEAD, decoder.head)
    embedding = head if decoder.is_tied else store(EMBEDDING, decoder.embedding)
    return StoredDecoder(
        embedding, tuple(layers), Tensor.constant("norm", decoder.final_norm), head
    )


def _store_layer(layer: Layer, index: int, store: Store) -> StoredLayer:
    name = f"layers.{index}"
    return StoredLayer(
        name,
        Tensor.constant(f"{name}.attention_norm", layer.attention_norm),
        Tensor.constant(f"{name}.mlp_norm", layer.mlp_norm),
        {role: store(matrix_name(index, role), layer.linears[role].weights) for role in Role},
        {
            role: Tensor.constant(f"{matrix_name(index, role)}.bias", linear.bias)
            for role, linear in layer.linears.items()
            if linear.bias is not None
        },
    )
