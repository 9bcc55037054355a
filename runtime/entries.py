"""Entry points, and the checks on the tokens that are given for a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .errors import InputError
from .tensors import Array, TensorInfo, conform


@dataclass(frozen=True)
class EntryInfo:
    """One way to run a model. A run takes from 1 to `max_length` tokens."""

    name: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    max_length: int


def token_axis(info: TensorInfo) -> int:
    return next((axis for axis, length in enumerate(info.shape) if length > 1), 0)


def shortened(info: TensorInfo, length: int) -> TensorInfo:
    if not info.per_token or not info.shape:
        return info
    axis = token_axis(info)
    return replace(info, shape=(*info.shape[:axis], length, *info.shape[axis + 1 :]))


def _run_length(entry: EntryInfo, given: Sequence[Any]) -> int:
    """The tokens in the first input that has them, which may lack its leading axis of 1."""
    for array, info in zip(given, entry.inputs, strict=True):
        try:
            shape = np.shape(array)
        except ValueError:
            continue
        from_end = len(info.shape) - token_axis(info)
        if info.per_token and 0 < from_end <= len(shape):
            if not 1 <= shape[-from_end] <= entry.max_length:
                raise InputError(
                    f"{entry.name!r} takes from 1 to {entry.max_length} tokens in a run, "
                    f"but was given {shape[-from_end]}."
                )
            return int(shape[-from_end])
    return entry.max_length


def conform_run(entry: EntryInfo, given: Sequence[Any]) -> tuple[list[Array], int]:
    """The inputs as the entry point takes them, and their tokens."""
    length = _run_length(entry, given) if entry.max_length > 1 else 1
    wanted = entry.inputs
    if length < entry.max_length:
        wanted = tuple(shortened(info, length) for info in wanted)
    return list(map(conform, given, wanted)), length


def first_tokens(array: Array, info: TensorInfo, length: int) -> Array:
    """The part of a whole input or output that a run uses."""
    if not info.per_token:
        return array
    return array[tuple(map(slice, shortened(info, length).shape))]
