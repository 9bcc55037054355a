"""Each layer's errors: in all, of its own making, and as they reach the outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from ...graph import Array, Graph, Node, Tensor, evaluate_node
from ...quant.noise import (
    Impact,
    Noise,
    Values,
    decibels,
    output_probes,
    real_values,
    record_runs,
    value_of,
)
from ...quant.samples import Progress, Samples, affordable_samples, tracked
from ..lowering.program import short_name
from .findings import LayerFinding
from .pairing import Match, Pairing

_IMPACT_ELEMENTS = 2e9
# Float rounding alone stays above this.
_EXACT_SNR = 90.0
# Rounding weights to so many bits leaves a layer at least this SNR.
_LEAST_WEIGHT_SNR = {2: 1.0, 4: 7.0, 8: 15.0}


def compare_layers(
    pairing: Pairing, samples: Samples, reset: bool, progress: Progress
) -> tuple[LayerFinding, ...]:
    graph = pairing.graph
    probes = [*output_probes(graph, logits=False), *output_probes(graph, logits=True)]
    tallies = {
        match: _Tally(match, Impact(graph, list(dict.fromkeys(probes))))
        for match in pairing.matches
    }
    # Following an error to the outputs runs the graph once for each layer.
    followed = affordable_samples(graph, _IMPACT_ELEMENTS / max(len(tallies), 1), 2, 16)
    pairing.traced.reset()
    counted = tracked(samples, len(samples), "Comparing layers", progress)
    runs = (
        (run for each in counted for run in record_runs(graph, [each]))
        if reset
        else record_runs(graph, counted)
    )
    for number, clean in enumerate(runs):
        if reset:
            pairing.traced.reset()
        actual = pairing.trace([clean[tensor] for tensor in graph.inputs])
        for match, expected in _given_same_inputs(graph, clean, actual):
            tally = tallies[match]
            exact = real_values(match.tensor, clean[match.tensor]).astype(np.float32)
            tally.add(exact, expected, actual[match])
            if number < followed:
                # What clipping takes depends on the value, so the exact one is clipped itself.
                clipped = match.encoding.clipped
                with np.errstate(invalid="ignore"):
                    error = (actual[match] - clipped(expected)) + (clipped(exact) - exact)
                error = np.nan_to_num(error, posinf=0, neginf=0)
                tally.impact.add(clean, {match.tensor: error} if error.any() else {})
    return tuple(tally.finding() for tally in tallies.values() if tally.count)


def _given_same_inputs(
    graph: Graph, clean: Values, actual: Mapping[Match, Array]
) -> Iterator[tuple[Match, Array]]:
    """What each of the source's layers makes of the inputs that the file's layer had."""
    matches = {match.tensor: match for match in actual}
    values = {tensor: clean[tensor] for tensor in clean if graph.producer(tensor) is None}

    def replace(tensor: Tensor) -> Iterator[tuple[Match, Array]]:
        if match := matches.get(tensor):
            yield match, real_values(tensor, values[tensor]).astype(np.float32)
            if tensor.quantization:
                values[tensor] = tensor.grid.quantize(actual[match], tensor.dtype)
            elif tensor.dtype.kind == "f":
                values[tensor] = actual[match]

    for tensor in graph.inputs:
        yield from replace(tensor)
    for node in graph.nodes:
        results = evaluate_node(node, [value_of(tensor, values) for tensor in node.inputs])
        values.update(zip(node.outputs, results, strict=True))
        yield from replace(node.output)


class _Tally:
    def __init__(self, match: Match, impact: Impact) -> None:
        self.impact = impact
        self.count = 0
        self._match = match
        self._total, self._own = Noise(), Noise()
        self._clipped = 0
        # Parts of the layer's own error.
        self._clipping_error = self._rounding_error = 0.0

    def add(self, exact: Array, expected: Array, actual: Array) -> None:
        self._total.add(exact, actual)
        self._own.add(expected, actual)
        self.count += exact.size
        encoding = self._match.encoding
        if encoding.grid is None:
            return
        steps = encoding.grid.scale / encoding.gains
        rows = expected.reshape(-1, len(steps))
        beyond = np.abs(rows - encoding.clipped(rows))
        beyond = beyond[(beyond > steps) & np.isfinite(beyond)].astype(np.float64)
        self._clipped += len(beyond)
        self._clipping_error += float(beyond @ beyond)
        self._rounding_error += float(np.count_nonzero(rows, axis=0) @ steps**2) / 12

    def finding(self) -> LayerFinding:
        match = self._match
        return LayerFinding(
            index=match.index,
            name=short_name(match.node.name if match.node else match.tensor.name),
            kind=_kind(match.node),
            dtype=match.encoding.dtype.name,
            weight_bits=match.weight_bits,
            snr_db=decibels(self._total.share),
            own_snr_db=decibels(self._own.share),
            output_snr_db=decibels(self.impact.share),
            saturation=self._clipped / self.count,
            advice=self._advice(),
        )

    def _advice(self) -> str:
        """By the largest part of the layer's own error."""
        own, bits = self._own, self._match.weight_bits
        if decibels(own.share) > _EXACT_SNR:
            return ""
        rest = own.error - self._clipping_error - self._rounding_error
        if self._clipping_error > max(self._rounding_error, rest):
            return (
                f"{self._clipped / self.count:.2%} of its values are clipped. "
                "Calibrate on more samples like these, with the same preprocessing."
            )
        if rest <= self._rounding_error:
            if self._match.index is None:
                return "The 8-bit input is too coarse. Leave out --io."
            return "Its grid limits it. --min-snr gives it 16 bits where that is needed."
        is_rounded = self._match.encoding.grid is not None
        if not is_rounded or rest > own.signal * 10 ** (-_LEAST_WEIGHT_SNR.get(bits, 15.0) / 10):
            return "It differs by more than rounding explains. Was the file made from this model?"
        if bits in (2, 4):
            return f"Its {bits}-bit weights limit it. Use int8, or mixed with a larger --flash."
        return "Rounding limits it. More calibration samples like these may help."


def _kind(node: Node | None) -> str:
    if node is None:
        return "Input"
    function = getattr(node.op, "function", None)
    return function.name.title().replace("_", "") if function else type(node.op).__name__
