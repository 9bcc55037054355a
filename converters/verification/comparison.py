"""Run a converted model and its source on the same data, and say where they part."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...graph import Array, GraphError
from ...platforms.targets import find_target
from ...quant.inputs import DataError, Preprocessing
from ...quant.inputs.dataset import TEST_WORDS, Source, open_dataset
from ...quant.inputs.truth import find_truth
from ...quant.noise import Noise, decibels
from ...quant.samples import Progress, Samples, affordable_samples, silent, tracked
from ...runtime import ConversionError, InputError, Model
from ...runtime.npu import NpuMode
from ...runtime.placement import npu_mac_share
from ...runtime.tensors import TensorInfo
from ..budget import Budget
from ..conversion import compile_graph
from ..quantizing import Numbers, input_specs, preprocessing_of
from .findings import Accuracy, OutputFinding, Verification
from .layers import compare_layers
from .pairing import Pairing, real_output

_LAYER_ELEMENTS = 2e8
# ImageNet models with this many outputs begin with a background class.
_CLASSES_WITH_BACKGROUND = 1001


def verify(
    model: str | os.PathLike[str] | bytes,
    *,
    against: str | os.PathLike[str],
    data: Source,
    labels: str | os.PathLike[str] | None = None,
    reset_state: bool = False,
    npu: NpuMode = "prefer",
    mean: Numbers | None = None,
    std: Numbers | None = None,
    resize: str | None = None,
    bgr: bool = False,
    sample_rate: int | None = None,
    progress: Progress = silent,
) -> Verification:
    """The keywords are the flags of `picoinfer verify`. `data` is what the source model takes."""
    try:
        pairing = Pairing(model if isinstance(model, bytes) else Path(model), Path(against), npu)
        stored = Preprocessing.stored((pairing.tables.report.extras or {}).get("preprocessing"))
        reading = preprocessing_of(mean, std, resize, bgr, sample_rate, stored) or stored
        dataset = open_dataset(data, input_specs(pairing.graph.inputs), reading, TEST_WORDS)
        classes = _class_count(pairing.model.outputs)
        if labels is not None and not classes:
            raise DataError(
                "--labels needs a classifier, whose one output has a score for each class."
            )
        truth = find_truth(dataset, classes, Path(labels) if labels else None) if classes else None
        samples = dataset.samples
        outputs, answers = _compare_outputs(pairing, samples, reset_state, progress)
        few = samples.at_most(
            affordable_samples(pairing.graph, _LAYER_ELEMENTS, 8, 64), pairing.graph
        )
        layers = compare_layers(pairing, few, reset_state, progress)
    except DataError as error:
        raise InputError(str(error)) from None
    except GraphError as error:
        raise ConversionError(f"{Path(against).name} cannot be run: {error}.") from None
    accuracy = _accuracy(answers, truth, classes) if classes else None
    notes = (*dataset.notes, *_notes(pairing))
    return Verification(len(samples), len(few), outputs, layers, accuracy, notes)


def _class_count(outputs: Sequence[TensorInfo]) -> int:
    lengths = [length for length in outputs[0].shape if length != 1] if len(outputs) == 1 else []
    return lengths[0] if len(lengths) == 1 else 0


def _compare_outputs(
    pairing: Pairing, samples: Samples, reset: bool, progress: Progress
) -> tuple[tuple[OutputFinding, ...], Array]:
    """Also each sample's class, by the source and by the file."""
    source, model = (
        Model(compile_graph(pairing.graph, find_target("cpu"), Budget()).data),
        pairing.model,
    )
    noises = [Noise() for _ in model.outputs]
    largest = np.zeros(len(noises))
    answers = []
    for arrays in tracked(samples, len(samples), "Comparing outputs", progress):
        if reset:
            source.reset()
            model.reset()
        exact = list(map(real_output, source.outputs, source.run(*arrays)))
        actual = list(map(real_output, model.outputs, model.run(*pairing.feed(arrays))))
        for index, pair in enumerate(zip(exact, actual, strict=True)):
            noises[index].add(*pair)
            changed = pair[0] != pair[1]
            errors = np.abs(pair[0][changed].astype(np.float64) - pair[1][changed])
            largest[index] = np.fmax.reduce(errors, initial=largest[index])
        if _class_count(model.outputs):
            answers.append((exact[0].argmax(), actual[0].argmax()))
    findings = (
        OutputFinding(spec.name, decibels(noise.share), float(error))
        for spec, noise, error in zip(model.outputs, noises, largest, strict=True)
    )
    return tuple(findings), np.array(answers)


def _accuracy(answers: Array, truth: Array | None, classes: int) -> Accuracy:
    source, model = answers.T
    agreement = float(np.mean(source == model))
    if truth is None:
        return Accuracy(agreement)
    if classes == _CLASSES_WITH_BACKGROUND and np.sum(source == truth + 1) > np.sum(
        source == truth
    ):
        truth = truth + 1
    return Accuracy(agreement, float(np.mean(model == truth)), float(np.mean(source == truth)))


def _notes(pairing: Pairing) -> Iterator[str]:
    placement = pairing.model.placement()
    if any(item.partition is not None for item in placement):
        causes = dict.fromkeys(item.reason for item in placement if item.fell_back)
        fallbacks = "".join(f" The CPU stood in: {cause}." for cause in causes)
        yield f"For the outputs, the NPU ran {npu_mac_share(placement):.1%} of the MACs.{fallbacks}"
    if pairing.traced is not pairing.model and any(item.on_npu for item in placement):
        yield "An NPU shows no layers, so those are the CPU fallback's."
    layers = [node for node in pairing.graph.nodes if node.op.macs(node)]
    if missing := len(set(layers) - {match.node for match in pairing.matches}):
        yield (
            f"{missing} of the source's {len(layers)} layers with weights have no namesake in the "
            "file. Their errors count toward the next layer that has one."
        )
