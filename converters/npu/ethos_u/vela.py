"""Running Arm's Vela compiler. It gets a process of its own, because it can crash."""

from __future__ import annotations

import csv
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ....graph import Array
from .configuration import Configuration

# The driver's base addresses, by index.
_WEIGHT_REGION, _SCRATCH_REGION = 0, 1
_LONGEST_SECONDS = 1800
_WARNING = re.compile(r"ofm: '(\w+)'\nReason: ((?:.+\n)+)")


class VelaError(Exception):
    """Vela failed on a whole file. The message is its last words."""


@dataclass(frozen=True)
class Assessment:
    """Operators are known by their index in the file, and reasons by their output's name."""

    cycles: Mapping[int, int]
    refused: frozenset[int]
    reasons: Mapping[str, str]


@dataclass(frozen=True)
class Place:
    """Where an input or output lies in the scratch."""

    offset: int
    size: int


@dataclass(frozen=True)
class RawOutput:
    commands: bytes
    weights: bytes
    scratch_bytes: int
    inputs: tuple[Place, ...]
    outputs: tuple[Place, ...]
    cycles: int


def assess(model: bytes, configuration: Configuration) -> Assessment:
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as temporary:
        log = _run(Path(temporary), model, configuration, "--enable-debug-db")
        tables = _read_tables(Path(temporary, "partition_debug.xml"))
    indices = {row["id"]: int(row["ext_key"]) for row in tables["source"]}
    cycles: Counter[int] = Counter()
    refused = set()
    for row in tables.get("perf", []):
        if (index := indices.get(row["source_id"], -1)) >= 0:
            cycles[index] += int(row["op_cycles"])
            if row["operator"] == "Passthrough":
                refused.add(index)
    reasons = {name: _one_line(text) for name, text in _WARNING.findall(log)}
    return Assessment(cycles, frozenset(refused), reasons)


def compile_raw(model: bytes, configuration: Configuration, scratch_limit: int | None) -> RawOutput:
    """The limit is an aim. Below the least that it can do, Vela gives that least."""
    flags = ["--output-format", "raw"]
    if scratch_limit == 0:
        flags += ["--optimise", "Size"]
    elif scratch_limit is not None:
        flags += ["--arena-cache-size", str(min(scratch_limit, 2**31))]
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as temporary:
        folder = Path(temporary)
        _run(folder, model, configuration, *flags)
        with (folder / f"partition_summary_{configuration.system}.csv").open() as file:
            (summary,) = csv.DictReader(file)
        with np.load(folder / "partition_vela.npz") as raw:
            return _read_raw(raw, round(float(summary["cycles_total"])))


def _run(folder: Path, model: bytes, configuration: Configuration, *flags: str) -> str:
    (folder / "partition.tflite").write_bytes(model)
    command = [
        *(sys.executable, "-m", "ethosu.vela", "partition.tflite", "--output-dir", "."),
        *("--accelerator-config", configuration.name, "--config", "Arm/vela.ini"),
        *("--system-config", configuration.system, "--memory-mode", "Shared_Sram", *flags),
    ]
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", timeout=_LONGEST_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise VelaError(f"no answer in {_LONGEST_SECONDS} seconds") from None
    if done.returncode < 0:
        raise VelaError(f"it crashed with signal {-done.returncode}")
    if done.returncode:
        lines = (done.stdout + done.stderr).strip().splitlines()
        raise VelaError(_one_line(lines[-1]) if lines else f"exit status {done.returncode}")
    return done.stdout + done.stderr


def _read_tables(path: Path) -> dict[str, list[dict[str, str]]]:
    return {
        table.attrib["name"]: list(csv.DictReader((table.text or "").strip().splitlines()))
        for table in ElementTree.parse(path).iter("table")
        if table.attrib["name"] in ("source", "perf")
    }


def _read_raw(raw: Mapping[str, Array], cycles: int) -> RawOutput:
    regions = {int(raw["scratch_region"]), *raw["input_region"], *raw["output_region"]}
    weights = raw["weight_data"].tobytes()
    if regions != {_SCRATCH_REGION} or raw["weight_region"] != _WEIGHT_REGION:
        raise VelaError("it put a tensor outside its scratch")
    return RawOutput(
        raw["cmd_data"].tobytes(),
        weights,
        int(raw["scratch_size"]),
        _places(raw, "input"),
        _places(raw, "output"),
        cycles,
    )


def _places(raw: Mapping[str, Array], kind: str) -> tuple[Place, ...]:
    columns = (raw[f"{kind}_{name}"] for name in ("offset", "shape", "elem_size"))
    return tuple(
        Place(int(offset), int(np.prod(shape) * width))
        for offset, shape, width in zip(*columns, strict=True)
    )


def _one_line(text: str) -> str:
    return "; ".join(line.strip(" -.") for line in text.strip().splitlines())
