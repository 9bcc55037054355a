"""Real models on emulated boards: bits, instruction counts, sizes and streamed weights."""

import json
import runpy
from functools import cache
from statistics import geometric_mean

import numpy as np
import pytest
from firmware import BOARD_OF, require_board
from graphs import assert_same, random_array
from peers import TFLiteMicro
from requirements import ROOT, zoo_path

from picoinfer.converters import convert
from picoinfer.platforms.emulation import emulate
from picoinfer.runtime import Model

CMSIS_NN = runpy.run_path(ROOT / "benchmarks" / "firmware.py")["CMSIS_NN"]
RECORD = json.loads((ROOT / "benchmarks" / "firmware_counts.json").read_text())
BUDGETS = {"kws": "10K", "resnet8": "22K", "vww": "46K", "ad01": "min"}
LEAST_MEAN_GAIN = {"cortex-m4": 1.4, "cortex-m55": 1.4, "rv32": 1.7}


def source(name):
    folder = "mobile" if name.startswith("mobilenet") else "mlperf_tiny"
    return zoo_path(f"models/{folder}/{name}_int8.tflite")


@cache
def converted(name, target, **options):
    return convert(source(name), target=target, **options).data


@cache
def checked_run(name, board, **options):
    """Firmware that gave the bits of the host and of TFLite Micro."""
    data = converted(name, board.processor.target, **options)
    host = Model(data)
    inputs = [random_array(host.inputs[0], np.random.default_rng(0))]
    result = emulate(data, inputs, board=board)
    assert_same(result.outputs, host.run(*inputs))
    assert_same(result.outputs, TFLiteMicro(source(name)).run(*inputs))
    return result


def on_target(name, target, **options):
    return checked_run(name, require_board(BOARD_OF[target]).enlarged(), **options)


@pytest.mark.parametrize("target", CMSIS_NN)
@pytest.mark.parametrize("name", BUDGETS)
def test_the_bits_are_the_hosts_and_the_count_has_not_grown(name, target):
    """After a change that is meant to cost: python benchmarks/firmware.py --refresh"""
    assert on_target(name, target).instructions < 1.03 * RECORD[target][name]


@pytest.mark.parametrize("target", LEAST_MEAN_GAIN)
@pytest.mark.parametrize("name", BUDGETS)
def test_a_ram_budget_gives_the_same_bits(name, target):
    tight, free = on_target(name, target, ram=BUDGETS[name]), on_target(name, target)
    assert tight.ram_bytes <= free.ram_bytes
    if target == "cortex-m4":
        assert tight.instructions <= 1.1 * free.instructions or name == "ad01"


@pytest.mark.parametrize("target", LEAST_MEAN_GAIN)
def test_it_takes_far_fewer_instructions_than_cmsis_nn(target):
    gains = [
        count / on_target(name, target).instructions for name, count in CMSIS_NN[target].items()
    ]
    assert geometric_mean(gains) >= LEAST_MEAN_GAIN[target]
    assert min(gains) >= 1.15


def test_keyword_spotting_runs_on_the_microbit():
    assert checked_run("kws", require_board("microbit"), ram="10K").ram_bytes <= 10 * 1024


@pytest.mark.parametrize("options", [{}, {"ram": "10K"}], ids=str)
def test_keyword_spotting_is_small_on_the_m4(options):
    result = on_target("kws", "cortex-m4", **options)
    assert result.code_bytes <= 20_000
    assert result.stack_bytes <= 1024
    assert len(converted("kws", "cortex-m4", **options)) <= 33_000


def test_mobilenet_runs_row_by_row_in_192_kib_in_all():
    board = require_board("mps2-an386").with_ram(192 * 1024)
    result = checked_run("mobilenet_v2_224", board, ram="168K", stream_input=True)
    assert result.ram_bytes + result.stack_bytes <= 192 * 1024


@pytest.mark.parametrize(
    ("name", "board", "kib"),
    [
        ("mobilenet_v2_224", "ast1030-evb", 224),
        ("vww", "ast1030-evb", 28),
        ("vww", "sifive-u", 28),
        ("ad01", "ast1030-evb", 8),
        ("ad01", "sifive-u", 8),
    ],
)
def test_weights_are_read_once_from_serial_flash(name, board, kib):
    board = require_board(board)
    options = {"ram": kib * 1024, "stream_weights": True, "stream_input": name != "ad01"}
    result = checked_run(name, board, **options)
    data = converted(name, board.processor.target, **options)
    assert result.ram_bytes <= kib * 1024
    assert len(data) - kib * 1024 - 65_536 <= result.flash_read_bytes <= 1.05 * len(data)
    assert result.flash_read_bytes == pytest.approx(Model(data).describe().flash_read_bytes, 0.01)
