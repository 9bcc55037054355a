"""Calibration samples, read one at a time, and the report of how far a step has come."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from ..graph import Array, Graph, Reference, Tensor
from ..graph.reference import Observer

Item = TypeVar("Item")
# Takes a step's name, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


class Reader(Protocol):
    def __call__(self, indices: Sequence[int], /) -> Iterator[Sequence[Array]]:
        """For each of the rising `indices`, an array for each input of the model."""


@dataclass(frozen=True)
class Samples:
    """Data that can be read any number of times, and is never all in memory."""

    read: Reader
    indices: Sequence[int]

    @classmethod
    def of(cls, samples: Sequence[Sequence[Array]]) -> Samples:
        return cls(lambda indices: (samples[index] for index in indices), range(len(samples)))

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Sequence[Array]]:
        return self.read(self.indices)

    def at_most(self, count: int, graph: Graph) -> Samples:
        """Spread over all, or in one run where a state makes their order matter."""
        if count >= len(self):
            return self
        if graph.states:
            return replace(self, indices=self.indices[:count])
        places = np.linspace(0, len(self) - 1, count).round().astype(int)
        return replace(self, indices=[self.indices[place] for place in places])

    def hold_out(self, count: int, graph: Graph) -> tuple[Samples, Samples]:
        """The rest, and `count` samples to test on. With none to spare, both are all."""
        if count == 0:
            return self, self
        held = self.at_most(count, graph)
        taken = set(held.indices)
        return replace(self, indices=[at for at in self.indices if at not in taken]), held


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def tracked(items: Iterable[Item], total: int, step: str, progress: Progress) -> Iterator[Item]:
    progress(step, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(step, done, total)


def observe_all(graph: Graph, samples: Iterable[Sequence[Array]], observe: Observer) -> None:
    """Show `observe` every activation, inputs and state too, sample after sample."""
    reference = Reference(graph)
    state = {each.current: each.start for each in graph.states}
    followed = {each.following for each in graph.states}
    latest: dict[Tensor, Array] = {}

    def see(tensor: Tensor, values: Array) -> None:
        if tensor in followed:
            latest[tensor] = values
        observe(tensor, values)

    for arrays in samples:
        for tensor, values in (*zip(graph.inputs, arrays, strict=True), *state.items()):
            see(tensor, np.broadcast_to(values, tensor.shape))
        reference.run(*arrays, observe=see)
        state = {
            each.current: latest[each.following]
            if each.following.data is None
            else each.following.data
            for each in graph.states
        }


def affordable_samples(graph: Graph, elements: float, least: int, most: int) -> int:
    """How many samples make about `elements` activations, which is what a run's time goes by."""
    each = (
        sum(node.output.size for node in graph.nodes) + graph.macs / 100 + 2000 * len(graph.nodes)
    )
    return int(np.clip(elements / max(each, 1), least, most))
