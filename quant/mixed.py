"""Widths that meet a limit. The integer program works on estimates, so each answer is checked."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from .allocation import Allocation, Allocator
from .assembly import Draft, assemble
from .calibration import Calibration
from .noise import decibels
from .precision import Widths
from .samples import Progress, Samples
from .trial import Trial

_SIZE_ROUNDS = 8
_NOISE_ROUNDS = 5
# A result within this factor of the allowed noise is not worth another round.
_CLOSE_ENOUGH = 0.6
_AIM = 0.9


class LimitError(ValueError):
    """A limit cannot be met. The message gives the nearest one that can."""


@dataclass(frozen=True)
class FlashLimit:
    most_bytes: int
    file_bytes: Callable[[Draft], int]


class Search:
    def __init__(
        self, calibration: Calibration, allocator: Allocator, flash: FlashLimit | None
    ) -> None:
        self._calibration = calibration
        self._allocator = allocator
        self._flash = flash

    def quietest(self) -> Allocation:
        return self._within_flash(self._allocator.quietest) or self._allocator.smallest()

    def cheapest(self, most_noise: float) -> Allocation:
        """The quietest that fits, where none is predicted to be quiet enough."""
        found = self._within_flash(lambda most: self._allocator.cheapest(most_noise, most))
        return found or self.quietest()

    def above(
        self, least_snr: float, fitting: Samples, held: Samples, progress: Progress
    ) -> tuple[Trial, float]:
        """The cheapest trial whose noise on `held` is low enough, and its SNR."""
        wanted = 10 ** (-least_snr / 10)
        allocation, tried = self.cheapest(_AIM * wanted), []
        best: tuple[Trial, float] | None = None
        least_noise = math.inf
        while allocation.widths not in tried:
            tried.append(allocation.widths)
            trial = Trial.fit(self._calibration, allocation.widths, fitting, progress)
            noise = trial.measure(held, progress, logits=False).cautious_share
            least_noise = min(least_noise, noise)
            if noise <= wanted:
                best = trial, decibels(noise)
            if best and (
                len(tried) >= _NOISE_ROUNDS - 2 or wanted >= noise > _CLOSE_ENOUGH * wanted
            ):
                break
            # Each miss aims lower, because noise that the estimates lack does not shrink with them.
            aim = _AIM ** len(tried) * allocation.noise * wanted / max(noise, 1e-3 * wanted)
            is_last = len(tried) >= _NOISE_ROUNDS - 1 or aim <= 0
            allocation = self.quietest() if is_last else self.cheapest(aim)
        if best is None:
            reached = math.floor(decibels(least_noise) * 10) / 10
            within = f" within --flash {self._flash.most_bytes:,}" if self._flash else ""
            raise LimitError(
                f"reaches {reached:g} dB at best{within}, but --min-snr is {least_snr:g}. "
                f"Ask for {reached:g} or less, or leave the model in float."
            )
        return best

    def _within_flash(self, solve: Callable[[float], Allocation | None]) -> Allocation | None:
        if self._flash is None:
            return solve(math.inf)
        smallest = self._allocator.smallest()
        most_bytes = smallest.weight_bytes + self._room(smallest.widths)
        best: Allocation | None = None
        for attempt in range(_SIZE_ROUNDS):
            allocation = solve(most_bytes)
            if allocation is None or (best and allocation.widths == best.widths):
                break
            # What the file holds beside the weights changes a little with their widths.
            room = self._room(allocation.widths)
            if room >= 0:
                best = allocation
            elif best:
                break
            most_bytes = allocation.weight_bytes + room - (4**attempt if room < 0 else 0)
        return best

    def _room(self, widths: Widths) -> int:
        assert self._flash
        return room_for(self._calibration, widths, self._flash)


def room_for(calibration: Calibration, widths: Widths, flash: FlashLimit) -> int:
    return flash.most_bytes - flash.file_bytes(assemble(calibration, widths))
