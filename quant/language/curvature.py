"""How far an error in each matrix moves the model's predictions, measured on text.

An error E in a matrix adds about trace(E' G E H) / 2 nats a token to the KL divergence, where H
holds the moments of its inputs, and G those of the gradients at its outputs. That is the Kronecker
approximation of the Fisher information. One sweep up the layers and one down gives both.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...graph import Array
from ..samples import Progress
from ..spool import Spool
from .decoder import Decoder, Layer, Role
from .layer_pass import LayerPass, NormPass, Signals, softmax_in_place

_FLOAT = np.dtype(np.float32)
_TABLE_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Curvature:
    """`outputs` is only G's diagonal where there are too many rows to estimate the rest."""

    inputs: Array
    outputs: Array

    @property
    def row_weights(self) -> Array:
        return self.outputs if self.outputs.ndim == 1 else np.diagonal(self.outputs)

    def divergence(self, error: Array) -> float:
        outputs = self.outputs
        weighed = outputs[:, None] * error if outputs.ndim == 1 else outputs @ error
        return float(np.vdot(weighed, error @ self.inputs)) / 2


class _Sums:
    """A token counts by the product of its input's and its gradient's lengths.

    Plain moments would be ruled by the first token, whose activations are huge and whose gradients
    are small. The square of the product would leave too few tokens that count.
    """

    def __init__(self, *, diagonal: bool) -> None:
        self._diagonal = diagonal
        self._inputs: Array = np.zeros((), np.float32)
        self._outputs: Array = np.zeros((), np.float32)
        self._products: list[Array] = []

    def add(self, signals: Signals) -> None:
        input_lengths, gradient_lengths = map(_lengths, (signals.inputs, signals.gradients))
        balance = np.sqrt(gradient_lengths / input_lengths)[:, None]
        inputs, gradients = signals.inputs * balance, signals.gradients / balance
        self._inputs = self._inputs + inputs.T @ inputs
        self._outputs = self._outputs + (
            np.einsum("ti,ti->i", gradients, gradients)
            if self._diagonal
            else gradients.T @ gradients
        )
        self._products.append(input_lengths * gradient_lengths)

    def curvature(self) -> Curvature:
        products = np.concatenate(self._products).astype(np.float64)
        total, trace = float(products.sum()), float(np.mean(products**2))
        return Curvature(self._inputs / total, self._outputs * (trace / total))


class Sweep:
    """Goes up the layers when made. Then take `head`, `layers` and `embedding`, in that order."""

    def __init__(self, decoder: Decoder, tokens: Array, progress: Progress) -> None:
        """`tokens` is `[sequences, length]`."""
        self._decoder = decoder
        self._tokens = tokens
        self._progress = progress
        self._shape = (tokens.shape[1], decoder.embedding.shape[1])
        self._gradients = Spool(self._shape, _FLOAT)
        self._streams = [Spool(self._shape, _FLOAT)]
        for sequence in tokens:
            self._streams[0].append(decoder.embedding[sequence])
        for index in range(decoder.layer_count):
            progress("Calibrating", index, decoder.layer_count)
            layer, outputs = decoder.load_layer(index), Spool(self._shape, _FLOAT)
            for inputs in self._streams[-1]:
                outputs.append(LayerPass(inputs, layer, decoder).outputs())
            self._streams.append(outputs)

    def head(self) -> Curvature:
        decoder, random = self._decoder, np.random.default_rng(0)
        moments = np.zeros((self._shape[1],) * 2, np.float32)
        variances = np.zeros(len(decoder.head), np.float32)
        for inputs in self._streams.pop():
            norm = NormPass(inputs, decoder.final_norm, decoder.epsilon)
            logits = np.hstack([norm.outputs @ rows.T for rows in _slices(decoder.head)])
            shares = softmax_in_place(logits)
            variances += shares.sum(axis=0) - np.einsum("tv,tv->v", shares, shares)
            moments += norm.outputs.T @ norm.outputs
            at_logits = _fisher_sample(shares, random)
            at_norm = np.zeros_like(inputs)
            for at, rows in enumerate(_slices(decoder.head)):
                at_norm += at_logits[:, at * _TABLE_ROWS_AT_ONCE :][:, : len(rows)] @ rows
            self._gradients.append(norm.backward(at_norm))
        return Curvature(moments / self._tokens.size, variances / self._tokens.size)

    def layers(self) -> Iterator[tuple[int, Layer, dict[Role, Curvature]]]:
        """From the last layer to the first."""
        count = self._decoder.layer_count
        for index in reversed(range(count)):
            self._progress("Measuring sensitivity", count - 1 - index, count)
            layer, earlier = self._decoder.load_layer(index), Spool(self._shape, _FLOAT)
            sums = {role: _Sums(diagonal=role is Role.GATE_UP) for role in Role}
            for inputs, gradients in zip(self._streams.pop(), self._gradients, strict=True):
                at_inputs, signals = LayerPass(inputs, layer, self._decoder).backward(gradients)
                earlier.append(at_inputs)
                for role in Role:
                    sums[role].add(signals[role])
            self._gradients = earlier
            yield index, layer, {role: sums[role].curvature() for role in Role}

    def embedding(self) -> Curvature:
        """A row is read whole, so gradients weigh its columns, and its frequency the row."""
        moments = np.zeros((self._shape[1],) * 2, np.float32)
        for gradients in self._gradients:
            moments += gradients.T @ gradients
        counts = np.bincount(self._tokens.ravel(), minlength=len(self._decoder.embedding))
        return Curvature(moments / self._tokens.size, (counts / counts.sum()).astype(np.float32))


def _fisher_sample(shares: Array, random: np.random.Generator) -> Array:
    """Noise with the covariance of a sampled label's gradient, without its heavy tails."""
    bits = np.unpackbits(random.integers(0, 256, -(-shares.size // 8), np.uint8), count=shares.size)
    noise = np.sqrt(shares)
    noise *= bits.view(np.int8).reshape(shares.shape) * 2 - 1
    noise -= shares * noise.sum(axis=1, keepdims=True)
    return np.asarray(noise)


def _slices(table: Array) -> Iterator[Array]:
    for start in range(0, len(table), _TABLE_ROWS_AT_ONCE):
        yield table[start : start + _TABLE_ROWS_AT_ONCE].astype(np.float32)


def _lengths(rows: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ti,ti->t", rows, rows)) + 1e-12)
