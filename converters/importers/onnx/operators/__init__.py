"""A translation for each ONNX operator, a family to a module."""

from . import (
    constants,
    control,
    convolution,
    detection,
    elementwise,
    indexing,
    matrix,
    movement,
    normalization,
    pooling,
    quantized,
    recurrent,
    reduction,
    resampling,
    sequences,
    signal,
)
from .table import OPERATORS

__all__ = [
    "OPERATORS",
    "constants",
    "control",
    "convolution",
    "detection",
    "elementwise",
    "indexing",
    "matrix",
    "movement",
    "normalization",
    "pooling",
    "quantized",
    "recurrent",
    "reduction",
    "resampling",
    "sequences",
    "signal",
]
