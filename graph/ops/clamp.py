"""The activation that an operator applies to its own output."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..tensor import Array, Tensor


@dataclass(frozen=True)
class Clamp:
    """Bounds in real units."""

    low: float = -math.inf
    high: float = math.inf

    def stored_range(self, tensor: Tensor) -> tuple[int, int]:
        """The bounds on a quantized tensor's grid."""
        low, high = tensor.grid.quantize(np.array([self.low, self.high]), tensor.dtype)
        return int(low), int(high)

    def apply(self, values: Array, tensor: Tensor) -> Array:
        """Clamp `values`, which are in `tensor`'s stored units, and give them its type."""
        if tensor.quantization is not None:
            values = np.clip(values, *self.stored_range(tensor))
        elif self != NO_CLAMP:
            values = np.clip(values, self.low, self.high)
        return np.asarray(values, tensor.dtype)


NO_CLAMP = Clamp()
RELU = Clamp(0.0)
RELU6 = Clamp(0.0, 6.0)
