"""Quantizing with text: measure every matrix, choose its width, and then round it."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...graph import Array
from ...graph.ops.dense import Grouping, Matrix
from ..samples import Progress
from .allocation import Options, allocate
from .balancing import balance
from .curvature import Curvature, Sweep
from .decoder import Decoder, Layer, Role
from .rounding import estimate_divergences, round_carefully
from .stored import EMBEDDING, HEAD, StoredDecoder, matrix_name, store_decoder


@dataclass(frozen=True)
class Allowance:
    """The groupings that a matrix may take, and the bytes that all may take together."""

    groupings: tuple[Grouping, ...]
    most_bytes: int


class _Shelf:
    """Curvatures by their matrices' names, in files, since together they outweigh the model."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, name: str, curvature: Curvature) -> None:
        np.savez(self._folder / f"{name}.npz", curvature.inputs, curvature.outputs)

    def get(self, name: str) -> Curvature:
        with np.load(self._folder / f"{name}.npz") as arrays:
            return Curvature(*arrays.values())


def quantize_decoder(
    decoder: Decoder, tokens: Array, allowance: Allowance, progress: Progress
) -> StoredDecoder:
    """`tokens` is `[sequences, length]`."""
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as folder:
        shelf = _Shelf(Path(folder))
        options = _measure(decoder, tokens, allowance.groupings, shelf, progress)
        return _round(decoder, allocate(options, allowance.most_bytes), shelf, progress)


def _measure(
    decoder: Decoder,
    tokens: Array,
    groupings: tuple[Grouping, ...],
    shelf: _Shelf,
    progress: Progress,
) -> dict[str, Options]:
    options = {}

    def offer(name: str, weights: Array, curvature: Curvature) -> None:
        options[name] = Options(weights.shape, estimate_divergences(weights, groupings, curvature))

    sweep = Sweep(decoder, tokens, progress)
    head = sweep.head()
    for index, layer, curvatures in sweep.layers():
        balanced, balanced_curvatures = balance(layer, curvatures, decoder.heads)
        for role in Role:
            name = matrix_name(index, role)
            shelf.put(name, curvatures[role])
            offer(name, balanced.linears[role].weights, balanced_curvatures[role])
    if decoder.is_tied:
        head = _tied(head, sweep.embedding())
    else:
        shelf.put(EMBEDDING, sweep.embedding())
        offer(EMBEDDING, decoder.embedding, shelf.get(EMBEDDING))
    shelf.put(HEAD, head)
    offer(HEAD, decoder.head, head)
    return options


def _tied(head: Curvature, embedding: Curvature) -> Curvature:
    """Both uses weigh a row by about its token's frequency, so their columns' weights add."""
    total = head.outputs.sum() + 1e-30
    return Curvature(head.inputs * total + embedding.inputs, head.outputs / total)


def _round(
    decoder: Decoder, groupings: Mapping[str, Grouping], shelf: _Shelf, progress: Progress
) -> StoredDecoder:
    # Those of the layer that was loaded last, until each has been used.
    balanced: dict[str, Curvature] = {}

    def load_layer(index: int) -> Layer:
        measured = {role: shelf.get(matrix_name(index, role)) for role in Role}
        layer, curvatures = balance(decoder.load_layer(index), measured, decoder.heads)
        balanced.update({matrix_name(index, role): curvatures[role] for role in Role})
        return layer

    def store(name: str, weights: Array) -> Matrix:
        curvature = balanced.pop(name, None) or shelf.get(name)
        return round_carefully(weights, groupings[name], curvature).matrix(name)

    return store_decoder(replace(decoder, load_layer=load_layer), store, "Rounding", progress)
