"""Show the inputs and outputs of one inference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..graph import Array
from ..quant.inputs import InputSpec, Sample, read_labels
from ..runtime.errors import InputError
from .terminal import bar, format_shape, print_facts, print_heading, print_table

_DEFAULT_TOP = 5
_VALUES_PRINTED = 12
_VALUES_IN_JSON = 4096


@dataclass(frozen=True)
class RankedClass:
    index: int
    label: str | None
    score: float


@dataclass(frozen=True)
class Ranking:
    """Which outputs hold class scores, their labels, and how many classes to show."""

    outputs: frozenset[int]
    labels: tuple[str, ...] | None
    count: int

    @classmethod
    def of(cls, specs: Sequence[InputSpec], labels: Path | None, count: int | None) -> Ranking:
        lengths = {
            index: max(spec.shape)
            for index, spec in enumerate(specs)
            if sum(length != 1 for length in spec.shape) == 1
        }
        if labels is None and count is None:
            return cls(frozenset(), None, 0)
        if not lengths:
            shapes = ", ".join(format_shape(spec.shape) for spec in specs)
            raise InputError(
                f"--labels and --top need an output with one score for each class, but this "
                f"model's have the shapes {shapes}. Leave them out, and save the outputs with -o."
            )
        if labels is None:
            return cls(frozenset(lengths), None, count or _DEFAULT_TOP)
        names = read_labels(labels, *lengths.values())
        matching = frozenset(index for index, length in lengths.items() if length == len(names))
        return cls(matching, names, count or _DEFAULT_TOP)


@dataclass(frozen=True, eq=False)
class Result:
    spec: InputSpec
    stored: Array
    real: Array
    top: tuple[RankedClass, ...]


def results_of(
    specs: Sequence[InputSpec], arrays: Sequence[Array], ranking: Ranking
) -> list[Result]:
    results = []
    for index, (spec, stored) in enumerate(zip(specs, arrays, strict=True)):
        real = stored
        if spec.scale:
            real = (stored.astype(np.float64) - (spec.zero_point or 0)) * spec.scale
        top = _top_classes(real, ranking) if index in ranking.outputs else ()
        results.append(Result(spec, stored, real, top))
    return results


def tensor_json(spec: InputSpec) -> dict[str, object]:
    return {
        "name": spec.name,
        "shape": list(spec.shape),
        "dtype": str(spec.dtype),
        "scale": spec.scale or None,
        "zero_point": spec.zero_point if spec.scale else None,
    }


def results_json(
    specs: Sequence[InputSpec], samples: Sequence[Sample], results: Sequence[Result]
) -> dict[str, object]:
    inputs = [
        tensor_json(spec) | {"source": sample.source, "preprocessing": sample.steps}
        for spec, sample in zip(specs, samples, strict=True)
    ]
    return {"inputs": inputs, "outputs": [_result_json(result) for result in results]}


def print_results(
    specs: Sequence[InputSpec], samples: Sequence[Sample], results: Sequence[Result]
) -> None:
    for spec, sample in zip(specs, samples, strict=True):
        print_heading(f"Input {_title(spec)}")
        steps = [("prepared", "; ".join(sample.steps))] if sample.steps else []
        print_facts([("from", sample.source), *steps])
    for result in results:
        print_heading(f"Output {_title(result.spec)}")
        if result.top:
            _print_top(result)
        else:
            print_facts(_value_facts(result))


def _top_classes(scores: Array, ranking: Ranking) -> tuple[RankedClass, ...]:
    flat = scores.astype(np.float64).ravel()
    return tuple(
        RankedClass(index, ranking.labels[index] if ranking.labels else None, float(flat[index]))
        for index in np.argsort(-flat, kind="stable")[: ranking.count].tolist()
    )


def _result_json(result: Result) -> dict[str, object]:
    report = tensor_json(result.spec)
    report["values"] = result.stored.tolist() if result.stored.size <= _VALUES_IN_JSON else None
    if result.top:
        report["top"] = [asdict(entry) for entry in result.top]
    return report


def _title(spec: InputSpec) -> str:
    return f"{spec.name} ({spec.dtype}, {format_shape(spec.shape)})"


def _print_top(result: Result) -> None:
    scores = result.real
    # Rounding to 8 bits loses much of the sum where there are many classes.
    are_probabilities = np.all((scores >= 0) & (scores <= 1)) and 0.5 <= scores.sum() <= 1.1
    rows = [
        (
            str(entry.index),
            entry.label or "",
            f"{entry.score:.1%}" if are_probabilities else f"{entry.score:.4g}",
            bar(entry.score) if are_probabilities else "",
        )
        for entry in result.top
    ]
    print_table((">class", "label" if result.top[0].label else "", ">score", ""), rows)


def _value_facts(result: Result) -> list[tuple[str, str]]:
    facts = [("values", _first_values(result.real))]
    if result.spec.scale:
        facts.append(("stored as", _first_values(result.stored)))
    if result.real.size > _VALUES_PRINTED:
        values = result.real.astype(np.float64)
        extremes = f"{values.min():.4g} to {values.max():.4g}"
        facts.append(("range", f"{extremes}, largest at index {values.argmax()}"))
    return facts


def _first_values(array: Array) -> str:
    values = array.ravel()[:_VALUES_PRINTED].tolist()
    text = " ".join(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)
    return f"{text} ..." if array.size > _VALUES_PRINTED else text
