"""The Ethos-U back end stays in bounds, whatever a blob says."""

from pathlib import Path

import numpy as np
from firmware import run_tool
from graphs import add_filter, image
from requirements import ROOT, require_tools

from picoinfer.converters.npu.ethos_u import open_backend
from picoinfer.graph import Builder
from picoinfer.graph.ops.window import Window
from picoinfer.platforms.targets import find_target


def test_a_damaged_blob_is_refused_or_harmless(tmp_path):
    require_tools("gcc")
    rng, builder = np.random.default_rng(0), Builder()
    source = image(rng, (1, 5, 5, 8))
    result = add_filter(builder, rng, source, 12, Window())
    backend = open_backend("ethos-u55-128", find_target("cortex-m55"))
    compiled = backend.compile(builder.graph([source], [result]), None)
    (tmp_path / "blob").write_bytes(compiled.blob)

    sources = [Path(__file__).with_name("check_blobs.c"), *ROOT.glob("csrc/backends/ethos_u/*.c")]
    flags = ("-std=c99", "-Wall", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    run_tool("gcc", *flags, f"-I{ROOT / 'csrc'}", *sources, "-o", tmp_path / "check")
    sizes = (compiled.scratch_bytes, source.nbytes, result.nbytes)
    lines = run_tool(tmp_path / "check", tmp_path / "blob", *sizes).splitlines()
    answers = dict(line.split(": ", 1) for line in lines)
    assert answers["sound"] == "runs"
    assert "another version" in answers["newer"]
    assert "not aligned to 16" in answers["shifted"]
    assert "damaged" in answers["short"]
    assert "damaged" in answers["empty"]
    assert "scratch does not suit" in answers["cramped"]
