"""Picking a run's last token, whose logits are the only ones that a prompt needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..bundle import is_span, token_axis
from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor


@dataclass(frozen=True)
class LastToken(Op):
    """Inputs: tokens' values, and the span. Gives those of the run's last token.

    The last axis is never the tokens'.
    """

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        source, span = inputs
        if len(source.shape) < 2 or not is_span(span):
            raise GraphError("it needs rows of tokens and a span")
        axis = self.axis(source)
        return [(*source.shape[:axis], 1, *source.shape[axis + 1 :])]

    def axis(self, source: Tensor) -> int:
        return token_axis(source.shape[:-1])

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        source, (_, length) = inputs
        return [np.take(source, [length - 1], self.axis(node.inputs[0]))]
