"""The fastest plan within a budget, and the smallest plan of all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from .cuts import Menu, Option, fastest, least_peak
from .memory_map import MemoryMap
from .plan import Plan, TradeOff
from .streaming import Streaming

# Offsets can need more than the stages' own sums; the search then aims this much lower.
_MARGINS = (0, 0.01, 0.02, 0.04, 0.07, 0.11, 0.16, 0.23, 0.32, 0.5)
# Enough to prefer the smaller of two plans that are equally fast, and never more.
_TIE_BREAK = 1e-6
_CURVE_POINTS = 12


class Search:
    def __init__(self, menu: Menu, fast_ram: int = 0, streaming: Streaming | None = None) -> None:
        self.flow = menu.flow
        self._menu = menu
        self._fast_ram = fast_ram
        self._streaming = streaming
        self._map = MemoryMap(menu.flow, fast_ram, streaming)
        self._count = len(menu.flow.calls)
        self._plain = self._charged(menu.plain)

    def unbounded(self) -> Plan:
        chain = self._chain(self._plain, None)
        assert chain is not None
        return self._map.lay_out(chain)

    def within(self, budget: int) -> Plan | None:
        """Recomputation is the last resort."""
        for options in (self._plain, self._every):
            for chain in self._chains_towards(options, budget):
                for tight in (False,) if self._streaming else (True, False):
                    plan = self._map.lay_out(chain, budget, tight=tight)
                    if plan.ram_bytes <= budget:
                        return plan
        return None

    def estimate(self, budget: int | None) -> float:
        """The cycles within a budget, before offsets are known; infinite if it looks too small."""
        limit = None if budget is None else budget + self._fast_ram - self._map.fixed_bytes
        chain = self._chain(self._plain, limit)
        return math.inf if chain is None else sum(option.cycles for option in chain)

    @cached_property
    def floor(self) -> int:
        """No plan is smaller."""
        return least_peak(self._every, self._count) - self._fast_ram + self._map.fixed_bytes

    @cached_property
    def smallest(self) -> Plan:
        best: Plan | None = None
        for chain in self._small_chains():
            peak = max((option.ram_bytes for option in chain), default=0)
            if best is None or peak - self._fast_ram + self._map.fixed_bytes < best.ram_bytes:
                plan = self._map.lay_out(chain, budget=0)
                best = plan if best is None or plan.ram_bytes < best.ram_bytes else best
        assert best is not None
        return best

    def bottleneck(self) -> Option | None:
        """The stage that sets the smallest budget."""
        return max(next(self._small_chains()), key=lambda option: option.ram_bytes, default=None)

    def with_curve(self, plan: Plan) -> Plan:
        """Adds the estimated time at budgets from the rings' floor up to the fastest plan's."""
        chain = self._chain(self._plain, None) or []
        highest = max((option.ram_bytes for option in chain), default=1)
        lowest = max(least_peak(self._plain, self._count), 1)
        points = set()
        for step in range(_CURVE_POINTS):
            limit = lowest * (max(highest, 1) / lowest) ** (step / (_CURVE_POINTS - 1))
            if chain := self._chain(self._plain, round(limit)) or []:
                peak = max(option.ram_bytes for option in chain) + self._map.fixed_bytes
                points.add(TradeOff(peak, round(sum(option.cycles for option in chain))))
        return replace(
            plan, curve=tuple(sorted(points, key=lambda point: (point.ram_bytes, point.cycles)))
        )

    @cached_property
    def _every(self) -> list[Option]:
        options = self._plain + self._charged(self._menu.recomputing)
        return sorted(options, key=lambda option: option.start)

    def _charged(self, options: list[Option]) -> list[Option]:
        streaming = self._streaming
        return [streaming.charged(self.flow, item) for item in options] if streaming else options

    def _chain(
        self,
        options: Sequence[Option],
        limit: int | None,
        *,
        overlaps: bool = True,
        price: float = _TIE_BREAK,
    ) -> list[Option] | None:
        def allowed(option: Option) -> bool:
            fits = limit is None or option.ram_bytes <= limit
            return fits and (overlaps or not option.overlaps or option.pace.rows == 0)

        return fastest(options, self._count, allowed, price)

    def _chains_towards(self, options: Sequence[Option], budget: int) -> Iterator[list[Option]]:
        room = budget - self._map.fixed_bytes
        floor = least_peak(options, self._count)
        limits = [room + self._fast_ram * share // 4 for share in (4, 3, 2, 1) if self._fast_ram]
        limits += [int(room * (1 - margin)) for margin in _MARGINS]
        if floor > limits[0]:
            return
        tried: list[list[Option]] = []
        for limit in dict.fromkeys(max(limit, floor) for limit in limits):
            for overlaps in (True, False):
                chain = self._chain(options, limit, overlaps=overlaps)
                if chain is not None and chain not in tried:
                    tried.append(chain)
                    yield chain

    def _small_chains(self) -> Iterator[list[Option]]:
        """Chains near the floor. A price on RAM keeps the stages off the peak lean too."""
        floor = least_peak(self._every, self._count)
        dear = sum(self.flow.cycles) / max(floor * self._count, 1)
        tried: list[list[Option]] = []
        for margin in _MARGINS:
            for overlaps, price in ((True, _TIE_BREAK), (True, dear), (False, dear)):
                limit = int(floor * (1 + margin))
                chain = self._chain(self._every, limit, overlaps=overlaps, price=price)
                if chain is not None and chain not in tried:
                    tried.append(chain)
                    yield chain
