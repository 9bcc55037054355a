import os
from pathlib import Path

import numpy as np
from command_line import json_of, output_of

from picoinfer.converters import convert
from picoinfer.converters.tflite_file import Operator, Subgraph, write_tflite
from picoinfer.graph import Tensor

# Output pixels x output channels x weights for each, in the demo model's layers.
DEMO_MACS = 196 * (16 * 9 + 48 * (16 + 9 + 16)) + 49 * (48 * 144 + 96 * (48 + 9 + 48)) + 4320


def test_json_has_the_keys_that_scripts_rely_on(demo_pinf):
    report = json_of("inspect", demo_pinf)
    assert report["macs"] == report["macs_executed"] == DEMO_MACS
    assert 0 < report["weight_bytes"] < report["file_bytes"] == demo_pinf.stat().st_size
    assert report["ram_bytes"] >= max(stage["ram_bytes"] for stage in report["stages"]) > 0
    assert (report["flash_read_bytes"], report["npu_mac_share"]) == (0, 0)
    assert report["inputs"][0]["shape"] == [1, 28, 28, 1]


def test_the_text_names_the_ram_and_every_kernel(demo_pinf):
    report, text = json_of("inspect", demo_pinf), output_of("inspect", demo_pinf)
    assert f"{report['ram_bytes']:,} bytes" in text
    assert all(operator["kernel"] in text for operator in report["operators"])


def test_json_and_html_go_together(demo_pinf):
    assert "ram_bytes" in json_of("inspect", demo_pinf, "--html", "page.html")
    assert os.listdir() == ["page.html"]


def test_names_send_no_control_codes_to_the_terminal(arithmetic_pinf):
    for command in ("inspect", "bench"):
        text = output_of(command, arithmetic_pinf)
        assert "[bold]" in text
        assert text.replace("\n", "").isprintable()


def test_a_model_with_a_custom_operator_needs_no_kernel_to_be_inspected():
    source, result = (Tensor(name, (4,), np.dtype("f4")) for name in "xy")
    operator = Operator("Median", [source], [result])
    Path("m.tflite").write_bytes(write_tflite(Subgraph([operator], [source], [result])))
    convert("m.tflite", custom_ops={"Median": lambda _: [(4,)]}).save("m.pinf")
    assert len(json_of("inspect", "m.pinf")["operators"]) == 1
