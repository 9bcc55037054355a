"""Fit each layer's weights and bias, in running order, to the inputs that it will really get.

The float and the integer graph advance side by side, a node at a time over all samples. So each
layer can make up for the errors of those before it. A transformer's layers do not: a few loud
tokens have most of the error, and the other tokens would pay for it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..graph import Array, Graph, Node, Tensor, evaluate_node
from ..graph.ops.binary import Binary, BinaryFunction
from ..graph.ops.convolution import Filter
from ..graph.ops.primitive import FLOAT32, INT8
from .assembly import Draft
from .moments import MomentSums
from .samples import Progress, Samples, affordable_samples, observe_all, tracked
from .spool import Spool
from .transformers import is_transformer
from .weights import quantize_layer

Evaluator = Callable[[Sequence[Array]], Sequence[Array]]

_ELEMENTS = 1.2e9
_LEAST_SAMPLES, _MOST_SAMPLES = 16, 1024
# Of one tensor's temporary file. A few exist at a time.
_LARGEST_SPOOL = 1 << 29


def fit_layers(source: Graph, draft: Draft, samples: Samples, progress: Progress) -> Graph:
    largest = max((node.output.nbytes for node in source.nodes), default=0)
    most = min(_MOST_SAMPLES, max(_LARGEST_SPOOL // max(largest, 1), _LEAST_SAMPLES))
    samples = samples.at_most(affordable_samples(source, _ELEMENTS, _LEAST_SAMPLES, most), source)
    exact, rounded = _begin(source, draft, samples)
    waiting = iter(source.nodes)
    upcoming = next(waiting, None)
    makes_up = not is_transformer(source)
    nodes = []
    for node in tracked(draft.graph.nodes, len(draft.graph.nodes), "Rounding weights", progress):
        fitted = node
        if origin := draft.origins.get(node):
            while makes_up and upcoming and upcoming is not origin:
                exact.advance(upcoming, partial(evaluate_node, upcoming))
                upcoming = next(waiting)
            sums = MomentSums(origin, len(samples))
            image = node.inputs[0]
            wanted = iter(exact.values(origin.inputs[0]) if makes_up else ())
            for stored in rounded.values(image):
                seen = _real(image, stored)
                sums.add(seen, next(wanted, seen))
            bits = draft.widths.weight_bits.get(origin, 8)
            fitted = quantize_layer(origin, image, node.output, bits, sums.finish())
        rounded.advance(node, _simulator(fitted))
        nodes.append(fitted)
    return replace(draft.graph, nodes=tuple(nodes))


class _Run:
    """A graph part of the way through, for all samples at once."""

    def __init__(self, graph: Graph, spools: dict[Tensor, Spool], count: int) -> None:
        self._graph = graph
        self._spools = spools
        self._count = count

    def values(self, tensor: Tensor) -> Iterable[Array]:
        if tensor.is_constant:
            return itertools.repeat(tensor.value, self._count)
        return self._spools[tensor]

    def advance(self, node: Node, evaluate: Evaluator) -> None:
        written = [Spool(tensor.shape, tensor.dtype) for tensor in node.outputs]
        for inputs in zip(*map(self.values, node.inputs), strict=True):
            for spool, result in zip(written, evaluate(inputs), strict=True):
                spool.append(result)
        self._spools.update(zip(node.outputs, written, strict=True))
        for tensor in node.inputs:
            if self._graph.consumers(tensor)[-1] is node:
                self._spools.pop(tensor, None)


def _begin(source: Graph, draft: Draft, samples: Samples) -> tuple[_Run, _Run]:
    """Both runs start each sample from the float model's state."""
    starts = (*source.inputs, *(state.current for state in source.states))
    exact = {tensor: Spool(tensor.shape, tensor.dtype) for tensor in starts}

    def keep(tensor: Tensor, values: Array) -> None:
        if tensor in exact:
            exact[tensor].append(values)

    observe_all(replace(source, outputs=()).pruned(), samples, keep)
    rounded = {tensor: exact[tensor] for tensor in source.inputs}
    for before, after in zip(source.states, draft.graph.states, strict=True):
        current = after.current
        spool = rounded[current] = Spool(current.shape, current.dtype)
        for values in exact[before.current]:
            is_kept = current is before.current
            spool.append(values if is_kept else current.grid.quantize(values, current.dtype))
    return _Run(source, exact, len(samples)), _Run(draft.graph, rounded, len(samples))


def _simulator(node: Node) -> Evaluator:
    """The commonest integer nodes in float32: several times faster, and rarely a step off."""
    op, output = node.op, node.output
    is_sum = isinstance(op, Binary) and op.function is BinaryFunction.ADD
    if output.dtype != INT8 or not output.quantization or not isinstance(op, Filter | Binary):
        return partial(evaluate_node, node)
    low, high = op.clamp.stored_range(output)

    def store(steps: Array) -> list[Array]:
        steps = np.asarray(steps + np.float32(output.grid.zero_point))
        return [np.rint(steps.clip(low, high, out=steps), out=steps).astype(INT8)]

    if is_sum:
        per_step = np.float32(1 / output.grid.scale)
        return lambda inputs: store(sum(map(_real, node.inputs, inputs)) * per_step)  # type: ignore[arg-type]
    if not isinstance(op, Filter):
        return partial(evaluate_node, node)
    image, weights, bias = node.inputs
    units = np.array(weights.grid.scales) * image.grid.scale / output.grid.scale
    operands = [weights.grid.dequantize(weights.value) / np.float32(output.grid.scale)]
    operands.append((bias.value * units).astype(FLOAT32))
    plain = replace(output, dtype=FLOAT32, quantization=None)
    linear = Node(replace(op, clamp=type(op.clamp)()), node.inputs, (plain,), node.name)
    return lambda inputs: store(evaluate_node(linear, [_real(image, inputs[0]), *operands])[0])


def _real(tensor: Tensor, stored: Array) -> Array:
    real = stored.astype(FLOAT32)
    real -= tensor.grid.zero_point
    real *= tensor.grid.scale
    return real
