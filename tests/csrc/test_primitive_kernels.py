"""The kernels of the general primitives are right on every chip."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from firmware import BOARD_OF, emulate_many
from graphs import assert_same, compiled
from primitive_cases import MAKERS

from picoinfer.graph import Reference
from picoinfer.runtime import Model
from picoinfer.runtime.schema.operations import elementwise, indexing, lines, walks
from picoinfer.runtime.schema.record import Operation

CASES_FOR_A_KERNEL = 5


@cache
def small_cases():
    """Graphs with their inputs, by their middle kernel."""
    cases = defaultdict(list)
    for make in MAKERS.values():
        for seed in range(60):
            graph, inputs = make(np.random.default_rng(seed))
            if not 8 <= max(tensor.size for tensor in (*graph.inputs, *graph.outputs)) <= 600:
                continue
            operators = Model(compiled(graph), kernels="portable").describe().operators
            same_kernel = cases[operators[len(operators) // 2].kernel]
            if len(same_kernel) < CASES_FOR_A_KERNEL:
                same_kernel.append((graph, inputs))
    return cases


def every_case():
    return [case for cases in small_cases().values() for case in cases]


def test_the_cases_reach_every_kernel():
    families = {module.__name__ for module in (elementwise, indexing, lines, walks)}
    names = {kind.snake_name() for kind in Operation.concrete() if kind.__module__ in families}
    assert {f"{name}_portable" for name in names} - set(small_cases()) == set()


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m55"])
def test_small_cores_give_the_reference_results(target):
    """One traps unaligned access and has no FPU; the other is built by Clang, with vectors."""
    cases = [(compiled(graph, target), inputs) for graph, inputs in every_case()]
    results = emulate_many(cases, BOARD_OF[target])
    for (graph, inputs), result in zip(every_case(), results, strict=True):
        assert_same(result.outputs, Reference(graph).run(*inputs))
