"""Partitions from the graph to the C core, with a test double for the NPU."""

import re
from dataclasses import replace

import numpy as np
import pytest
from graphs import assert_same, compiled, random_array
from networks import Network, random_network
from npu import FAST, DoubleCompiler, DoubleDriver, converted, hybrid, refuses_pools, split_network

from picoinfer.converters.budget import SMALLEST, Budget
from picoinfer.converters.npu import RefusalError
from picoinfer.converters.planner.verifier import PlanError, verify_plan
from picoinfer.graph import Reference, State
from picoinfer.graph.ops.binary import Binary, BinaryFunction
from picoinfer.graph.ops.pooling import MaxPool
from picoinfer.graph.ops.reshape import Reshape
from picoinfer.graph.ops.window import Window
from picoinfer.runtime import ConversionError, Model, NpuFallbackWarning
from picoinfer.runtime.model import describe_file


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
    count = len(describe_file(data).npu.partitions)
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
    placed = describe_file(data).npu.operators
    assert [item.on_npu for item in placed] == [node not in refused for node in graph.nodes]


def places(data):
    return [item.partition for item in describe_file(data).npu.operators]


def test_a_refused_operator_splits_the_model_and_says_why():
    rng = np.random.default_rng(0)
    graph = split_network(rng)
    data = converted(graph, DoubleCompiler(refuses_pools)).data
    assert places(data) == [0, 0, 0, 0, None, 1, 1]
    description = describe_file(data)
    assert description.npu.operators[4].reason == "the NPU refuses it: the test says so"
    assert description.npu_mac_share == 1 and description.macs_executed == graph.macs
    assert_right_on_every_path(graph, data, rng)


def test_a_branch_around_a_refused_operator_makes_no_cycle():
    rng = np.random.default_rng(0)
    net = Network(rng, size=(8, 8, 4))
    first = net.conv(net.input, 4, Window())
    pooled = net.builder.add(MaxPool(net.same(first, 3)), first)
    graph = net.builder.graph([net.input], [net.add(first, pooled)])
    data = converted(graph, DoubleCompiler(refuses_pools)).data
    assert places(data) == [0, None, 1]
    assert_right_on_every_path(graph, data, rng)


def test_the_latency_policy_leaves_a_small_island_and_max_takes_it():
    net = Network(np.random.default_rng(0), size=(32, 32, 32))
    large = net.conv(net.input, 32, net.same(net.input, 3))
    graph = net.builder.graph([net.input], [net.conv(net.mean(net.pool(large)), 2, Window())])
    backend = DoubleCompiler(refuses_pools, replace(FAST, launch_seconds=1e-3))
    assert places(converted(graph, backend, "cortex-m55", "max").data) == [0, None, 1, 1]
    operators = hybrid(graph, backend, "cortex-m55", "latency").report.operators
    assert [item.partition for item in operators] == [0, None, None, None]
    assert "against" in operators[0].reason
    assert re.match(r"the CPU is faster: .* 2 operators .* 1.00 ms for launch", operators[3].reason)


def two_branches(rng):
    net = Network(rng, size=(16, 16, 8))
    branches = [net.conv(net.input, 8, net.same(net.input, 3)), net.pool(net.input)]
    return net.builder.graph([net.input], branches)


def test_independent_cpu_work_runs_while_the_npu_does():
    rng = np.random.default_rng(0)
    graph = two_branches(rng)
    data = converted(graph, DoubleCompiler(refuses_pools)).data
    kinds = [item.kind for item in describe_file(data).operators]
    assert kinds[0] == "npu_start" and "pool" in kinds[1] and kinds[2] == "npu_wait"
    assert_right_on_every_path(graph, data, rng)


def test_the_verifier_catches_bytes_that_the_npu_is_using():
    plan = hybrid(two_branches(np.random.default_rng(0)), DoubleCompiler(refuses_pools)).plan
    verify_plan(plan)
    start, pool = (item.call for item in plan.calls[:2])
    for operand in (*start.inputs, *start.outputs):
        moved = {**plan.places, pool.outputs[0].tensor: plan.places[operand.tensor]}
        with pytest.raises(PlanError):
            verify_plan(replace(plan, places=moved, ram_bytes=2 * plan.ram_bytes))


def test_the_verifier_catches_a_fallback_that_leaves_an_output_unwritten():
    plan = hybrid(two_branches(np.random.default_rng(0)), DoubleCompiler(refuses_pools)).plan
    with pytest.raises(PlanError):
        verify_plan(replace(plan, stages=plan.stages[:-1]))


