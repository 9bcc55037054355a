"""Float arithmetic with 8-bit weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..record import Operation, member


@dataclass(frozen=True)
class HybridDense(Operation):
    """A float 1x1 convolution with 8-bit weights.

    A panel has T = 16 channels: float bias[T], scale[T]; int32 offset[T]; int8 stored[depth][T].
    A weight is scale * (stored + offset).
    """

    opcode: ClassVar[int] = 89
    depth: int = member("uint32_t", "input channels")
    low: float = member("float", "the least output")
    high: float = member("float", "the greatest output")
