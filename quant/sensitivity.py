"""How much noise each layer's weights, and each group's 8-bit grid, bring to the outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..graph import Array, Node, Tensor, evaluate_node
from ..graph.ops.primitive import FLOAT32, INT8
from .calibration import Calibration
from .groups import Group
from .layers import WEIGHT_WIDTHS, as_weights, find_trained_grid, is_packable, weight_matrix
from .moments import Moments, MomentSums
from .noise import Impact, Probe, Values, output_probes, record_runs
from .precision import Precision, Widths
from .rounding import output_error, round_weights
from .samples import Progress, Samples, affordable_samples, observe_all, tracked
from .weights import bias_correction

_MOMENT_ELEMENTS = 6e8
_TRIAL_ELEMENTS = 6e9
_LEAST_STEP = 1e-30


@dataclass(frozen=True)
class Sensitivity:
    """Noise as a share of the outputs' power. Small noises add up."""

    # For each width that a layer can have.
    weights: Mapping[Node, Mapping[int, float]]
    # Empty where activations may not be widened.
    groups: Mapping[Group, float]

    def predict(self, widths: Widths, widened: frozenset[Group]) -> float:
        weights = sum(each[widths.weight_bits.get(node, 8)] for node, each in self.weights.items())
        return weights + sum(noise for group, noise in self.groups.items() if group not in widened)


@dataclass(frozen=True, eq=False)
class _WeightTrial:
    """One width is run to the outputs. The others go by their error at the layer itself."""

    node: Node
    operands: tuple[Array, Array]
    relative_errors: Mapping[int, float]

    def errors(self, clean: Values) -> Values:
        (rounded,) = evaluate_node(self.node, [clean[self.node.inputs[0]], *self.operands])
        return {self.node.output: rounded - clean[self.node.output]}


def measure_weights(
    calibration: Calibration, fitting: Samples, held: Samples, progress: Progress
) -> dict[Node, dict[int, float]]:
    """Weights are rounded for `fitting` and tried on `held`, as their own samples flatter them."""
    sums = _sum_moments(calibration, fitting, progress)
    trials = [
        _weight_trial(node, sums.pop(node).finish())
        for node in tracked(list(sums), len(sums), "Trying widths", progress)
    ]
    impacts = {trial: _impact(calibration) for trial in trials}
    for clean in _trial_runs(calibration, held, len(trials), "Weighing layers", progress):
        for trial, impact in impacts.items():
            impact.add(clean, trial.errors(clean))
    return {
        trial.node: {
            bits: impact.share * float(error) for bits, error in trial.relative_errors.items()
        }
        for trial, impact in impacts.items()
    }


def measure_groups(
    calibration: Calibration, held: Samples, progress: Progress
) -> dict[Group, float]:
    precision = Precision(calibration, Widths())
    starts = {
        group: _rounded_tensors(calibration, precision, group) for group in calibration.groups.all
    }
    impacts = {group: _impact(calibration) for group, tensors in starts.items() if tensors}
    for clean in _trial_runs(calibration, held, len(impacts), "Weighing activations", progress):
        for group, impact in impacts.items():
            grid = calibration.ranges.grid(group.tensors[0], 8)
            errors = {
                tensor: grid.dequantize(grid.quantize(clean[tensor], INT8)) - clean[tensor]
                for tensor in starts[group]
            }
            impact.add(clean, errors)
    return {group: impact.share for group, impact in impacts.items()}


def _rounded_tensors(calibration: Calibration, precision: Precision, group: Group) -> list[Tensor]:
    """Where a group's values come onto its 8-bit grid. Nowhere, if only float nodes touch it."""
    neighbours = [precision.node_bits[node] for node in group.writers]
    neighbours += [precision.read_bits(node, group) for node in group.readers]
    is_edge = calibration.narrow_edges and (group.has_input or group.has_output)
    if not (8 in neighbours or is_edge):
        return []
    producers = {tensor: calibration.graph.producer(tensor) for tensor in group.tensors}
    return [tensor for tensor, node in producers.items() if node is None or node in group.writers]


def _impact(calibration: Calibration) -> Impact:
    graph = calibration.graph
    states = [Probe(state.following) for state in graph.states if state.following.dtype == FLOAT32]
    return Impact(graph, [*output_probes(graph, logits=True), *states])


def _trial_runs(
    calibration: Calibration, held: Samples, trials: int, step: str, progress: Progress
) -> Iterator[Values]:
    graph = calibration.graph
    held = held.at_most(affordable_samples(graph, _TRIAL_ELEMENTS / max(trials, 1), 4, 64), graph)
    return record_runs(graph, tracked(held, len(held), step, progress))


def _sum_moments(
    calibration: Calibration, samples: Samples, progress: Progress
) -> dict[Node, MomentSums]:
    graph = calibration.graph
    samples = samples.at_most(affordable_samples(graph, _MOMENT_ELEMENTS, 16, 1024), graph)
    sums = {node: MomentSums(node, len(samples)) for node in calibration.layers}

    def observe(tensor: Tensor, values: Array) -> None:
        for node in filter(sums.__contains__, graph.consumers(tensor)):
            sums[node].add(values, values)

    observe_all(graph, tracked(samples, len(samples), "Measuring layers", progress), observe)
    return sums


def _weight_trial(node: Node, moments: Moments) -> _WeightTrial:
    weights = weight_matrix(node)
    trained = find_trained_grid(node)
    least_steps = np.full(weights.shape[:2], _LEAST_STEP)
    rounded = {
        bits: round_weights(weights, bits, least_steps, moments)
        for bits in (WEIGHT_WIDTHS if is_packable(node) else (8,))
    }
    errors = {
        bits: output_error(weights - each.real, moments).sum() for bits, each in rounded.items()
    }
    tried = 4 if 4 in rounded and not trained else min(rounded)
    bias = node.inputs[2].value + bias_correction(weights, rounded[tried], moments).ravel()
    operands = (as_weights(rounded[tried].real.astype(FLOAT32), node), bias.astype(FLOAT32))
    relative = {
        bits: 0.0
        if (trained and bits >= trained.bits) or not error
        else error / max(errors[tried], 1e-30)
        for bits, error in errors.items()
    }
    return _WeightTrial(node, operands, relative)
