"""Finding the operators that an NPU gets wrong, on its vendor's emulator.

Rounding differences grow from layer to layer, and a later layer can hide a fault. So each operator
is first run alone, on the reference's own inputs, and held to the back end's tolerance. A whole
partition is then held to what such rounding can add up to.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...graph import Array, Graph, GraphError, Node, Tensor, evaluate_node
from ...graph.ops.conversion import Convert
from ...graph.ops.reshape import Reshape
from .backend import Backend, Compiled, RefusalError
from .compiler import Faults
from .subgraphs import cut_out, first_at_fault

_SIDE_BY_SIDE = 32
# A partition may stray this many times as far as the reference does with rounding noise.
_DRIFT_MARGIN = 3
# A float tensor's step, as a share of its largest value.
_FLOAT_STEP = 1 / 256

Values = dict[Tensor, Array]


class Checker:
    def __init__(self, backend: Backend, graph: Graph, tolerance: int) -> None:
        self._backend = backend
        self._graph = graph
        self._tolerance = tolerance
        self._checked: set[Node] = set()
        self._sound: set[tuple[Node, ...]] = set()

    def wrong_operators(self, nodes: Sequence[Node]) -> Faults:
        fresh = [n for n in nodes if n not in self._checked and not isinstance(n.op, Reshape)]
        self._checked.update(fresh)
        faults: Faults = {}
        for first in range(0, len(fresh), _SIDE_BY_SIDE):
            faults |= self._side_by_side(fresh[first : first + _SIDE_BY_SIDE])
        return faults

    def wrong_in_company(self, partition: Graph, compiled: Compiled) -> Faults:
        """For faults that only show once the vendor's compiler has fused operators."""
        if partition.nodes in self._sound or not (reason := self._fault(partition, compiled)):
            self._sound.add(partition.nodes)
            return {}

        def fails(nodes: Sequence[Node]) -> bool:
            part = cut_out(self._graph, nodes)
            return bool(part.nodes and self._fault(part, None))

        return {first_at_fault(partition.nodes, fails): reason}

    @cached_property
    def _samples(self) -> list[Values]:
        generator = np.random.default_rng(0)
        graph = self._as_compiled(self._graph)
        return [_record(graph, generator, spread) for spread in (1, 0.25)]

    def _as_compiled(self, graph: Graph) -> Graph:
        return replace(graph, nodes=tuple(map(self._backend.as_compiled, graph.nodes)))

    def _side_by_side(self, nodes: Sequence[Node]) -> Faults:
        origins: dict[Tensor, Tensor] = {}

        def copy(tensor: Tensor) -> Tensor:
            if tensor.is_constant:
                return tensor
            origins[twin := replace(tensor, name=f"{tensor.name}#{len(origins)}")] = tensor
            return twin

        twins = [
            Node(node.op, tuple(map(copy, node.inputs)), tuple(map(copy, node.outputs)), node.name)
            for node in nodes
        ]
        inputs = tuple(tensor for twin in twins for tensor in twin.inputs if tensor in origins)
        graph = Graph(tuple(twins), inputs, tuple(t for twin in twins for t in twin.outputs))
        samples = [{twin: each[origins[twin]] for twin in origins} for each in self._samples]
        try:
            errors = self._errors(graph, None, samples)
        except RefusalError as refusal:
            if len(nodes) == 1:
                return {nodes[0]: f"the NPU's emulator fails on it: {refusal}"}
            half = len(nodes) // 2
            return self._side_by_side(nodes[:half]) | self._side_by_side(nodes[half:])
        worst = (max(errors[tensor] for tensor in twin.outputs) for twin in twins)
        return {
            node: f"the NPU gets it wrong: off by {steps:.0f} steps on the emulator, where "
            f"{self._tolerance} are allowed"
            for node, steps in zip(nodes, worst, strict=True)
            if steps > self._tolerance
        }

    def _fault(self, partition: Graph, compiled: Compiled | None) -> str | None:
        try:
            errors = self._errors(partition, compiled, self._samples)
        except RefusalError as refusal:
            return f"the NPU's emulator fails on it: {refusal}"
        if max(errors.values()) <= self._tolerance:
            return None
        generator = np.random.default_rng(0)
        noisy = [
            _dithered(self._as_compiled(partition), sample, generator) for sample in self._samples
        ]
        for tensor, steps in errors.items():
            pairs = zip(noisy, self._samples, strict=True)
            drift = max(_steps(one[tensor], other[tensor]) for one, other in pairs)
            if steps > (allowed := self._tolerance + _DRIFT_MARGIN * drift):
                return (
                    f"the NPU gets it wrong after the operators before it: off by {steps:.0f} "
                    f"steps on the emulator, where rounding explains {allowed:.0f}"
                )
        return None

    def _errors(
        self, graph: Graph, compiled: Compiled | None, samples: Sequence[Values]
    ) -> dict[Tensor, float]:
        """The largest error of each output, in steps."""
        fed = [[sample[tensor] for tensor in graph.inputs] for sample in samples]
        results = self._backend.emulate(graph, compiled or self._backend.compile(graph, None), fed)
        return {
            tensor: max(
                _steps(outputs[index], sample[tensor])
                for outputs, sample in zip(results, samples, strict=True)
            )
            for index, tensor in enumerate(graph.outputs)
        }


