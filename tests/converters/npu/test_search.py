"""The partitioner against exhaustive search."""

import math
from functools import cache

import numpy as np
import pytest

from picoinfer.converters.npu.search import Problem, Value, find_partitions


def random_problem(rng, count, reach=None, most_tensors=math.inf):
    """Costs span two decades, so that launches, transfers and nodes all matter."""

    def cost(scale=1.0):
        return float(scale * 10 ** rng.uniform(-1, 1))

    producers, consumers = [None, None], [set(), set()]
    for node in range(count):
        first = max(len(producers) - (reach or count), 0)
        for index in rng.integers(first, len(producers), rng.integers(1, 4)):
            consumers[index].add(node)
        for _ in range(1 + (rng.random() < 0.1)):
            producers.append(node)
            consumers.append(set())
    bus = cost(0.2)
    values = [
        Value(producer, tuple(readers), cost(bus), not readers or rng.random() < 0.1)
        for producer, readers in zip(producers, consumers, strict=True)
    ]
    npu = [math.inf if rng.random() < 0.2 else cost(0.3) for _ in range(count)]
    return Problem([cost() for _ in range(count)], npu, values, cost(0.4), most_tensors)


def partition_cost(problem, inside):
    crossing = []
    for value in problem.values:
        if value.producer in inside:
            if value.is_result or any(node not in inside for node in value.consumers):
                crossing.append(value.transfer)
        elif any(node in inside for node in value.consumers):
            crossing.append(value.transfer)
    if len(crossing) > problem.most_tensors:
        return math.inf
    return problem.launch + sum(crossing) + sum(problem.npu[node] for node in inside)


def needs_of(problem):
    needs = [set() for _ in problem.cpu]
    for value in problem.values:
        for node in value.consumers if value.producer is not None else ():
            needs[node].add(value.producer)
    return needs


def least_cost(problem):
    """Tries everything that could run next: one node on the CPU, or any set on the NPU."""
    needs = needs_of(problem)

    @cache
    def rest(done):
        left = [node for node in range(len(needs)) if node not in done]
        costs = [problem.cpu[node] + rest(done | {node}) for node in left if needs[node] <= done]
        sets = [frozenset()]
        for node in (node for node in left if problem.npu[node] < math.inf):
            sets += [chosen | {node} for chosen in sets if needs[node] <= done | chosen]
        costs += [price(chosen) + rest(done | chosen) for chosen in sets[1:]]
        return min(costs, default=0)

    price = cache(lambda chosen: partition_cost(problem, chosen))
    return rest(frozenset())


def cost_of(problem, groups):
    """Fails unless the groups can run in their order, each as one step."""
    needs = needs_of(problem)
    on_cpu = sorted(set(range(len(needs))).difference(*groups))
    assert len(on_cpu) + sum(map(len, groups)) == len(needs)
    done = set()
    for group in groups:
        for node in on_cpu:
            if needs[node] <= done:
                done.add(node)
        done.update(group)
        assert all(needs[node] <= done for node in group), "a cycle"
    in_partitions = sum(partition_cost(problem, set(group)) for group in groups)
    return in_partitions + sum(problem.cpu[node] for node in on_cpu)


def excess(seed, sizes=(3, 11)):
    rng = np.random.default_rng(seed)
    reach, most_tensors = rng.choice([2, 4, 20]), rng.choice([4, math.inf, math.inf])
    problem = random_problem(rng, int(rng.integers(*sizes)), reach, most_tensors)
    return cost_of(problem, find_partitions(problem)) / least_cost(problem) - 1


def test_small_graphs_are_within_five_percent_of_exhaustive_search():
    excesses = [excess(seed) for seed in range(120)]
    assert min(excesses) > -1e-9
    assert max(excesses) <= 0.05


def chain(cpu, npu, launch, transfer):
    count = len(cpu)
    values = [Value(node - 1 if node else None, (node,), transfer) for node in range(count)]
    return Problem(cpu, npu, [*values, Value(count - 1, (), transfer, True)], launch)


@pytest.mark.parametrize(("launch", "transfer"), [(3, 0), (0, 1.5)])
def test_a_small_island_stays_on_the_cpu(launch, transfer):
    problem = chain([9, 9, 1, 2, 1, 9], [1, 1, math.inf, 0, math.inf, 1], launch, transfer)
    assert find_partitions(problem) == [(0, 1), (5,)]


def test_a_slow_node_stays_where_leaving_would_split_its_partition():
    assert find_partitions(chain([9, 1, 9], [1, 3, 1], 3, 0)) == [(0, 1, 2)]


def test_thousands_of_nodes_get_few_and_acyclic_partitions():
    problem = random_problem(np.random.default_rng(0), 3000, reach=6, most_tensors=32)
    groups = find_partitions(problem)
    alone = (min(problem.cpu[node], partition_cost(problem, {node})) for node in range(3000))
    assert cost_of(problem, groups) < sum(alone)
