"""The user's choices for turning pictures and sounds into tensors."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from .sample import DataError

_HIGHEST_SAMPLE_RATE = 768_000


class Resize(StrEnum):
    """How a picture of another shape is made to fit."""

    STRETCH = "stretch"
    CROP = "crop"
    PAD = "pad"


@dataclass(frozen=True)
class Preprocessing:
    """A model sees (pixel - mean) / std, with one value for all channels or one for each.

    Pixels run from 0 to 255, or from 0 to 1 where every mean is at most 1 and every std is
    below 1, as PyTorch states them. With neither given, the input's type decides.
    """

    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    resize: Resize = Resize.STRETCH
    bgr: bool = False
    sample_rate: int = 16_000

    @classmethod
    def stored(cls, record: Any) -> Preprocessing:
        """From the fields that a converted file holds, if it holds any."""
        try:
            fields = dict(record or {})
            mean, std = (
                tuple(map(float, fields.get(key) or ())) or None for key in ("mean", "std")
            )
            resize, rate = (
                fields.get("resize", cls.resize),
                fields.get("sample_rate", cls.sample_rate),
            )
            return cls(mean, std, Resize(resize), bool(fields.get("bgr")), int(rate))
        except (TypeError, ValueError):
            raise DataError(
                "The preprocessing that the file holds is damaged. Convert it again."
            ) from None

    def changed(self, **fields: Any) -> Preprocessing:
        """`mean` and `std` go together: either one replaces both."""
        if "mean" in fields or "std" in fields:
            fields = {"mean": None, "std": None} | fields
        fields["resize"] = Resize(fields.get("resize", self.resize))
        return replace(self, **fields)

    @property
    def scales_pixels(self) -> bool:
        return bool(self.mean or self.std)

    def __post_init__(self) -> None:
        if not all(math.isfinite(value) for value in self.mean or ()):
            raise DataError("--mean must be finite, such as 127.5 or 123.7,116.3,103.5.")
        if not all(0 < value < math.inf for value in self.std or ()):
            raise DataError("--std must be above 0, such as 127.5 or 58.4,57.1,57.4.")
        if not 0 < self.sample_rate <= _HIGHEST_SAMPLE_RATE:
            raise DataError("--sample-rate must be a rate in Hz, such as 16000.")