def _steps(actual: Array, expected: Array) -> float:
    known = np.isfinite(expected)
    wanted = expected[known].astype(np.float64)
    error = np.abs(actual.reshape(expected.shape)[known] - wanted).max(initial=0)
    if expected.dtype.kind == "f":
        error /= _FLOAT_STEP * np.abs(wanted).max(initial=1e-30)
    return float(np.nan_to_num(error, nan=np.inf))


def _record(graph: Graph, generator: np.random.Generator, spread: float) -> Values:
    """Every tensor of one run on noise."""
    given = (*graph.inputs, *(state.current for state in graph.states))
    values = {tensor: _noise(tensor, generator, spread) for tensor in given}
    for node in graph.nodes:
        try:
            results = evaluate_node(node, _inputs(node, values))
        except GraphError:
            results = [_noise(tensor, generator, spread) for tensor in node.outputs]
        if isinstance(node.op, Convert) and node.inputs[0] in given and node.output.quantization:
            # Only the grid tells which values a float input takes.
            values[node.output] = _noise(node.output, generator, spread)
            source = node.inputs[0]
            real = node.output.grid.dequantize(values[node.output])
            values[source] = (
                source.grid.quantize(real, source.dtype) if source.quantization else real
            )
            results = evaluate_node(node, [values[source]])
        values.update(zip(node.outputs, results, strict=True))
    return values


def _inputs(node: Node, values: Mapping[Tensor, Array]) -> list[Array]:
    return [values[tensor] if tensor.data is None else tensor.data for tensor in node.inputs]


def _noise(tensor: Tensor, generator: np.random.Generator, spread: float) -> Array:
    if tensor.dtype.kind == "f":
        return np.asarray(generator.standard_normal(tensor.shape) * spread, tensor.dtype)
    if tensor.quantization is None:
        return np.zeros(tensor.shape, tensor.dtype)  # It may be an index, and 0 is always in range.
    limits = np.iinfo(tensor.dtype)
    middle, half = (limits.min + limits.max) / 2, (limits.max - limits.min) / 2
    drawn = middle + half * spread * generator.uniform(-1, 1, tensor.shape)
    return np.asarray(np.round(drawn), tensor.dtype)


def _dithered(partition: Graph, sample: Values, generator: np.random.Generator) -> Values:
    """The reference, with each result that is not clamped moved by up to a step."""
    values = {tensor: sample[tensor] for tensor in partition.inputs}
    for node in partition.nodes:
        results = evaluate_node(node, _inputs(node, values))
        for tensor, result in zip(node.outputs, results, strict=True):
            values[tensor] = result
            if tensor.quantization and result.size and not isinstance(node.op, Reshape):
                free = (result > result.min()) & (result < result.max())
                moved = result + free * generator.integers(-1, 2, result.shape)
                values[tensor] = np.asarray(moved, tensor.dtype)
    return values
