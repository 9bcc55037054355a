"""An operator that the application supplies, as a C callback."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from ..graph import Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor


@dataclass(frozen=True)
class Custom(Op):
    """`options` reach the callback as they are. No pass may look inside, or fold it."""

    name: str
    shapes: tuple[Shape, ...]
    dtypes: tuple[DType, ...]
    options: bytes = b""

    @classmethod
    def of(
        cls, name: str, shapes: Sequence[Shape], dtypes: Sequence[DType], options: bytes = b""
    ) -> Custom:
        """Check what a user's shape rule gave."""
        try:
            checked = tuple(tuple(map(operator.index, shape)) for shape in shapes)
        except TypeError:
            checked = None
        if checked is None or len(checked) != len(dtypes) or any(n < 0 for s in checked for n in s):
            raise GraphError(
                f"the shape rule of {name!r} must give a list with a shape for each of "
                f"{len(dtypes)} outputs, not {shapes!r}"
            )
        return cls(name, checked, tuple(dtypes), options)

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return list(self.shapes)

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return list(self.dtypes)

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        raise GraphError(f"the custom operator {self.name!r} runs only through its C callback")
