"""Changes of element type: of the stored values, or of the grid that they lie on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..graph import Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor, round_half_away
from .primitive import centred, regrid, stored_steps


@dataclass(frozen=True)
class Cast(Op):
    """Stored values in another type; grids play no part.

    Integers wrap. Floats are truncated, saturate at 64 bits and then wrap; NaN gives zero.
    """

    dtype: DType

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [inputs[0].shape]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [np.dtype(self.dtype)]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        values = inputs[0]
        if values.dtype.kind == "f" and node.output.dtype.kind in "iu":
            wide = np.clip(np.nan_to_num(values.astype(np.float64)), -(2.0**63), 2.0**63)
            values = np.where(wide == 2.0**63, 2**63 - 1, wide.astype(np.int64))
        return [values.astype(node.output.dtype)]


class Rounding(Enum):
    HALF_AWAY = auto()  # TFLite
    HALF_EVEN = auto()  # ONNX


@dataclass(frozen=True)
class Convert(Op):
    """Quantize, dequantize or requantize, as the two tensors' grids say.

    `rounding` applies from float. Between two grids the arithmetic is integer, and each has one
    scale; to and from float a grid may have a scale for each index of an axis.
    """

    rounding: Rounding = Rounding.HALF_AWAY

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        source = inputs[0]
        if source.quantization is None and source.dtype.kind != "f":
            raise GraphError(f"{source.name!r} is neither float nor quantized")
        return [source.shape]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        source, target = node.inputs[0], node.output
        if target.quantization is None:
            return [source.grid.dequantize(inputs[0])]
        if source.quantization is None:
            return [self._quantize(inputs[0], target)]
        return [stored_steps(regrid(source, target).apply(centred(source, inputs[0])), target)]

    def _quantize(self, real: Array, target: Tensor) -> Array:
        grid = target.grid
        shape = [-1 if axis == grid.axis else 1 for axis in range(real.ndim)]
        ratios = real.astype(np.float32) / np.array(grid.scales, np.float32).reshape(shape)
        ratios = np.where(np.isnan(ratios), 0, ratios).astype(np.float64)
        steps = np.rint(ratios) if self.rounding is Rounding.HALF_EVEN else round_half_away(ratios)
        limits = np.iinfo(target.dtype)
        stored = steps + np.array(grid.zero_points).reshape(shape)
        return np.asarray(np.clip(stored, limits.min, limits.max))
