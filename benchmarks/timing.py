"""Interleaved timing, so that a machine's drift falls on every contender alike."""

from __future__ import annotations

import math
import platform
import time
from collections.abc import Callable, Sequence
from pathlib import Path

_TURN_SECONDS = 0.02


def best_times(contenders: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """Each contender's quickest run, over short turns that add up to about `seconds`."""
    best = [math.inf] * len(contenders)
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for index, run in enumerate(contenders):
            turn_end = time.perf_counter() + _TURN_SECONDS
            runs = 0
            while runs < 3 or time.perf_counter() < turn_end:
                start = time.perf_counter()
                run()
                best[index] = min(best[index], time.perf_counter() - start)
                runs += 1
    return best


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
