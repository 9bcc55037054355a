"""The memory that a process holds, as Linux counts it."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_SCRIPT = """
import sys, time, numpy
sys.path.append({folder!r})
from memory import peak_mebibytes, resident_mebibytes
{setup}
before, start = resident_mebibytes(), time.perf_counter()
{statement}
print(time.perf_counter() - start, peak_mebibytes() - before, peak_mebibytes())
"""


@dataclass(frozen=True)
class Footprint:
    seconds: float
    added_mebibytes: float
    peak_mebibytes: float


def resident_mebibytes() -> float:
    return _status("VmRSS")


def peak_mebibytes() -> float:
    return _status("VmHWM")


def footprint(setup: str, statement: str) -> Footprint:
    """Of a statement in a new process, which has imported NumPy and run `setup`."""
    script = _SCRIPT.format(folder=str(Path(__file__).parent), setup=setup, statement=statement)
    done = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    return Footprint(*map(float, done.stdout.split()[-3:]))


def _status(key: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{key}:")[2].split()[0]) / 1024
