"""The token axis: opcodes 100 to 104."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation


@dataclass(frozen=True)
class LastToken(Operation):
    """Copies the row of a run's last token. Inputs: a row for each token, and a `TokenSpan`."""

    opcode: ClassVar[int] = 100
