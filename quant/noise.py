"""Noise as a share of the signal's power, and what an error inside a graph does to its outputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..graph import Array, Graph, Reference, Tensor, evaluate_node
from ..graph.ops.conversion import Convert
from ..graph.ops.movement import Transpose
from ..graph.ops.normalization import Softmax
from ..graph.ops.reshape import Reshape

Values = Mapping[Tensor, Array]


@dataclass
class Noise:
    """Sums over samples. Values that are not finite in the exact model are left out."""

    signal: float = 0
    error: float = 0
    _products: Array = field(default_factory=lambda: np.zeros((2, 2)))

    def add(self, exact: Array, actual: Array) -> None:
        exact, actual = exact.ravel().astype(np.float64), actual.ravel().astype(np.float64)
        if not (finite := np.isfinite(exact)).all():
            exact, actual = exact[finite], actual[finite]
        change = np.nan_to_num(actual - exact, copy=False, nan=1e30, posinf=1e30, neginf=1e30)
        powers = np.array([change @ change, exact @ exact])
        self.error += float(powers[0])
        self.signal += float(powers[1])
        self._products += np.outer(powers, powers)

    @property
    def share(self) -> float:
        return self.error / self.signal if self.signal else float(self.error > 0)

    @property
    def cautious_share(self) -> float:
        """One standard error more, for a promise about other samples."""
        residual = np.array([1, -self.share])
        spread = math.sqrt(max(residual @ self._products @ residual, 0))
        return self.share + (spread / self.signal if self.signal else 0)


def decibels(noise_share: float) -> float:
    return -10 * math.log10(noise_share) if noise_share > 0 else math.inf


def real_values(tensor: Tensor, stored: Array) -> Array:
    return tensor.grid.dequantize(stored) if tensor.quantization else stored


@dataclass(frozen=True)
class Probe:
    """A tensor by which a graph is judged. Logits are centred, as their mean plays no part."""

    tensor: Tensor
    centred_axis: int | None = None

    def view(self, real: Array) -> Array:
        if self.centred_axis is None:
            return real
        return np.asarray(real - real.mean(self.centred_axis, keepdims=True))


def output_probes(graph: Graph, *, logits: bool) -> list[Probe]:
    """The outputs, or what indices are chosen from.

    With `logits`, the input of a last softmax: a few samples say little about the probabilities'
    noise, which comes from the rare ones that are in doubt.
    """

    def probes(tensor: Tensor) -> Iterator[Probe]:
        node = graph.producer(tensor)
        if tensor.dtype.kind != "f" and not tensor.quantization:
            for source in node.inputs if node else ():
                yield from probes(source)
            return
        while logits and node and isinstance(node.op, Reshape | Transpose | Convert):
            node = graph.producer(node.inputs[0])
        if logits and node and isinstance(node.op, Softmax):
            yield Probe(node.inputs[0], node.op.axis)
        elif tensor.size and not tensor.is_constant:
            yield Probe(tensor)

    return list(dict.fromkeys(probe for tensor in graph.outputs for probe in probes(tensor)))


def record_runs(graph: Graph, samples: Iterable[Sequence[Array]]) -> Iterator[Values]:
    """Every activation of each sample's run."""
    reference = Reference(graph)
    state = {each.current: np.broadcast_to(each.start, each.current.shape) for each in graph.states}
    for arrays in samples:
        values = dict(zip(graph.inputs, arrays, strict=True)) | state
        reference.run(*arrays, observe=values.__setitem__)
        state = {each.current: value_of(each.following, values) for each in graph.states}
        yield values


def value_of(tensor: Tensor, values: Values) -> Array:
    return tensor.value if tensor.is_constant else values[tensor]


class Impact:
    """The noise at the probes that comes from one cause alone."""

    def __init__(self, graph: Graph, probes: Sequence[Probe]) -> None:
        self._graph = graph
        self._noises = {probe: Noise() for probe in probes}

    @property
    def share(self) -> float:
        return sum(noise.share for noise in self._noises.values())

    def add(self, clean: Values, errors: Values) -> None:
        """Run again from the tensors in `errors`, with those real values added to them."""
        graph = self._graph
        changed = {
            tensor: _disturbed(tensor, clean[tensor], error)
            for tensor, error in errors.items()
            if graph.producer(tensor) is None
        }
        for node in graph.nodes:
            if not changed.keys().isdisjoint(node.inputs):
                inputs = [changed.get(tensor, value_of(tensor, clean)) for tensor in node.inputs]
                changed.update(zip(node.outputs, evaluate_node(node, inputs), strict=True))
            for tensor in filter(errors.__contains__, node.outputs):
                changed[tensor] = _disturbed(
                    tensor, changed.get(tensor, clean[tensor]), errors[tensor]
                )
        for probe, noise in self._noises.items():
            exact = value_of(probe.tensor, clean)
            pair = (exact, changed.get(probe.tensor, exact))
            noise.add(*(probe.view(real_values(probe.tensor, each)) for each in pair))


def _disturbed(tensor: Tensor, stored: Array, error: Array) -> Array:
    real = real_values(tensor, stored) + error
    if tensor.quantization:
        return tensor.grid.quantize(real, tensor.dtype)
    return np.asarray(real, tensor.dtype)