@pytest.mark.parametrize("refused", [(), (1,), (2,), (3,), (1, 3)])
def test_reshapes_may_lie_on_either_side_of_a_border(refused):
    rng = np.random.default_rng(0)
    net = Network(rng, size=(6, 4, 4))
    first = net.conv(net.input, 4, Window())
    turned = net.builder.add(Reshape((1, 4, 6, 4)), first)
    second = net.conv(turned, 4, Window())
    flat = net.builder.add(Reshape((1, 96)), second)
    graph = net.builder.graph([net.input], [flat, turned, second])
    backend = DoubleCompiler(lambda node: graph.nodes.index(node) in refused, scratch=lambda *_: 0)
    assert_right_on_every_path(graph, converted(graph, backend).data, rng)


def test_a_partition_reads_and_writes_state():
    rng = np.random.default_rng(0)
    net = Network(rng, size=(4, 4, 4))
    memory = replace(net.input, name="memory")
    total = net.builder.add(Binary(BinaryFunction.ADD), net.input, memory)
    graph = net.builder.graph([net.input], [net.conv(total, 4, Window())])
    graph = replace(graph, states=(State(memory, total, np.zeros(memory.shape, np.int8)),))
    assert_right_on_every_path(graph, converted(graph).data, rng, runs=3)


def test_many_outputs_take_as_few_partitions_as_the_format_allows():
    rng = np.random.default_rng(0)
    net = Network(rng, size=(3, 3, 2))
    graph = net.builder.graph([net.input], [net.conv(net.input, 2, Window()) for _ in range(40)])
    data = converted(graph).data
    assert set(places(data)) == {0, 1}
    assert_right_on_every_path(graph, data, rng)


def test_without_a_fallback_the_file_holds_no_cpu_weights():
    rng = np.random.default_rng(0)
    graph = split_network(rng)
    lean, full = (converted(graph, fallback=fallback).data for fallback in (False, True))
    description = describe_file(lean)
    assert [item.kind for item in description.operators] == ["npu_start", "npu_wait"]
    assert len(full) - len(lean) > sum(
        item.weight_bytes for item in describe_file(full).operators[2:]
    )
    inputs, driver = random_array(graph.inputs[0], rng), DoubleDriver()
    assert_same(Model(lean, npu_backend=driver.pointer).run(inputs), Reference(graph).run(inputs))


def two_layers_at_once(partition, limit):
    """Scratch for the largest layer, and twice that where there is room."""
    least = max(node.inputs[0].nbytes + node.output.nbytes for node in partition.nodes)
    return 2 * least if limit is None or limit >= 2 * least else least


def test_a_tighter_budget_takes_less_scratch_and_then_moves_the_widest_layers():
    rng = np.random.default_rng(0)
    net = Network(rng, size=(32, 32, 4))
    narrow = net.bottleneck(net.input, stride=2, size=3)
    graph = net.builder.graph([net.input], [net.mean(net.bottleneck(narrow, 2, size=3))])
    backend, scratch, shares = DoubleCompiler(scratch=two_layers_at_once), [], []
    for ram in (80_000, 40_000, 16_000):
        conversion = converted(graph, backend, "cortex-m55", budget=Budget(ram))
        description = describe_file(conversion.data)
        assert description.ram_bytes <= ram
        assert_right_on_every_path(graph, conversion.data, rng)
        scratch.append(max(item.scratch_bytes for item in description.npu.partitions))
        shares.append(description.npu_mac_share)
    assert scratch[0] == 2 * scratch[1] and shares[0] == shares[1] == 1 > shares[2] > 0
    assert "does not fit --ram" in conversion.notes[0]
    with pytest.raises(ConversionError, match="is the smallest budget that works"):
        converted(graph, backend, "cortex-m55", budget=Budget(3_000))


@pytest.mark.parametrize("names_it", [False, True])
def test_an_operator_that_the_compiler_fails_on_moves_to_the_cpu(names_it):
    graph = split_network(np.random.default_rng(0))

    class Fussy(DoubleCompiler):
        def compile(self, partition, scratch_limit):
            if pools := list(filter(refuses_pools, partition.nodes)):
                raise RefusalError("no pools", pools if names_it else ())
            return super().compile(partition, scratch_limit)

    conversion = converted(graph, Fussy())
    assert places(conversion.data) == [0, 0, 0, 0, None, 1, 1]
    assert "moved to the CPU, as the NPU's compiler fails on it: no pools" in conversion.notes[0]


def test_a_model_with_nothing_for_the_npu_is_a_plain_file_with_a_note():
    graph = split_network(np.random.default_rng(0))
    conversion = converted(graph, DoubleCompiler(lambda node: True))
    assert "Nothing runs on Double-1" in conversion.notes[0] and "test says" in conversion.notes[0]
    assert Model(conversion.data).describe().ram_bytes == describe_file(compiled(graph)).ram_bytes
