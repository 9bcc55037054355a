"""Post-training quantization: a float graph and samples in, an integer graph out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ..graph import Array, Graph, Node, Tensor
from ..graph.ops.conversion import Convert
from .allocation import Allocator
from .calibration import Calibration, calibrate
from .layers import find_trained_grid, is_packable
from .mixed import FlashLimit, LimitError, Search, room_for
from .noise import decibels
from .precision import FLOAT, Widths
from .samples import Progress, Samples, affordable_samples, silent
from .sensitivity import Sensitivity, measure_groups, measure_weights
from .statistics import is_real
from .tflite_forms import spell_out
from .trial import Trial

# With int4 and int2, the smallest layers keep 8 bits, up to this share of the weights. They save
# the least and, having the most pixels, cost the most accuracy and time.
_KEPT_SHARE = 0.05
# Below this SNR an int8 model has collapsed, and is widened toward the second one.
_COLLAPSED_SNR, _MENDED_SNR = 12.0, 25.0
# With no limit, `mixed` may have this many times the noise of int8.
_DEFAULT_NOISE_FACTOR = 2.0
_LEAST_SAMPLES_TO_SPLIT = 8
_FEW_SAMPLES = 16
_CHECK_ELEMENTS, _HELD_ELEMENTS = 5e7, 4e8
_MOST_LABELS = 3


class Mode(StrEnum):
    INT16 = "int16"
    INT8 = "int8"
    INT4 = "int4"
    INT2 = "int2"
    MIXED = "mixed"


@dataclass(frozen=True)
class Goal:
    mode: Mode = Mode.INT8
    # These two steer `mixed`.
    flash: FlashLimit | None = None
    min_snr: float | None = None
    # Pass every float input and output through 8 bits, so that the conversions can be dropped.
    narrow_edges: bool = False
    # Use only activations that a .tflite can hold.
    tflite_forms: bool = False


@dataclass(frozen=True, eq=False)
class Quantized:
    """Inputs and outputs keep their types. `levels` gives the tensors that were equalized."""

    graph: Graph
    levels: Mapping[Tensor, Array]


def quantize(graph: Graph, samples: Samples, goal: Goal, progress: Progress = silent) -> Quantized:
    """`graph` has been through the converter's passes. Raises `LimitError`."""
    spare = len(samples) // 4 if len(samples) >= _LEAST_SAMPLES_TO_SPLIT else 0
    fitting, held = samples.hold_out(
        min(spare, affordable_samples(graph, _HELD_ELEMENTS, 16, 512)), graph
    )
    if goal.min_snr is not None:
        calibration = _calibrate(graph, fitting, goal, progress)
        search = _search(calibration, goal, fitting, held, progress)
        trial, snr = search.above(goal.min_snr, fitting, held, progress)
        kind = "held-out" if spare else "calibration"
        return _finish(
            trial,
            samples,
            [f"The outputs' SNR is {snr:.1f} dB or more on {len(held)} {kind} samples."],
        )
    narrow_weights = goal.mode not in (Mode.INT8, Mode.INT16)
    calibration = _calibrate(graph, samples, goal, progress, narrow_weights)
    if goal.mode is not Mode.MIXED:
        widths = _plain_widths(calibration, goal.mode)
    elif goal.flash and room_for(calibration, Widths(), goal.flash) >= 0:
        widths = Widths()
    elif goal.flash:
        widths = _search(calibration, goal, fitting, held, progress).quietest().widths
    else:
        widths = _near_int8(calibration, fitting, held, progress)
    trial = Trial.fit(calibration, widths, samples, progress)
    checked = held.at_most(affordable_samples(graph, _CHECK_ELEMENTS, 4, 64), graph)
    snr = decibels(trial.measure(checked, progress, logits=True).share)
    if snr >= _COLLAPSED_SNR:
        return _finish(trial, samples, [])
    if goal.mode is Mode.INT8 and (mended := _mend(trial, snr, samples, checked, goal, progress)):
        return mended
    warning = f"The outputs' SNR is only {snr:.1f} dB: `picoinfer verify` shows where it is lost."
    return _finish(trial, samples, [warning])


def _calibrate(
    graph: Graph, samples: Samples, goal: Goal, progress: Progress, narrow_weights: bool = False
) -> Calibration:
    graph = graph.rewritten(spell_out) if goal.tflite_forms else graph
    calibration = calibrate(graph, samples, goal.narrow_edges, progress, narrow_weights)
    return replace(calibration, tflite_grids=goal.tflite_forms)


def _plain_widths(calibration: Calibration, mode: Mode) -> Widths:
    if mode is Mode.INT8:
        return Widths()
    if mode is Mode.INT16:
        return Widths(wide=frozenset(calibration.graph.nodes))
    layers = sorted(filter(is_packable, calibration.layers), key=lambda node: node.inputs[1].size)
    allowance = _KEPT_SHARE * sum(node.inputs[1].size for node in layers)
    narrow = {}
    for node in layers:
        allowance -= node.inputs[1].size
        if allowance < 0:
            narrow[node] = 4 if mode is Mode.INT4 else 2
    return Widths(narrow)


