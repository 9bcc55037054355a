"""Partitions from the graph to the C core, with a test double for the NPU."""

import numpy as np
import pytest
from graphs import assert_same, random_array
from networks import random_network
from npu import DoubleCompiler, DoubleDriver, converted

from picoinfer.converters.budget import SMALLEST, Budget
from picoinfer.graph import Reference
from picoinfer.runtime import Model, NpuFallbackWarning


def assert_right_on_every_path(graph, data, rng, runs=1):
    """With the NPU, without it, and with some of its runs failing."""
    inputs = [[random_array(tensor, rng) for tensor in graph.inputs] for _ in range(runs)]
    reference = Reference(graph)
    expected = [reference.run(*arrays) for arrays in inputs]

    def check(**keywords):
        model = Model(data, **keywords)
        for arrays, outputs in zip(inputs, expected, strict=True):
            assert_same(model.run(*arrays), outputs)

    check(npu="off")
    count = len(Model(data, npu="off").describe().npu.partitions)
    if count:
        working = DoubleDriver()
        check(npu="require", npu_backend=working.pointer)
        assert len(working.calls("wait")) == count * runs
        failing = DoubleDriver(
            (str(rng.choice(["start", "wait"])), at) for at in range(0, count, 2)
        )
        with pytest.warns(NpuFallbackWarning):
            check(npu_backend=failing.pointer, threads=2)


@pytest.mark.parametrize("seed", range(24))
def test_random_splits_give_the_reference_s_bits(seed):
    rng = np.random.default_rng(seed)
    graph = random_network(rng)
    refused = {node for node in graph.nodes if rng.random() < 0.3}
    budget = Budget([None, SMALLEST][seed % 2], stream_input=seed % 3 == 0)
    target = ["cpu", "cortex-m55"][seed // 2 % 2]
    data = converted(graph, DoubleCompiler(refused.__contains__), target, budget=budget).data
    assert_right_on_every_path(graph, data, rng)
    placed = Model(data, npu="off").describe().npu.operators
    assert [item.on_npu for item in placed] == [node not in refused for node in graph.nodes]
