"""The report section of a file: what tools show, and the core does not need."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from typing import Any

_LONGEST_REPORT = 1 << 26


@dataclass(frozen=True)
class LayerReport:
    name: str
    shape: tuple[int, ...]
    macs: int


@dataclass(frozen=True)
class Report:
    target: str
    megahertz: int
    macs: int
    layers: tuple[LayerReport, ...]
    # Estimated (RAM in bytes, cycles) at other budgets.
    curve: tuple[tuple[int, int], ...]
    # A run's estimated waiting for streamed weights.
    waiting_cycles: int = 0
    # What other parts of the converter record, by their own keys.
    extras: dict[str, Any] | None = None
    entry_waiting_cycles: tuple[int, ...] = ()

    def pack(self) -> bytes:
        content = vars(self) | {"layers": [list(vars(layer).values()) for layer in self.layers]}
        if not self.entry_waiting_cycles:
            del content["entry_waiting_cycles"]
        return zlib.compress(json.dumps(content, separators=(",", ":")).encode(), 9)

    @classmethod
    def unpack(cls, data: bytes | memoryview) -> Report:
        """Raises `ValueError` for anything but a report."""
        try:
            content = json.loads(zlib.decompressobj().decompress(data, _LONGEST_REPORT))
            return cls(
                str(content["target"]),
                max(int(content["megahertz"]), 1),
                int(content["macs"]),
                tuple(
                    LayerReport(str(name), tuple(map(int, shape)), int(macs))
                    for name, shape, macs, *_ in content["layers"]
                ),
                tuple((int(ram), int(cycles)) for ram, cycles in content["curve"]),
                int(content["waiting_cycles"]),
                dict(content.get("extras") or {}),
                tuple(map(int, content.get("entry_waiting_cycles", ()))),
            )
        except (zlib.error, LookupError, TypeError, OverflowError, RecursionError) as error:
            raise ValueError("the report is unreadable") from error
