"""A new shape for the same bytes. It costs nothing at run time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor


@dataclass(frozen=True)
class Reshape(Op):
    shape: Shape

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        if min(self.shape, default=0) < 0 or math.prod(self.shape) != inputs[0].size:
            raise GraphError(f"the shape {inputs[0].shape} cannot become {self.shape}")
        return [self.shape]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        return [inputs[0].reshape(self.shape)]
