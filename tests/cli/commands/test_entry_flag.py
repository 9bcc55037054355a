"""The commands, on a file with several entry points."""

import numpy as np
import pytest
from bundles import bundled, decoder_bundle
from command_line import error_of, json_of

from picoinfer.converters.budget import SMALLEST
from picoinfer.platforms.storage import PRESETS
from picoinfer.runtime import Model

TOKENS = np.int32([5, 99, 7])


@pytest.fixture
def folder(tmp_path):
    bundle = decoder_bundle(np.random.default_rng(0), layers=1, context=12)
    (tmp_path / "m.pinf").write_bytes(bundled(bundle, storage=PRESETS["sd"], ram=SMALLEST))
    np.save(tmp_path / "tokens.npy", TOKENS)
    return tmp_path


def test_inspect_and_bench_take_one_entry_point(folder):
    prefill = json_of("inspect", folder / "m.pinf")
    decode = json_of("inspect", folder / "m.pinf", "--entry", "decode", "--html", folder / "m.html")
    assert decode["entries"] == {"prefill": 16, "decode": 1, "score": 4}
    assert (decode["context"], decode["attachment_bytes"]) == (12, {"note": 14})
    assert decode["outputs"][0]["shape"] == [1, 600] and 0 < decode["macs"] < prefill["macs"]
    assert decode["flash_read_bytes"] == prefill["flash_read_bytes"] > 0
    for described in (prefill, decode):
        timed = json_of("bench", folder / "m.pinf", "--entry", described["entry"], "--runs", 20)
        assert len(timed["layers"]) == len(described["operators"])
        assert all(layer["median_ms"] > 0 for layer in timed["layers"])
    assert "but not 'other'" in error_of("inspect", folder / "m.pinf", "--entry", "other")


def test_a_short_input_gives_its_tokens_logits(folder):
    paths = (folder / "m.pinf", folder / "tokens.npy", "-o", folder / "out.npz")
    json_of("run", *paths, "--entry", "score")
    (expected,) = Model(folder / "m.pinf").run_entry("score", TOKENS)
    np.testing.assert_array_equal(np.load(folder / "out.npz")["logits"], expected)
    assert expected.shape == (3, 600)


def test_a_microcontroller_emulates_only_the_first_entry_point(folder):
    paths = (folder / "m.pinf", folder / "tokens.npy")
    error = error_of("emulate", *paths, "--entry", "score", "--board", "ast1030-evb")
    assert "only the first entry point, 'prefill'" in error
