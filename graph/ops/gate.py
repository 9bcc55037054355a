"""The gated activation of a transformer's MLP."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..tensor import Array, GraphError, Shape, Tensor
from .primitive import Primitive
from .unary import Unary, UnaryFunction

GATE_FUNCTIONS = (UnaryFunction.SWISH, UnaryFunction.GELU, UnaryFunction.GELU_TANH)


@dataclass(frozen=True)
class Gate(Primitive):
    """function(gates) * values. Inputs: the two, or one tensor whose last axis has both in turn."""

    function: UnaryFunction = UnaryFunction.SWISH

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        if self.function not in GATE_FUNCTIONS:
            raise GraphError(f"{self.function.name} is no gate; use SWISH, GELU or GELU_TANH")
        if len(inputs) == 2 and shape and inputs[1].shape == shape:
            return [shape]
        if len(inputs) == 1 and shape and shape[-1] % 2 == 0:
            return [(*shape[:-1], shape[-1] // 2)]
        raise GraphError("gates and values differ in shape")

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        gates, values = inputs if len(inputs) == 2 else np.split(inputs[0], 2, -1)
        return [Unary(self.function).compute([gates])[0] * values]
