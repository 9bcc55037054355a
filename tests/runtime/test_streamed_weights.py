import numpy as np
import pytest
from core import Device
from graphs import assert_same, compiled, random_array
from networks import Network

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph.ops.window import Window
from picoinfer.platforms.storage import PRESETS
from picoinfer.runtime import Model, ModelFileError, RunError
from picoinfer.runtime.library import core, explain
from picoinfer.runtime.tables import Tables

FAULTS = {
    "refused": core.PINF_ERROR_READ,
    "failed": core.PINF_ERROR_READ,
    "short": core.PINF_ERROR_SHORT_READ,
    "corrupt": core.PINF_ERROR_CORRUPT_READ,
}


def network(seed):
    net = Network(np.random.default_rng(seed), size=(32, 32, 4))
    tensor = net.mean(net.bottleneck(net.bottleneck(net.input, 2, 8, 3), 1, size=3))
    for channels in (200, 150, 30):
        tensor = net.conv(tensor, channels, Window())
    return net.builder.graph([net.input], [tensor])


@pytest.fixture(scope="module")
def case():
    graph = network(0)
    frame = random_array(graph.inputs[0], np.random.default_rng(1))
    return graph, frame, Model(compiled(graph)).run(frame)


def streamed(graph, ram=16384, storage="spi-nor", target="cortex-m4"):
    return compiled(graph, target, ram=ram, storage=PRESETS[storage])


def test_each_weight_is_read_once_in_order_as_inspect_says(case):
    graph, frame, expected = case
    data = streamed(graph)
    device, description = Device(data), Model(data).describe()
    assert device.init() == 0
    device.flash.started.clear()
    assert_same(device.run(frame)[1], expected)
    offsets, sizes = np.array(device.flash.started).T
    assert (offsets[1:] == offsets[:-1] + sizes[:-1]).all()
    assert (len(sizes), sizes.sum()) == (description.flash_reads, description.flash_read_bytes)
    assert description.ram_bytes <= 16384 < description.flash_read_bytes < len(data)


def test_spare_ram_keeps_weights_resident(case):
    graph, frame, expected = case
    models = [Model(streamed(graph, ram)) for ram in (SMALLEST, 50_000, 1 << 20)]
    tight, roomy, ample = (model.describe().flash_read_bytes for model in models)
    assert tight > roomy > ample == 0
    for model in models * 2:
        assert_same(model.run(frame), expected)


def test_slow_starting_storage_gets_fewer_and_aligned_reads(case):
    graph, _, _ = case
    devices = [Device(streamed(graph, 24_000, storage)) for storage in ("spi-nor", "sd")]
    for device in devices:
        assert device.init() == device.run(case[1])[0] == 0
    assert len(devices[1].flash.started) <= len(devices[0].flash.started)
    assert not (np.array(devices[1].flash.started) % 512).any()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_read_is_named_and_the_next_run_succeeds(case, fault):
    graph, frame, expected = case
    data = streamed(graph)
    device = Device(data)
    assert device.init() == 0
    for read in range(1, Model(data).describe().flash_reads + 1):
        device.flash.started.clear()
        device.flash.fault = (read, fault)
        assert device.run(frame)[0] == FAULTS[fault]
        device.flash.fault = None
        status, outputs = device.run(frame)
        assert status == 0
        assert_same(outputs, expected)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_while_resident_weights_load_fails_the_start(case, fault):
    device = Device(streamed(case[0], 1 << 20))
    assert device.init() == 0
    for read in range(2, len(device.flash.started) + 1):
        device.flash.started.clear()
        device.flash.fault = (read, fault)
        assert device.init() == FAULTS[fault]
        assert device.flash.pending is None


@pytest.mark.parametrize("storage", ["spi-nor", "file"])
def test_the_host_checks_reads_by_their_sums(case, storage):
    graph, frame, expected = case
    data = streamed(graph, SMALLEST, storage, "cpu")
    tables = Tables(data)
    assert all(read.summed for read in tables.reads)
    assert_same(Model(data).run(frame), expected)
    for index, read in enumerate(tables.reads):
        damaged = bytearray(data)
        damaged[tables.header.metadata_bytes + read.offset + read.bytes - 1 - index % 32] ^= 0x80
        with pytest.raises((RunError, ModelFileError), match="corrupt"):
            Model(damaged).run(frame)


def test_another_model_s_image_is_refused(case):
    device = Device(streamed(case[0]))
    device.flash.image = streamed(network(1))
    assert "another model's weights" in explain(device.init())


@pytest.mark.parametrize("direct_io", [False, True])
def test_the_file_reader_gives_the_same_bits(tmp_path, case, direct_io):
    graph, frame, expected = case
    path = tmp_path / "model.pinf"
    path.write_bytes(streamed(graph, SMALLEST, "file", "cpu"))
    model = Model(path, threads=2, direct_io=direct_io)
    for _ in range(3):
        assert_same(model.run(frame), expected)


def test_a_damaged_or_cut_file_is_refused(case):
    graph, frame, _ = case
    data = bytearray(streamed(graph, SMALLEST))
    with pytest.raises(ModelFileError, match="cut off"):
        Model(data[:-100])
    data[-1000] ^= 1
    with pytest.raises(RunError, match="corrupt"):
        Model(data).run(frame)
