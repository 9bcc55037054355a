"""A translation for each ONNX operator, a family to a module."""

from . import (  # noqa: F401  (importing a family registers its translations)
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
from .table import OPERATORS as OPERATORS