def _search(
    calibration: Calibration, goal: Goal, fitting: Samples, held: Samples, progress: Progress
) -> Search:
    if goal.flash:
        _require_room(calibration, goal.flash)
    weights = measure_weights(calibration, fitting, held, progress)
    groups = measure_groups(calibration, held, progress) if goal.min_snr is not None else {}
    return Search(calibration, Allocator(calibration, Sensitivity(weights, groups)), goal.flash)


def _require_room(calibration: Calibration, flash: FlashLimit) -> None:
    narrowest = Widths(dict.fromkeys(filter(is_packable, calibration.layers), 2))
    if (room := room_for(calibration, narrowest, flash)) < 0:
        least = flash.most_bytes - room
        raise LimitError(
            f"needs {least:,} bytes even with 2-bit weights, but --flash is {flash.most_bytes:,}. "
            f"--flash {least} is the smallest budget that works."
        )


def _near_int8(
    calibration: Calibration, fitting: Samples, held: Samples, progress: Progress
) -> Widths:
    weights = measure_weights(calibration, fitting, held, progress)
    grid_noise = sum(measure_groups(calibration, held, progress).values())
    sensitivity = Sensitivity(weights, {})
    int8_noise = grid_noise + sensitivity.predict(Widths(), frozenset())
    most_noise = max(_DEFAULT_NOISE_FACTOR * int8_noise - grid_noise, 1e-12)
    return (
        Search(calibration, Allocator(calibration, sensitivity), None).cheapest(most_noise).widths
    )


def _mend(
    trial: Trial, snr: float, samples: Samples, checked: Samples, goal: Goal, progress: Progress
) -> Quantized | None:
    """Widen the activations that 8 bits cannot hold, if that is what went wrong."""
    calibration = trial.calibration
    weights = {node: {8: 0.0} for node in calibration.layers}
    sensitivity = Sensitivity(weights, measure_groups(calibration, checked, progress))
    search = Search(calibration, Allocator(calibration, sensitivity), goal.flash)
    widths = search.cheapest(10 ** (-_MENDED_SNR / 10)).widths
    if not widths.wide:
        return None
    wider = Trial.fit(calibration, widths, samples, progress)
    mended = decibels(wider.measure(checked, progress, logits=True).share)
    if mended < snr + 3:
        return None
    note = f"Wider activations raise the outputs' SNR from {snr:.1f} dB to {mended:.1f} dB."
    return _finish(wider, samples, [note])


def _finish(trial: Trial, samples: Samples, notes: Sequence[str]) -> Quantized:
    notes = [*trial.graph.notes, *_notes(trial, samples), *notes]
    return Quantized(replace(trial.graph, notes=tuple(notes)), trial.draft.levels)


def _notes(trial: Trial, samples: Samples) -> Iterator[str]:
    draft, groups = trial.draft, trial.calibration.groups
    counts = Counter(_weight_bits(node, draft.widths) for node in draft.origins.values())
    layers = ", ".join(f"{count} with {bits}-bit weights" for bits, count in sorted(counts.items()))
    plural = "s" * (len(samples) != 1)
    yield f"Calibrated on {len(samples):,} sample{plural}. Layers: {layers or 'none'}."
    if len(samples) < _FEW_SAMPLES:
        yield "So few samples may miss the range of real data: 100 or more are better."
    if wide := [node for node, bits in draft.node_bits.items() if bits == 16]:
        yield f"These have 16-bit activations: {_listed(wide)}."
    floats = [
        node
        for node, bits in draft.node_bits.items()
        if bits == FLOAT and any(map(is_real, node.inputs)) and not isinstance(node.op, Convert)
    ]
    if floats := [node for node in floats if node not in groups.uneven_outputs]:
        yield f"For want of an integer kernel, these stay in float: {_listed(floats)}."
    if uneven := [
        node
        for node in trial.calibration.graph.nodes
        if node in groups.uneven_outputs & groups.carriers
    ]:
        yield (
            f"{_listed(uneven)} joins values of very different sizes, and the small ones lose "
            "resolution in an 8-bit output. Leave out --io, or make them separate outputs."
        )


def _weight_bits(node: Node, widths: Widths) -> int:
    trained = None if node in widths.wide else find_trained_grid(node)
    return min(widths.weight_bits.get(node, 8), trained.bits if trained else 8)


def _listed(nodes: Sequence[Node]) -> str:
    labels = ", ".join(node.label for node in nodes[:_MOST_LABELS])
    return labels + (f" and {len(nodes) - _MOST_LABELS} more" if len(nodes) > _MOST_LABELS else "")
