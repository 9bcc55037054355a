"""The verifier must catch a planner's mistakes."""

from dataclasses import replace

import numpy as np
import pytest
from networks import Network

from picoinfer.converters.budget import SMALLEST, Budget, plan_memory
from picoinfer.converters.planner.verifier import PlanError, verify_plan
from picoinfer.platforms.storage import PRESETS
from picoinfer.platforms.targets import find_target


def planned(**options):
    net = Network(np.random.default_rng(0), size=(32, 16, 8))
    output = net.conv(net.mean(net.bottleneck(net.bottleneck(net.input, 1), 2)), 400)
    graph = net.builder.graph([net.input], [net.conv(output, 100)])
    plan = plan_memory(graph, find_target("cortex-m4"), Budget(SMALLEST, **options), "model")
    verify_plan(plan)
    return plan


def with_place(plan, tensor, **changes):
    return replace(plan, places={**plan.places, tensor: replace(plan.places[tensor], **changes)})


def test_a_ring_one_row_short_is_caught():
    plan = planned()
    rings = {tensor: place for tensor, place in plan.places.items() if (place.ring_rows or 0) > 1}
    assert rings
    for tensor, place in rings.items():
        with pytest.raises(PlanError):
            verify_plan(with_place(plan, tensor, ring_rows=place.ring_rows - 1))


def test_an_output_on_its_own_input_is_caught():
    plan = planned()
    for call in (item.call for item in plan.calls if not item.call.in_place):
        offset = plan.places[call.inputs[0].tensor].offset
        with pytest.raises(PlanError):
            verify_plan(with_place(plan, call.outputs[0].tensor, offset=offset))


def test_a_short_arena_or_stage_is_caught():
    plan = planned()
    first = replace(plan.stages[0], steps=plan.stages[0].steps - 1)
    for wrong in (
        replace(plan, ram_bytes=plan.ram_bytes - 8),
        replace(plan, stages=(first, *plan.stages[1:])),
    ):
        with pytest.raises(PlanError):
            verify_plan(wrong)


def test_a_read_into_the_buffer_in_use_is_caught():
    plan = planned(storage=PRESETS["spi-nor"])
    *others, last = plan.stages
    (layer,) = last.calls
    assert len(layer.reads) > 2
    reads = tuple(replace(read, destination=layer.reads[0].destination) for read in layer.reads)
    with pytest.raises(PlanError):
        verify_plan(
            replace(plan, stages=(*others, replace(last, calls=(replace(layer, reads=reads),))))
        )
