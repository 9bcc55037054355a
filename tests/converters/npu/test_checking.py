"""An operator that the NPU gets wrong must move to the CPU, and no other."""

import numpy as np
import pytest
from networks import Network
from npu import DoubleCompiler, hybrid

from picoinfer.converters.npu import RefusalError
from picoinfer.graph import evaluate_node


class Emulated(DoubleCompiler):
    """Every operator rounds differently. `fault(node, partition)` gives a further error."""

    tolerance = 2

    def __init__(self, fault):
        super().__init__()
        self._fault = fault

    def emulate(self, partition, compiled, samples):
        return [self._run(partition, inputs) for inputs in samples]

    def _run(self, partition, inputs):
        rng = np.random.default_rng(1)
        values = dict(zip(partition.inputs, inputs, strict=True))
        for node in partition.nodes:
            (exact,) = evaluate_node(node, [values.get(item, item.data) for item in node.inputs])
            rounding = rng.choice([-1, 0, 0, 1], exact.shape) * (exact > exact.min())
            wrong = exact + rounding + self._fault(node, partition)
            values[node.output] = wrong.clip(-128, 127).astype(np.int8)
        return [values[tensor] for tensor in partition.outputs]


def chain(length):
    net = Network(np.random.default_rng(2), size=(6, 6, 8))
    tensor = net.input
    for _ in range(length):
        tensor = net.conv(tensor, 8, net.same(tensor, 3))
    return net.builder.graph([net.input], [tensor])


def on_cpu(result):
    return [index for index, item in enumerate(result.report.operators) if not item.on_npu]


def test_rounding_that_adds_up_moves_nothing():
    result = hybrid(chain(40), Emulated(lambda *_: 0))
    assert on_cpu(result) == [] and result.notes == ()


def test_small_faults_deep_in_a_partition_are_found_and_reported():
    graph = chain(40)
    names = {graph.nodes[index].name for index in (3, 35)}
    result = hybrid(graph, Emulated(lambda node, _: 4 * (node.name in names)))
    assert on_cpu(result) == [3, 35] and len(result.report.partitions) == 3
    assert "gets it wrong: off by 5 steps" in result.report.operators[3].reason
    assert [repr(graph.nodes[3].name) in note for note in result.notes] == [True, False]


def test_a_fault_that_needs_two_operators_together_is_found():
    graph = chain(6)

    def fused(node, partition):
        return 100 * (node.name == graph.nodes[5].name and bool(partition.producer(node.inputs[0])))

    result = hybrid(graph, Emulated(fused))
    assert on_cpu(result) == [5]
    assert "after the operators before it" in result.report.operators[5].reason


@pytest.mark.parametrize("index", [0, 2, 4])
def test_an_operator_that_stops_the_emulator_is_found(index):
    graph = chain(5)

    def stops(node, _):
        if node.name == graph.nodes[index].name:
            raise RefusalError("it hangs")
        return 0

    result = hybrid(graph, Emulated(stops))
    assert on_cpu(result) == [index] and "it hangs" in result.notes[0]
