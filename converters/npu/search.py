"""The cheapest acyclic partitions of a graph whose nodes have a price on either side.

Partitions have no cycle exactly when some running order keeps each of them in one piece. For one
order, dynamic programming finds the best pieces. The search then draws another order in which
those are still whole, so that no round is worse than the one before it.
"""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Nodes that the rounds may visit in all, and the bounds on the rounds for each first order.
_EFFORT = 24_000
_FEWEST_ROUNDS, _MOST_ROUNDS = 1, 16
_RANDOM_STARTS = 8

Group = tuple[int, ...]


@dataclass(frozen=True)
class Value:
    """A tensor. Each partition that takes it in, or gives it out, pays `transfer`."""

    # None for an input of the graph.
    producer: int | None
    consumers: tuple[int, ...]
    transfer: float
    is_result: bool = False


@dataclass(frozen=True)
class Problem:
    """Nodes are numbered in an order that can run. A refused node costs infinity on the NPU."""

    cpu: Sequence[float]
    npu: Sequence[float]
    values: Sequence[Value]
    launch: float
    most_tensors: float = math.inf

    def boundary(self, group: Group) -> list[Value]:
        inside = set(group)
        touched = dict.fromkeys(index for node in group for index in self.touches[node])
        return [
            value
            for value in (self.values[index] for index in touched)
            if value.producer not in inside
            or value.is_result
            or not inside.issuperset(value.consumers)
        ]

    def overhead(self, group: Group) -> float:
        return self.launch + sum(value.transfer for value in self.boundary(group))

    def cost(self, groups: Sequence[Group]) -> float:
        """The latency with nothing overlapped."""
        moved = sum(self.npu[node] - self.cpu[node] for group in groups for node in group)
        return sum(self.cpu) + moved + sum(map(self.overhead, groups))

    @cached_property
    def touches(self) -> list[list[int]]:
        """For each node, the values that it reads or writes."""
        touches: list[list[int]] = [[] for _ in self.cpu]
        for index, value in enumerate(self.values):
            for node in {value.producer, *value.consumers}:
                if node is not None:
                    touches[node].append(index)
        return touches

    @cached_property
    def edges(self) -> list[tuple[int, int]]:
        return [
            (value.producer, consumer)
            for value in self.values
            if value.producer is not None
            for consumer in value.consumers
        ]


