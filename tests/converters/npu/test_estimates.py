"""Estimates, as a profile from a device corrects them."""

import numpy as np
import pytest
from npu import DoubleCompiler, split_network

from picoinfer.converters.npu import Costs
from picoinfer.converters.npu.estimates import Estimates
from picoinfer.platforms.targets import find_target
from picoinfer.runtime import ConversionError
from picoinfer.runtime.device_profile import DeviceProfile, PartitionTime

GRAPH = split_network(np.random.default_rng(0))
COSTS = Costs(1e-4, 1e9, 1e9, 1e9)


@pytest.fixture
def stated():
    return Estimates.of(GRAPH, find_target("cpu"), DoubleCompiler().survey(GRAPH), COSTS)


def test_two_partitions_tell_overhead_from_computing(stated):
    partitions = tuple(
        PartitionTime(
            tuple(node.name for node in nodes),
            500,
            5 * stated.overhead(500) + 3 * sum(stated.npu[node] for node in nodes),
        )
        for nodes in (GRAPH.nodes[:4], GRAPH.nodes[5:])
    )
    measured = stated.measured(DeviceProfile("cpu", "Double-1", {}, partitions))
    assert measured.overhead(1000) == pytest.approx(5 * stated.overhead(1000))
    assert measured.npu == pytest.approx({node: 3 * stated.npu[node] for node in GRAPH.nodes})
    assert measured.cpu == stated.cpu


def test_layers_that_a_profile_lacks_scale_as_those_it_has(stated):
    first = GRAPH.nodes[0]
    measured = stated.measured(DeviceProfile("cpu", None, {first.name: 7 * stated.cpu[first]}, ()))
    assert measured.cpu == pytest.approx({node: 7 * stated.cpu[node] for node in GRAPH.nodes})
    assert (measured.npu, measured.costs) == (stated.npu, COSTS)


def test_another_model_s_profile_is_refused(stated):
    with pytest.raises(ConversionError, match="names no operator"):
        stated.measured(DeviceProfile("cpu", None, {"stranger": 1.0}, ()))
