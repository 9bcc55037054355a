"""What the readers take and give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...graph import Array, DType, Quantization, Shape


class DataError(ValueError):
    """A data file cannot be read, or does not suit the model. The message names the mend."""


class InputSpec(Protocol):
    """A model's input. One that is not quantized has a scale of 0 or None."""

    @property
    def name(self) -> str: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def scale(self) -> float | None: ...
    @property
    def zero_point(self) -> int | None: ...


@dataclass(frozen=True, eq=False)
class Sample:
    """The data for one input, where it came from, and what was done to it on the way."""

    array: Array
    source: str
    steps: tuple[str, ...] = ()


def describe_input(spec: InputSpec) -> str:
    return f"input {spec.name!r} ({spec.dtype} {list(spec.shape)})"


def grid_of(spec: InputSpec) -> Quantization | None:
    if not spec.scale or spec.dtype.kind not in "iu":
        return None
    return Quantization.of(spec.scale, spec.zero_point or 0)


def real_range(spec: InputSpec) -> tuple[float, float]:
    """The lowest and highest real value that an input can hold."""
    if spec.dtype.kind == "f":
        return float(np.finfo(spec.dtype).min), float(np.finfo(spec.dtype).max)
    limits = np.iinfo(spec.dtype)
    scale, zero_point = (spec.scale, spec.zero_point or 0) if spec.scale else (1.0, 0)
    return scale * (limits.min - zero_point), scale * (limits.max - zero_point)


def store(real: Array, spec: InputSpec) -> Array:
    """Real values in the input's own type, rounded and saturated where that is an integer."""
    if spec.dtype.kind == "f":
        return real.astype(spec.dtype)
    return (grid_of(spec) or Quantization.of(1)).quantize(real, spec.dtype)