def find_partitions(problem: Problem) -> list[Group]:
    """In an order that can run. The same problem always gives the same partitions."""
    count = len(problem.cpu)
    if all(map(math.isinf, problem.npu)):
        return []
    generator = random.Random(0)
    starts = list(dict.fromkeys(map(tuple, _first_orders(problem, generator))))
    rounds = min(max(_EFFORT // (count * len(starts)), _FEWEST_ROUNDS), _MOST_ROUNDS)
    found = []
    for order in starts:
        groups = _best_pieces(problem, order)
        for _ in range(rounds if len(starts) > 1 else 0):
            groups = _best_pieces(problem, _order_around(problem, groups, generator))
        found.append(groups)
    return [tuple(sorted(group)) for group in min(found, key=problem.cost)]


def _best_pieces(problem: Problem, order: Sequence[int]) -> list[Group]:
    """`prices[i]` is what the nodes from place i to the current one cost as one partition."""
    count = len(order)
    best, prices, tensors = np.zeros(count + 1), np.zeros(count), np.zeros(count)
    begins: list[int | None] = []
    born: dict[int, int] = {}
    last_seen: dict[int, int] = {}
    unread = [len(set(value.consumers)) for value in problem.values]
    lowest = 0

    def charge(begin: int, end: int, value: Value, sign: int) -> None:
        prices[max(begin, lowest) : end] += sign * value.transfer
        tensors[max(begin, lowest) : end] += sign

    for place, node in enumerate(order):
        end = place + 1
        lowest = end if math.isinf(problem.npu[node]) else lowest
        prices[lowest:end] += problem.npu[node]
        for index in problem.touches[node]:
            value = problem.values[index]
            if value.producer == node:
                born[index] = place
            else:
                unread[index] -= 1
            # It crosses the border of every piece that has not met it yet.
            charge(last_seen.get(index, -1) + 1, end, value, +1)
            last_seen[index] = place
            if index in born and not unread[index] and not value.is_result:
                charge(0, born[index] + 1, value, -1)
        best[end] = best[place] + problem.cpu[node]
        begins.append(None)
        if lowest < end:
            totals = best[lowest:end] + prices[lowest:end] + problem.launch
            totals[tensors[lowest:end] > problem.most_tensors] = math.inf
            if totals[choice := int(totals.argmin())] < best[end]:
                best[end], begins[place] = totals[choice], lowest + choice
    return _pieces(order, begins)


def _pieces(order: Sequence[int], begins: Sequence[int | None]) -> list[Group]:
    groups = []
    end = len(order)
    while end > 0:
        begin = begins[end - 1]
        if begin is not None:
            groups.append(tuple(order[begin:end]))
        end = end - 1 if begin is None else begin
    return groups[::-1]


def _first_orders(problem: Problem, generator: random.Random) -> Iterator[Sequence[int]]:
    """The source's own, and orders that stay on one side for as long as they can."""
    nodes = range(len(problem.cpu))
    yield nodes
    accepted = [not math.isinf(cost) for cost in problem.npu]
    faster = [npu < cpu for npu, cpu in zip(problem.npu, problem.cpu, strict=True)]
    backwards = [(later, earlier) for earlier, later in problem.edges]
    for sides in (accepted, faster):
        for first in (False, True):
            yield _sorted(problem.edges, sides, first, float)
            yield _sorted(backwards, sides, first, lambda node: -node)[::-1]
    for _ in range(min(_RANDOM_STARTS, _EFFORT // (_MOST_ROUNDS * len(nodes)))):
        sides = [side and generator.random() < 0.8 for side in accepted]
        yield _sorted(problem.edges, sides, generator.random() < 0.5, lambda _: generator.random())


def _order_around(problem: Problem, groups: Sequence[Group], generator: random.Random) -> list[int]:
    """A random order in which each group is in one piece, often next to what might join it."""
    count = len(problem.cpu)
    leaders = list(range(count))
    for group in groups:
        for node in group:
            leaders[node] = group[0]
    backwards = generator.random() < 0.5
    edges = [(b, a) if backwards else (a, b) for a, b in problem.edges]
    between = [(leaders[a], leaders[b]) for a, b in edges if leaders[a] != leaders[b]]
    eager = generator.random()
    grouped = {group[0] for group in groups}
    sides = [
        node in grouped or (not math.isinf(cost) and generator.random() < eager)
        for node, cost in enumerate(problem.npu)
    ]
    outer = _sorted(between, sides, generator.random() < 0.5, lambda _: generator.random())
    places = {leader: place for place, leader in enumerate(outer)}
    inner = _sorted(edges, [False] * count, False, lambda _: generator.random())
    order = sorted(inner, key=lambda node: places[leaders[node]])
    return order[::-1] if backwards else order


def _sorted(
    edges: Sequence[tuple[int, int]],
    sides: Sequence[bool],
    side: bool,
    priority: Callable[[int], float],
) -> list[int]:
    """A topological order that changes sides only when no node of its side is ready."""
    waiting = [0] * len(sides)
    followers: list[list[int]] = [[] for _ in sides]
    for earlier, later in edges:
        waiting[later] += 1
        followers[earlier].append(later)
    ready: tuple[list[tuple[float, int]], ...] = ([], [])
    for node in range(len(sides)):
        if not waiting[node]:
            heapq.heappush(ready[sides[node]], (priority(node), node))
    order = []
    while any(ready):
        side = side if ready[side] else not side
        order.append(heapq.heappop(ready[side])[1])
        for node in followers[order[-1]]:
            waiting[node] -= 1
            if not waiting[node]:
                heapq.heappush(ready[sides[node]], (priority(node), node))
    return order
