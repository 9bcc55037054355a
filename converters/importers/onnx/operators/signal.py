"""Fourier transforms, as products with a constant matrix."""

from __future__ import annotations

import numpy as np

from .....graph import Array, GraphError, Tensor
from .....graph.ops.convolution import Conv
from .....graph.ops.window import Slide, Window
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode, resolve_axis
from .matrix import multiply
from .table import expanded, operator

_LONGEST = 2048
_LIMITS = f"a matrix product, not an FFT: constant lengths of at most {_LONGEST:,}"

expanded("BlackmanWindow", "HammingWindow", "HannWindow", limits="constant size")


@operator("DFT", limits=_LIMITS)
def fourier_transform(node: SourceNode, emit: Emitter) -> Tensor:
    given_axis = node.optional_constant(2, "axis")
    default_axis = node.integer("axis", 1 if node.opset < 20 else -2)
    axis = resolve_axis(default_axis if given_axis is None else given_axis.item(), node.rank)
    inverse, onesided = node.flag("inverse"), node.flag("onesided")
    count, parts = node.data.shape[axis], node.data.shape[-1]
    given = node.optional_constant(1, "dft_length")
    natural = 2 * (count - 1) if inverse and onesided else count
    length = natural if given is None else given.item()
    units = _units(emit, count, parts, length)
    if inverse and onesided:
        matrix = np.fft.irfft(units, length)[..., None]
    else:
        spectra = np.fft.ifft(units, length) if inverse else np.fft.fft(units, length)
        matrix = _as_pairs(spectra[:, : length // 2 + 1] if onesided else spectra)
    moved = emit.move_axis(node.data, axis, -2)
    rows = emit.reshape(moved, (-1, count * parts))
    product = multiply(emit, rows, emit.constant(matrix.reshape(len(units), -1), FLOAT))
    return emit.move_axis(emit.reshape(product, moved.shape[:-2] + matrix.shape[1:]), -2, axis)


@operator("STFT", limits=f"{_LIMITS}; constant window")
def short_time_fourier_transform(node: SourceNode, emit: Emitter) -> Tensor:
    # PyTorch leaves out the last axis of a real signal.
    batch, samples, parts, *_ = *node.data.shape, 1
    window = node.optional_constant(2, "window")
    if window is None:
        window = np.ones(_bounded(node.constant(3, "frame_length").item()))
    length = len(window)
    spectra = np.fft.fft(_units(emit, length, parts, length) * window)
    bins = length // 2 + 1 if node.flag("onesided", True) else length
    weights = _as_pairs(spectra[:, :bins]).reshape(length, 1, parts, -1).transpose(3, 0, 1, 2)
    frames = emit.add(
        Conv(Window(Slide(length, node.constant(1, "frame_step").item()))),
        emit.reshape(node.data, (batch, samples, 1, parts)),
        emit.constant(weights, FLOAT),
        emit.filled((2 * bins,), 0, FLOAT),
    )
    return emit.reshape(frames, (batch, -1, bins, 2))


def _units(emit: Emitter, count: int, parts: int, length: int) -> Array:
    """The complex signal that each stored number of an input stands for."""
    emit.reserve(2 * parts, _bounded(count), _bounded(length))
    return np.asarray(np.eye(count)[:, None] * np.array([[1], [1j]])[:parts]).reshape(-1, count)


def _bounded(length: int) -> int:
    if not 0 < length <= _LONGEST:
        raise GraphError(f"a length of {length:,} is not supported: the most is {_LONGEST:,}")
    return length


def _as_pairs(values: Array) -> Array:
    return np.stack([values.real, values.imag], axis=-1)
