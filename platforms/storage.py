"""What it costs to read weights from storage."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime import ConversionError

# The core reads a file's first 16 bytes to tell whose image it is.
_LEAST_ALIGNMENT = 16
_GREATEST_ALIGNMENT = 4096


@dataclass(frozen=True)
class Storage:
    # Seconds from the start of a read to its first byte.
    latency: float
    # Bytes a second.
    bandwidth: float
    # Of each read's offset, length and destination.
    alignment: int

    def __post_init__(self) -> None:
        if not 0 <= self.latency < 10 or not self.bandwidth >= 1:
            raise ConversionError(
                "--read-latency must be from 0 to 10 s, and --read-bandwidth above 0."
            )
        if self.alignment.bit_count() != 1 or not 0 < self.alignment <= _GREATEST_ALIGNMENT:
            raise ConversionError(
                f"--read-alignment must be a power of two up to {_GREATEST_ALIGNMENT}."
            )

    @property
    def granule(self) -> int:
        return max(self.alignment, _LEAST_ALIGNMENT)

    def seconds(self, size: int, reads: int = 1) -> float:
        return reads * self.latency + size / self.bandwidth


# Typical figures, for planning only.
PRESETS = {
    "spi-nor": Storage(5e-6, 25e6, 4),
    "sd": Storage(300e-6, 20e6, 512),
    "ufs": Storage(100e-6, 1500e6, 4096),
    "file": Storage(100e-6, 2000e6, 4096),
}


def find_storage(name: str) -> Storage:
    if name not in PRESETS:
        raise ConversionError(f"There is no storage {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]
