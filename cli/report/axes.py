"""Scales from values to a chart's coordinates, and round ticks along them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

_TICKS = 6


@dataclass(frozen=True)
class Tick:
    position: float
    label: str


@dataclass(frozen=True)
class Scale:
    """Maps the values from `low` to `high` onto the coordinates from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def __call__(self, value: float) -> float:
        warp: Callable[[float], float] = math.log if self.logarithmic else float
        span = warp(self.high) - warp(self.low)
        share = (warp(value) - warp(self.low)) / span if span else 0
        return self.start + share * (self.end - self.start)


def index_ticks(scale: Scale) -> list[Tick]:
    """Each under the middle of its layer's column."""
    step = max(round(_round_step(scale.high / 3)), 1)
    return [Tick(scale(index + 0.5), str(index)) for index in range(0, int(scale.high), step)]


def byte_ticks(scale: Scale) -> list[Tick]:
    if scale.logarithmic and scale.high > 4 * scale.low:
        factors = (1, 1.5) if scale.high < 40 * scale.low else (1,)
        values = [factor * 2**power for power in range(40) for factor in factors]
    else:
        step = 2 ** max(math.ceil(math.log2(max(scale.high - scale.low, 1) / (_TICKS + 2))), 0)
        values = _multiples(step, scale)
    size, unit = (1, "B") if scale.high < 2048 else (1024, "KiB")
    return [
        Tick(scale(value), f"{value / size:,g} {unit}")
        for value in values
        if scale.low <= value <= scale.high
    ]


def time_ticks(scale: Scale) -> list[Tick]:
    size, unit = (1.0, "s") if scale.high >= 2 else (1e-3, "ms")
    if scale.high < 2e-3:
        size, unit = 1e-6, "µs"
    values = _multiples(_round_step(scale.high - scale.low), scale)
    return [Tick(scale(value), f"{value / size:,g} {unit}") for value in values]


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten."""
    rough = (span or 1) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    return next((factor * power for factor in (1, 2, 5) if factor * power >= rough), 10 * power)


def _multiples(step: float, scale: Scale) -> list[float]:
    first, last = math.ceil(scale.low / step), math.floor(scale.high / step)
    return [index * step for index in range(first, last + 1)]
