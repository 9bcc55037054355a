"""Softmax, and norms over trailing axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node
from ..tensor import Array, GraphError, Quantization, Shape, Tensor
from .fixed_functions import inverse_root
from .primitive import INT8, INT16, Primitive, centred, on_plain_grids, require_axis, stored_steps
from .softmax_arithmetic import Softmax8, Softmax16


@dataclass(frozen=True)
class Softmax(Primitive):
    """The softmax of beta * x, or its logarithm."""

    axis: int
    beta: float = 1.0
    log: bool = False

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        require_axis(self.axis, inputs[0].shape)
        return [inputs[0].shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        scaled = inputs[0].astype(np.float64) * self.beta
        shifted = scaled - scaled.max(self.axis, keepdims=True, initial=-np.inf)
        total = np.exp(shifted).sum(self.axis, keepdims=True)
        return [shifted - np.log(total) if self.log else np.exp(shifted) / total]

    def runs_quantized(self, node: Node) -> bool:
        source, target = node.inputs[0], node.output
        if not on_plain_grids(source, target) or self.beta * source.grid.scale <= 2.0**-26:
            return False
        grid = target.grid
        if source.dtype.itemsize == 2:
            is_standard = source.dtype == target.dtype == INT16 and grid == Quantization.of(2**-15)
            fits = source.shape[self.axis] <= 2**16 and self.beta * source.grid.scale < 2
            return is_standard and fits and not self.log
        if self.log:
            # Q5 exponents reach at least 16 below the largest.
            reach = (grid.zero_point - np.iinfo(target.dtype).min) * grid.scale
            return reach <= 16 and 2.0**-26 <= grid.scale <= 1 and source.shape[self.axis] < 2**12
        return 2.0**-30 < grid.scale <= 1

    def arithmetic(self, node: Node) -> Softmax8 | Softmax16:
        source = node.inputs[0]
        step = self.beta * source.grid.scale
        return Softmax16(step) if source.dtype == INT16 else Softmax8(step, node.output.grid.scale)

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        stored = inputs[0].astype(np.int64)
        below = stored.max(self.axis, keepdims=True, initial=-(2**15)) - stored
        arithmetic = self.arithmetic(node)
        if self.log and isinstance(arithmetic, Softmax8):
            return [stored_steps(arithmetic.log_softmax(below, self.axis), node.output)]
        return [stored_steps(arithmetic.softmax(below, self.axis), node.output)]


class NormKind(Enum):
    LAYER = auto()  # (x - mean) / sqrt(variance + epsilon)
    RMS = auto()  # x / sqrt(mean(x * x) + epsilon)
    L2 = auto()  # x / max(sqrt(sum(x * x)), epsilon)


@dataclass(frozen=True)
class Norm(Primitive):
    """Normalize over `axis` and the axes after it.

    Inputs: the values, then perhaps a gain, then perhaps a bias, each with an element for every
    position in those axes.
    """

    kind: NormKind
    axis: int
    epsilon: float = 1e-5

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        require_axis(self.axis, shape)
        for tensor in inputs[1:]:
            if tensor.size != math.prod(shape[self.axis :]):
                raise GraphError(f"{tensor.name!r} must have the shape {shape[self.axis :]}")
        return [shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        shape = inputs[0].shape
        length = math.prod(shape[self.axis :])
        rows = inputs[0].astype(np.float64).reshape(math.prod(shape[: self.axis]), length)
        if self.kind is NormKind.LAYER:
            rows = rows - rows.sum(1, keepdims=True) / length
        squares = np.square(rows).sum(1, keepdims=True)
        if self.kind is NormKind.L2:
            rows = rows / np.maximum(np.sqrt(squares), self.epsilon)
        else:
            rows = rows / np.sqrt(squares / length + self.epsilon)
        for combine, operand in zip((np.multiply, np.add), inputs[1:], strict=False):
            rows = combine(rows, operand.ravel())
        return [rows.reshape(shape)]

    def runs_quantized(self, node: Node) -> bool:
        source, target = node.inputs[0], node.output
        return (
            self.kind is NormKind.L2
            and len(node.inputs) == 1
            and on_plain_grids(source, target)
            and source.dtype == target.dtype == INT8
            and target.grid.scale == 2.0**-7
            and math.prod(source.shape[self.axis :]) <= 2**15
        )

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        values = centred(node.inputs[0], inputs[0])
        axes = tuple(range(self.axis, values.ndim))
        root = inverse_root(np.square(values).sum(axes, keepdims=True))
        return [stored_steps(Rescale(root.multiplier, root.shift + 7).apply(values), node.output)]
