import re

import numpy as np
import pytest
from core import Device
from graphs import assert_same, compiled, random_array
from networks import Network, random_network

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph import Reference
from picoinfer.graph.ops.movement import Concat
from picoinfer.graph.ops.pooling import MaxPool
from picoinfer.graph.ops.window import Slide, Window
from picoinfer.platforms.storage import PRESETS
from picoinfer.runtime import ConversionError, Model


def ram_bytes(data):
    return Model(data).describe().ram_bytes


@pytest.mark.parametrize("seed", range(60))
def test_any_budget_gives_the_same_bits_in_exactly_its_arena(seed):
    rng = np.random.default_rng(seed)
    graph = random_network(rng, np.float32 if seed % 6 == 5 else np.int8)
    frame = random_array(graph.inputs[0], rng)
    target = ["cortex-m4", "cpu", "cortex-m55"][seed % 3]
    options = {
        "stream_input": rng.random() < 0.4,
        "fast_ram": int(rng.integers(100, 4000)) if rng.random() < 0.3 else 0,
        "storage": PRESETS[rng.choice(["spi-nor", "sd"])] if rng.random() < 0.3 else None,
    }
    whole = compiled(graph, target)
    expected = Model(whole).run(frame)
    assert_same(expected, Reference(graph).run(frame))

    least = ram_bytes(compiled(graph, target, ram=SMALLEST, **options))
    for budget in (least, *map(int, rng.integers(least, max(ram_bytes(whole), 2 * least), 2))):
        data = compiled(graph, target, ram=budget, **options)
        device = Device(data)
        assert device.arena.size <= budget and device.fast.size <= options["fast_ram"]
        assert device.init() == 0
        for status, outputs in (
            device.run(frame),
            device.run(frame),
            (0, Model(data, 2).run(frame)),
        ):
            assert status == 0
            assert [array.tobytes() for array in outputs] == [array.tobytes() for array in expected]
        assert device.requests == (list(range(frame.shape[1])) if options["stream_input"] else [])


def mobile_network(blocks=((2, 16), (1, 16), (2, 24))):
    net = Network(np.random.default_rng(0), size=(96, 96, 3))
    tensor = net.conv(net.input, 16, net.same(net.input, 3, 2))
    for stride, channels in blocks:
        tensor = net.bottleneck(tensor, stride, channels, size=3)
    return net.builder.graph([net.input], [net.mean(tensor)])


def test_a_budget_that_cannot_be_met_names_the_layer_the_least_budget_and_the_mend():
    graph = mobile_network()
    with pytest.raises(
        ConversionError, match=r"--ram is 2,000.*The layer '.*--stream-input"
    ) as caught:
        compiled(graph, "cortex-m4", ram=2000)
    least = int(re.search(r"--ram (\d+) is the smallest", str(caught.value))[1])
    assert ram_bytes(compiled(graph, "cortex-m4", ram=least)) == least
    with pytest.raises(ConversionError):
        compiled(graph, "cortex-m4", ram=least - 1)


def test_rows_are_recomputed_only_below_the_floor_of_the_rings():
    graph = mobile_network([(1, 16)] * 4)
    tight = Model(compiled(graph, "cortex-m4", ram=SMALLEST, stream_input=True)).describe()
    roomy = Model(
        compiled(graph, "cortex-m4", ram=4 * tight.ram_bytes, stream_input=True)
    ).describe()
    assert tight.macs_executed > tight.macs == roomy.macs == roomy.macs_executed


def test_a_streamed_input_is_never_held_whole_even_without_a_budget():
    description = Model(compiled(mobile_network(), "cortex-m4", stream_input=True)).describe()
    assert next(item for item in description.buffers if item.name == "input").kind == "ring"


def test_fast_ram_takes_the_busiest_buffers_and_eases_the_budget():
    graph = mobile_network()
    plain = ram_bytes(compiled(graph, "cortex-m4", ram=SMALLEST))
    eased = Model(compiled(graph, "cortex-m4", ram=SMALLEST, fast_ram=16384)).describe()
    assert 8192 < eased.fast_ram_bytes <= 16384
    assert eased.ram_bytes < plain - 4096


def test_a_layer_s_output_overlaps_its_input_when_nothing_else_fits():
    net = Network(np.random.default_rng(0), size=(64, 64, 16))
    output = net.depthwise(net.input, net.same(net.input, 3))
    graph = net.builder.graph([net.input], [output])
    assert ram_bytes(compiled(graph, "cortex-m4", ram=SMALLEST)) < 1.1 * net.input.nbytes


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("target", ["cpu", "cortex-m4"])
def test_a_long_signal_is_cut_along_its_length(dtype, target):
    rng = np.random.default_rng(0)
    net = Network(rng, dtype, size=(1, 4000, 2))

    def along(source, size, stride=1, dilation=1):
        return Window(Slide(), Slide.same(source.shape[2], size, stride, dilation))

    wide = net.conv(net.input, 24, along(net.input, 9, 2))
    mixed = net.add(wide, net.depthwise(wide, along(wide, 5, dilation=3)))
    pooled = net.builder.add(MaxPool(along(mixed, 2, 2)), mixed)
    joined = net.builder.add(Concat(3), pooled, pooled)
    graph = net.builder.graph([net.input], [net.mean(net.conv(joined, 8, Window()))])
    frame = random_array(net.input, rng)
    (expected,) = Model(compiled(graph, target)).run(frame)
    for options in ({"ram": wide.nbytes // 2}, {"stream_input": True}):
        (actual,) = Model(compiled(graph, target, **options)).run(frame)
        assert actual.tobytes() == expected.tobytes()
