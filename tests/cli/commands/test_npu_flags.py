"""The commands on a model that is split for an NPU: a test double, installed as a vendor would."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import DEMO_DATA, DEMO_MODEL, error_of, invoke, json_of, output_of

from picoinfer.runtime import Model

CONVERT = ("convert", DEMO_MODEL, "-o", "m.pinf", "--npu", "double-1")
PICTURE = DEMO_DATA / "bag.png"
VENDOR = """
import npu

DRIVER = npu.DoubleDriver()

def open_compiler(name, target):
    return npu.DoubleCompiler()

def open_runtime():
    return DRIVER.pointer
"""
ENTRY_POINTS = """
[picoinfer.npu_compilers]
double = vendor:open_compiler
[picoinfer.npu_runtimes]
double = vendor:open_runtime
"""


@pytest.fixture(autouse=True)
def driver(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "vendor-1.dist-info").mkdir(parents=True)
    (site / "vendor-1.dist-info" / "METADATA").write_text("Name: vendor\nVersion: 1\n")
    (site / "vendor-1.dist-info" / "entry_points.txt").write_text(ENTRY_POINTS)
    (site / "vendor.py").write_text(VENDOR)
    monkeypatch.syspath_prepend(site)
    yield __import__("vendor").DRIVER
    del sys.modules["vendor"]


def test_convert_inspect_and_the_page_show_placement_and_reasons():
    summary = output_of(*CONVERT, "--cpu-ops", "depthwise_conv", "--no-cpu-fallback")
    report = json_of("inspect", "m.pinf", "--html", "m.html")
    pinned = [item for item in report["placement"] if item["kind"] == "DepthwiseConv"]
    assert pinned and {item["place"] for item in pinned} == {"cpu"}
    on_npu = sum(item["macs"] for item in report["placement"] if item["place"] == "npu")
    assert 0.5 < report["npu_mac_share"] == on_npu / report["macs"] < 1
    assert all(item["reason"] for item in report["placement"])
    for text in (summary, output_of("inspect", "m.pinf"), Path("m.html").read_text()):
        assert "Double-1" in text and "--cpu-ops depthwise_conv pins it" in text
    scratch = [item for item in report["buffers"] if item["name"] == "NPU scratch"]
    assert [item["size"] for item in scratch] == [200] * len(report["npu"]["partitions"])


def test_run_says_where_it_ran(driver, demo_pinf):
    output_of(*CONVERT)
    expected = json_of("run", demo_pinf, PICTURE)
    report = json_of("run", "m.pinf", PICTURE, "--npu", "require")
    assert report["outputs"] == expected["outputs"] and report["npu_mac_share"] == 1
    assert "turned off" in output_of("run", "m.pinf", PICTURE, "--npu", "off")
    driver.fails.add(("wait", 0))
    assert "the test broke it" in error_of("run", "m.pinf", PICTURE, "--npu", "require")
    for _ in range(2):
        outcome = invoke("run", "m.pinf", PICTURE, "--json")
        assert outcome.stderr.startswith("picoinfer: warning: m.pinf falls back to the CPU")
    report = json.loads(outcome.stdout)
    assert report["outputs"] == expected["outputs"] and report["npu_mac_share"] == 0


def test_verify_compares_the_npu_s_outputs_and_the_fallback_s_layers(driver):
    output_of(*CONVERT)
    spec = Model("m.pinf").inputs[0]
    np.save("x.npy", np.random.default_rng(0).integers(0, 99, (2, *spec.shape)).astype(spec.dtype))
    report = json_of("verify", "m.pinf", "--against", DEMO_MODEL, "--data", "x.npy")
    assert report["outputs"][0]["largest_error"] == 0 and len(report["layers"]) > 3
    assert len(driver.calls("wait")) == 2 and "NPU ran 100.0%" in report["notes"][0]


def test_a_profile_from_bench_decides_the_placement():
    output_of(*CONVERT)
    output_of("bench", "m.pinf", "--runs", "1", "--save-profile", "p.json")
    profile = json.loads(Path("p.json").read_text())
    (partition,) = profile["partitions"]
    assert profile["device"] == "Double-1" and partition["seconds"] > 0
    assert set(profile["cpu_seconds"]) <= set(partition["operators"])
    profile["cpu_seconds"] = dict.fromkeys(profile["cpu_seconds"], 1.0)
    for partition["seconds"], wins in ((0.1, True), (1e9, False)):
        Path("p.json").write_text(json.dumps(profile))
        report = json_of(*CONVERT, "--npu-profile", "p.json")
        assert report["npu"]["costs"] == "a profile" and (report["npu_mac_share"] == 1) == wins
    Path("p.json").write_text(json.dumps(profile | {"device": "Other"}))
    assert "was measured on cpu with Other" in error_of(*CONVERT, "--npu-profile", "p.json")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--stream-weights"], "cannot go with --stream-weights"),
        (["--fast-ram", "4K"], "cannot go with --fast-ram"),
        (["--quantize", "mixed", "--flash", "9K"], "--flash cannot steer"),
        (["--flash", "9K"], "--no-cpu-fallback leaves out"),
        (["--cpu-ops", "Lstm"], "matches no operator"),
        (["--npu", "tpu"], "--npu tpu is unknown"),
        (["--npu-profile", "absent.json"], "No such file"),
        (["--npu-profile", PICTURE], "is no profile"),
    ],
)
def test_what_cannot_work_is_refused(flags, words):
    assert words in error_of(*CONVERT, *flags)
    assert not Path("m.pinf").exists()


def test_npu_flags_need_an_npu():
    assert "need --npu" in error_of(*CONVERT[:4], "--npu-policy", "max")
