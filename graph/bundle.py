"""Entry points: several graphs that share their weights and state, and run on a few tokens."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .graph import Graph
from .reference import Reference
from .tensor import Array, GraphError, Shape, Tensor


def span_tensor() -> Tensor:
    """(position, length): the tokens that came before a run, and the tokens in it."""
    return Tensor("span", (2,), np.dtype(np.int32))


def is_span(tensor: Tensor) -> bool:
    return tensor.shape == (2,) and tensor.dtype == np.int32 and not tensor.is_constant


def token_axis(shape: Shape) -> int:
    """Tokens lie along the first axis that is longer than 1."""
    return next((axis for axis, length in enumerate(shape) if length > 1), 0)


def holds_tokens(tensor: Tensor, count: int) -> bool:
    return count == 1 or tensor.shape[token_axis(tensor.shape) :][:1] == (count,)


@dataclass(frozen=True, eq=False)
class Entry:
    """The graph's last input is its span. Each of the others has `max_length` tokens."""

    name: str
    graph: Graph
    max_length: int = 1

    def __post_init__(self) -> None:
        if not self.graph.inputs or not is_span(self.graph.inputs[-1]):
            raise GraphError(f"the last input of the entry point {self.name!r} must be its span")
        if self.max_length < 1 or not all(holds_tokens(x, self.max_length) for x in self.inputs):
            raise GraphError(f"each input of {self.name!r} must have {self.max_length} tokens")

    @property
    def span(self) -> Tensor:
        return self.graph.inputs[-1]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.graph.inputs[:-1]


@dataclass(frozen=True, eq=False)
class Bundle:
    """What one file holds. The graphs list matching states, in the same order.

    `context` bounds the position; with 0, the position stays 0.
    """

    entries: tuple[Entry, ...]
    context: int = 0
    attachments: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.entries or len({entry.name for entry in self.entries}) < len(self.entries):
            raise GraphError("a model needs entry points with different names")
        if not 0 <= self.context < 2**31:
            raise GraphError(f"a context of {self.context} tokens is out of range")
        layouts = {
            tuple(
                (state.current.shape, state.current.dtype, state.is_cache)
                for state in entry.graph.states
            )
            for entry in self.entries
        }
        if len(layouts) > 1:
            raise GraphError("the entry points do not have the same states")


class BundleReference:
    """A bundle in NumPy, with its state and position."""

    def __init__(self, bundle: Bundle) -> None:
        self._context = bundle.context
        self._entries = {entry.name: entry for entry in bundle.entries}
        self._state = Reference(bundle.entries[0].graph).state
        self.position = 0

    def run(self, name: str, *inputs: Array) -> list[Array]:
        """Short inputs are padded with zeros. Outputs come back whole."""
        entry = self._entries[name]
        length = entry.max_length
        padded = []
        for tensor, array in zip(entry.inputs, inputs, strict=True):
            length = entry.max_length * array.size // tensor.size
            padded.append(
                np.pad(array.ravel(), (0, tensor.size - array.size)).reshape(tensor.shape)
            )
        reference = Reference(entry.graph)
        reference.state = self._state
        outputs = reference.run(*padded, np.array([self.position, length], np.int32))
        self._state = reference.state
        self.position += length if self._context else 0
        return outputs
