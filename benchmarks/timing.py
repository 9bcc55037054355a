"""Interleaved timing, so that a machine's drift falls on every contender alike."""

from __future__ import annotations

import hashlib
import math
import platform
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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


def beside_plain_loops(
    contenders: Sequence[Callable[[], object]], seconds: float, rounds: int = 40_000
) -> tuple[list[float], str]:
    """`best_times`, and a verdict on whether this machine really gave two threads two cores.

    The loop should last about as long as a contender's work.
    """
    block = bytes(1 << 16)

    def plain_loop() -> None:
        hashlib.pbkdf2_hmac("sha256", block, b"", rounds)

    with ThreadPoolExecutor(2) as pool:

        def two_plain_loops() -> None:
            for future in [pool.submit(plain_loop), pool.submit(plain_loop)]:
                future.result()

        *times, loop, loops = best_times([*contenders, plain_loop, two_plain_loops], seconds)
    scaling = 2 * loop / loops
    doubt = "" if scaling >= 1.8 else ": do not trust this"
    return times, f"A plain loop scales {scaling:.2f} times{doubt}."


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
