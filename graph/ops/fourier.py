"""The discrete Fourier transform of real signals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor


@dataclass(frozen=True)
class RealFft(Op):
    """Along the last axis, a power of two n. Outputs: n / 2 + 1 real, and imaginary, parts."""

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        signal = inputs[0]
        length = signal.shape[-1] if signal.shape else 0
        if signal.dtype != np.float32 or length < 2 or length.bit_count() != 1:
            raise GraphError(
                f"an FFT needs float32 and a power of two, not {length} {signal.dtype}"
            )
        return [(*signal.shape[:-1], length // 2 + 1)] * 2

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        spectrum = np.fft.rfft(inputs[0].astype(np.float64))
        return [spectrum.real, spectrum.imag]
