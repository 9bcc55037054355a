"""A small decoder, with its cache, from RAM and from storage."""

from functools import cache

import numpy as np
import pytest
from bundles import bundled, decoder_bundle
from core import Device

from picoinfer.converters.budget import SMALLEST
from picoinfer.graph.bundle import BundleReference
from picoinfer.platforms.storage import PRESETS
from picoinfer.runtime import Model, RunError
from picoinfer.runtime.library import core, ffi
from picoinfer.runtime.tables import Tables

TOKENS = np.random.default_rng(1).integers(0, 600, 30, np.int32)
RUNS = (
    ("prefill", TOKENS[:16]),
    ("prefill", TOKENS[16:21]),
    ("decode", TOKENS[21:22]),
    ("score", TOKENS[22:25]),
    ("decode", np.int32([599])),
)


@cache
def decoder(tied=True):
    return decoder_bundle(np.random.default_rng(0), tied=tied)


def logits_of(data, threads=1):
    model = Model(data, threads)
    return np.concatenate([model.run_entry(*run)[0] for run in RUNS])


def least_ram(storage, tied=True):
    return Tables(bundled(decoder(tied), storage=storage, ram=SMALLEST)).header.ram_bytes


def run_on(device, entry, tokens):
    """Gives the status, and the (offset, size) of each read."""
    instance = device._instance[0]
    number = core.pinf_find_entry(device.file.handle, entry.encode())
    ffi.memmove(core.pinf_entry_input(instance, number, 0), tokens.tobytes(), tokens.nbytes)
    device.flash.started.clear()
    status = core.pinf_run_entry(instance, number, len(tokens))
    assert device.flash.pending is None and device.arena.is_intact()
    return status, device.flash.started


def test_it_matches_the_reference():
    reference = BundleReference(decoder())
    expected = np.concatenate([reference.run(name, ids)[0][: len(ids)] for name, ids in RUNS])
    # A value that rounds the other way in an 8-bit block moves the logits a little.
    np.testing.assert_allclose(logits_of(bundled(decoder())), expected, atol=0.05 * expected.std())


def test_a_token_s_logits_do_not_depend_on_the_entry_point_or_a_rewind():
    model = Model(bundled(decoder()))
    (expected,) = model.run_entry("prefill", TOKENS[:9])
    model.run_entry("score", TOKENS[20:24])
    model.rewind(5)
    np.testing.assert_array_equal(model.run_entry("score", TOKENS[5:9])[0][-1:], expected)
    model.reset()
    decoded = [model.run_entry("decode", TOKENS[index : index + 1])[0] for index in range(9)]
    np.testing.assert_array_equal(decoded[-1], expected)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("storage", ["spi-nor", "sd", "file"])
def test_streaming_gives_the_same_bits_at_any_budget(storage, tied):
    expected, least = logits_of(bundled(decoder(tied))), least_ram(PRESETS[storage], tied)
    for spare, threads in ((0, 1), (20_000, 2), (70_000, 1), (300_000, 3)):
        data = bundled(decoder(tied), storage=PRESETS[storage], ram=least + spare)
        assert Tables(data).header.ram_bytes <= least + spare
        np.testing.assert_array_equal(logits_of(data, threads), expected)


@pytest.mark.parametrize(("entry", "length"), [("decode", 1), ("prefill", 16)])
def test_a_run_reads_what_is_not_resident_once_and_its_tokens_rows(entry, length):
    spare, storage = 50_000, PRESETS["spi-nor"]
    data = bundled(decoder(False), storage=storage, ram=least_ram(storage) + spare)
    device, description = Device(data), Model(data).describe(entry)
    assert device.init() == core.PINF_OK
    resident = set(device.flash.started)
    status, reads = run_on(device, entry, np.full(length, 333, np.int32))
    (_, row_bytes), *layers = reads
    table_bytes = description.operators[0].weight_bytes
    assert status == core.PINF_OK and row_bytes < table_bytes / 2
    assert len(set(layers)) == len(layers) and not resident & set(layers)
    assert sum(size for _, size in layers) == description.flash_read_bytes
    unread = description.weight_bytes - description.flash_read_bytes - table_bytes
    assert unread >= description.resident_bytes > spare / 2


def test_with_room_for_all_weights_a_run_reads_nothing():
    device = Device(bundled(decoder(), storage=PRESETS["sd"], ram=1 << 20))
    assert device.init() == core.PINF_OK
    assert run_on(device, "decode", TOKENS[:1]) == (core.PINF_OK, [])


@pytest.mark.parametrize("read", [1, 2, 5])
@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("refused", core.PINF_ERROR_READ),
        ("short", core.PINF_ERROR_SHORT_READ),
        ("corrupt", core.PINF_ERROR_CORRUPT_READ),
    ],
)
def test_a_failed_read_keeps_the_position_and_the_run_can_be_repeated(fault, status, read):
    data = bundled(decoder(), storage=PRESETS["sd"], ram=SMALLEST)
    device, model = Device(data), Model(data)
    assert device.init() == run_on(device, "prefill", TOKENS[:5])[0] == core.PINF_OK
    device.flash.fault = (read, fault)
    assert run_on(device, "decode", TOKENS[5:6])[0] == status
    assert core.pinf_position(device._instance[0]) == 5
    device.flash.fault = None
    assert run_on(device, "decode", TOKENS[5:6])[0] == core.PINF_OK
    (expected,) = model.run(TOKENS[:6])
    output = core.pinf_entry_output(device._instance[0], 1, 0)
    assert ffi.buffer(output, expected.nbytes)[:] == expected.tobytes()


@pytest.mark.parametrize("token", [-1, 600])
def test_a_token_outside_a_streamed_table_is_an_error(token):
    model = Model(bundled(decoder(), storage=PRESETS["sd"], ram=SMALLEST))
    with pytest.raises(RunError, match="index in the data is out of range"):
        model.run_entry("decode", [token])


def test_the_cache_is_not_in_the_file_and_neither_init_nor_reset_touches_it():
    data = bundled(decoder())
    device, header = Device(data), Tables(data).header
    assert device.init() == core.PINF_OK
    core.pinf_reset(device._instance[0])
    start = header.state_offset + header.state.count
    assert header.state.count == 8 and header.cache_bytes > 10_000
    assert set(ffi.buffer(device.arena.pointer + start, header.cache_bytes)[:]) == {0xA5}
