"""One sequence through one layer in NumPy, forwards and then backwards."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...graph import Array
from ...graph.ops.attention import Heads, Rope
from .decoder import Decoder, Layer, Role


@dataclass(frozen=True, eq=False)
class Signals:
    """What a projection read, and the loss's gradient at what it wrote. A row for each token."""

    inputs: Array
    gradients: Array


class NormPass:
    def __init__(self, inputs: Array, gains: Array, epsilon: float) -> None:
        self._gains = gains
        self._inverse = 1 / np.sqrt(_row_products(inputs, inputs) / len(gains) + epsilon)
        self._unit = inputs * self._inverse
        self.outputs: Array = self._unit * gains

    def backward(self, gradients: Array) -> Array:
        scaled = gradients * self._gains
        along = _row_products(scaled, self._unit) / len(self._gains)
        return np.asarray((scaled - self._unit * along) * self._inverse)


class _AttentionPass:
    """Arrays are `[key heads, query heads of each, tokens, size]`."""

    def __init__(self, qkv: Array, heads: Heads, rope: Rope) -> None:
        self._heads = heads
        self._scale = rope.magnitude**2 * heads.size**-0.5
        angles = np.outer(np.arange(len(qkv)), rope.frequencies)
        self._cos, self._sin = np.cos(angles).astype("f4"), np.sin(angles).astype("f4")
        parts = np.split(qkv, np.cumsum(heads.widths[:2]), axis=1)
        queries, keys, self._values = map(self._split, parts)
        self._queries = self._rotate(queries, self._sin) * self._scale
        self._keys = self._rotate(keys, self._sin)
        shares = self._queries @ self._keys.mT
        shares += np.triu(np.full(shares.shape[2:], -np.inf, np.float32), 1)
        self._shares = softmax_in_place(shares)
        self._mixed = self._shares @ self._values
        self.outputs = _join(self._mixed)

    def backward(self, gradients: Array) -> Array:
        at_mixed = self._split(gradients)
        at_scores = at_mixed @ self._values.mT
        at_scores -= _row_products(at_mixed, self._mixed)
        at_scores *= self._shares
        at_queries = self._rotate(at_scores @ self._keys, -self._sin) * self._scale
        at_keys = self._rotate((at_scores.mT @ self._queries).sum(1, keepdims=True), -self._sin)
        at_values = (self._shares.mT @ at_mixed).sum(1, keepdims=True)
        return np.hstack([_join(at_queries), _join(at_keys), _join(at_values)])

    def _split(self, rows: Array) -> Array:
        by_head = rows.reshape(len(rows), self._heads.keys, -1, self._heads.size)
        return np.ascontiguousarray(by_head.transpose(1, 2, 0, 3))

    def _rotate(self, values: Array, sin: Array) -> Array:
        first, second = np.split(values, 2, axis=-1)
        halves = [first * self._cos - second * sin, second * self._cos + first * sin]
        return np.concatenate(halves, axis=-1)


class LayerPass:
    def __init__(self, inputs: Array, layer: Layer, decoder: Decoder) -> None:
        self._linears = linears = layer.linears
        self._attention_norm = NormPass(inputs, layer.attention_norm, decoder.epsilon)
        qkv = linears[Role.QKV](self._attention_norm.outputs)
        self._attention = _AttentionPass(qkv, decoder.heads, decoder.rope)
        self._middle = inputs + linears[Role.OUTPUT](self._attention.outputs)
        self._mlp_norm = NormPass(self._middle, layer.mlp_norm, decoder.epsilon)
        gate, self._up = np.split(linears[Role.GATE_UP](self._mlp_norm.outputs), 2, axis=1)
        self._sigmoid = 1 / (1 + np.exp(np.minimum(-gate, 40)))
        self._silu = gate * self._sigmoid
        self._hidden = self._silu * self._up

    def outputs(self) -> Array:
        return np.asarray(self._middle + self._linears[Role.DOWN](self._hidden))

    def backward(self, at_outputs: Array) -> tuple[Array, dict[Role, Signals]]:
        """From the gradient at the layer's outputs to that at its inputs."""
        weights = {role: linear.weights for role, linear in self._linears.items()}
        at_hidden = at_outputs @ weights[Role.DOWN]
        slope = self._sigmoid + self._silu * (1 - self._sigmoid)
        at_gate_up = np.hstack([at_hidden * self._up * slope, at_hidden * self._silu])
        at_middle = at_outputs + self._mlp_norm.backward(at_gate_up @ weights[Role.GATE_UP])
        at_qkv = self._attention.backward(at_middle @ weights[Role.OUTPUT])
        at_inputs = at_middle + self._attention_norm.backward(at_qkv @ weights[Role.QKV])
        return at_inputs, {
            Role.QKV: Signals(self._attention_norm.outputs, at_qkv),
            Role.OUTPUT: Signals(self._attention.outputs, at_middle),
            Role.GATE_UP: Signals(self._mlp_norm.outputs, at_gate_up),
            Role.DOWN: Signals(self._hidden, at_outputs),
        }


def softmax_in_place(scores: Array) -> Array:
    scores -= scores.max(axis=-1, keepdims=True)
    # Subnormal shares would slow every later product.
    np.maximum(scores, -40, out=scores)
    np.exp(scores, out=scores)
    scores *= 1 / scores.sum(axis=-1, keepdims=True)
    return scores


def _join(by_head: Array) -> Array:
    return by_head.transpose(2, 0, 1, 3).reshape(by_head.shape[2], -1)


def _row_products(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", left, right)[..., None])
