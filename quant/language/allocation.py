"""Spend a budget of bytes on the matrices where they lower the divergence most."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import dataclass

from ...graph import Shape
from ...graph.ops.dense import Grouping

_PANEL_ROWS = 16


@dataclass(frozen=True, eq=False)
class Options:
    shape: Shape
    divergences: Mapping[Grouping, float]

    def size(self, grouping: Grouping) -> int:
        return matrix_bytes(self.shape, grouping)


def matrix_bytes(shape: Shape, grouping: Grouping) -> int:
    rows, depth = shape
    return -(-rows // _PANEL_ROWS) * _PANEL_ROWS * grouping.channel_bytes(depth)


def allocate(matrices: Mapping[str, Options], budget: int) -> dict[str, Grouping]:
    """Start from the smallest, and keep taking the step that gains most for each byte."""
    chosen = {name: min(each.divergences, key=each.size) for name, each in matrices.items()}
    left = budget - sum(matrices[name].size(grouping) for name, grouping in chosen.items())
    steps: list[tuple[float, str, int, int, int]] = []

    def offer(name: str) -> None:
        options, now = matrices[name], chosen[name]
        fitting = [
            ((divergence - options.divergences[now]) / extra, name, extra, each.bits, each.size)
            for each, divergence in options.divergences.items()
            if 0 < (extra := options.size(each) - options.size(now)) <= left
        ]
        if fitting:
            heapq.heappush(steps, min(fitting))

    for name in matrices:
        offer(name)
    while steps:
        _, name, extra, bits, size = heapq.heappop(steps)
        if extra <= left:
            chosen[name] = Grouping(bits, size)
            left -= extra
        offer(name)
    return chosen
