"""Fourier transforms. A complex tensor is carried as its real and imaginary parts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....graph import Tensor
from ....graph.ops.binary import BinaryFunction
from ....graph.ops.fourier import RealFft
from ....graph.ops.matmul import MatMul
from ....graph.ops.movement import Pad
from ....graph.ops.unary import Unary, UnaryFunction
from .call import Call
from .rules import rule


@rule("RFFT2D", note="constant lengths; the complex result may be moved, and must end up real")
def _real_fft_2d(call: Call) -> Sequence[Tensor]:
    signal = call[0]
    rank = len(signal.shape)
    rows, columns = call.integers(1, "lengths")
    for axis, length in ((rank - 2, rows), (rank - 1, columns)):
        signal = call.slice(signal, axis, range(min(length, signal.shape[axis])))
    margins = [(0, 0)] * (rank - 2) + [
        (0, rows - signal.shape[-2]),
        (0, columns - signal.shape[-1]),
    ]
    if signal.shape[-2:] != (rows, columns):
        signal = call.add(Pad(tuple(margins)), signal)
    real, imaginary = call.add_all(RealFft(), signal)
    return [real, imaginary] if rows == 1 else _transform_columns(call, real, imaginary)


def _transform_columns(call: Call, real: Tensor, imaginary: Tensor) -> list[Tensor]:
    call.reserve(4, real.shape[-2], real.shape[-2])
    basis = np.fft.fft(np.eye(real.shape[-2]))

    def times(matrix: Tensor, part: Tensor) -> Tensor:
        return call.add(MatMul(), matrix, part)

    cosines, sines = call.literal(basis.real), call.literal(basis.imag)
    return [
        call.binary(BinaryFunction.SUB, times(cosines, real), times(sines, imaginary)),
        call.binary(BinaryFunction.ADD, times(cosines, imaginary), times(sines, real)),
    ]


@rule("REAL", "IMAG", takes_complex=True)
def _part(call: Call) -> Tensor:
    return call[0 if call.kind == "REAL" else 1]


@rule("COMPLEX_ABS", takes_complex=True)
def _magnitude(call: Call) -> Tensor:
    real, imaginary = (call.add(Unary(UnaryFunction.SQUARE), call[index]) for index in (0, 1))
    return call.result(Unary(UnaryFunction.SQRT), call.binary(BinaryFunction.ADD, real, imaginary))
