"""The two ends of a language model: from token ids to rows, and from rows to the last one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..bundle import is_span, token_axis
from ..graph import Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor


@dataclass(frozen=True)
class Embedding(Op):
    """Inputs: int32 ids, and a constant float32 table with a row for each id."""

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        ids, table = inputs
        if ids.dtype != np.int32 or table.dtype != np.float32 or len(table.shape) != 2:
            raise GraphError("it needs int32 ids and a float32 matrix")
        return [(*ids.shape, table.shape[1])]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [inputs[1].dtype]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        ids, table = inputs
        return [table[ids]]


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
