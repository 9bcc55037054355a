"""Measure a model's latency, whole and layer by layer."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..runtime import Model, TensorInfo
from ..runtime.tensors import Array

_Measurement = TypeVar("_Measurement")

_FEWEST_RUNS = 5
_MOST_RUNS = 10_000
_WARM_UP_SECONDS = 0.1
_PROFILE_SECONDS = 0.3


@dataclass(frozen=True)
class Latency:
    """Seconds. `layers` are medians from further runs, which stop the clock after each layer."""

    runs: int
    median: float
    fastest: float
    percentile_90: float
    layers: tuple[float, ...]


def measure(
    model: Model,
    inputs: Sequence[Array],
    runs: int | None,
    seconds: float,
    entry: str | None = None,
) -> Latency:
    """Time `runs` inferences, or as many as fit in `seconds`. Each starts at position 0."""

    def restart() -> None:
        if model.context:
            model.reset()

    def time_once() -> float:
        restart()
        start = time.perf_counter()
        model.run_entry(entry, *inputs)
        return time.perf_counter() - start

    def profile_once() -> list[float]:
        restart()
        return model.profile_entry(entry, *inputs)

    _repeat(time_once, _WARM_UP_SECONDS, fewest=1)
    times = [time_once() for _ in range(runs)] if runs else _repeat(time_once, seconds)
    profiles = _repeat(profile_once, _PROFILE_SECONDS, min(len(times), 3))
    fastest, median, percentile_90 = np.percentile(times, [0, 50, 90]).tolist()
    layers = tuple(np.median(profiles, axis=0).tolist())
    return Latency(len(times), median, fastest, percentile_90, layers)


def random_inputs(specs: Sequence[TensorInfo]) -> list[Array]:
    generator = np.random.default_rng(0)
    return [np.asarray(_random_values(spec, generator), spec.dtype) for spec in specs]


def _random_values(spec: TensorInfo, generator: np.random.Generator) -> Array:
    if spec.dtype.kind == "f":
        return generator.random(spec.shape)
    if spec.scale:
        limits = np.iinfo(spec.dtype)
        return generator.integers(limits.min, limits.max, spec.shape, endpoint=True)
    return np.zeros(spec.shape)  # Plain integers may be indices, and 0 is always in range.


def _repeat(
    action: Callable[[], _Measurement], seconds: float, fewest: int = _FEWEST_RUNS
) -> list[_Measurement]:
    deadline = time.perf_counter() + seconds
    results: list[_Measurement] = []
    while len(results) < fewest or (time.perf_counter() < deadline and len(results) < _MOST_RUNS):
        results.append(action())
    return results
