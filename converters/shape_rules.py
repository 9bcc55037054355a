"""What a user's shape rule sees of a custom operator, so that the graph's types stay private."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ..graph import Array, DType, Shape, Tensor
from .importers.options import ShapeRule


@dataclass(frozen=True, eq=False)
class CustomInput:
    shape: tuple[int, ...]
    dtype: DType
    # Its values, if it is a constant.
    data: Array | None


# From a custom operator's inputs to the shapes of its outputs.
CustomShapes = Callable[[Sequence[CustomInput]], Sequence[Shape]]


def shape_rules(custom_ops: Mapping[str, CustomShapes]) -> dict[str, ShapeRule]:
    return {name: partial(_apply, rule) for name, rule in custom_ops.items()}


def _apply(rule: CustomShapes, inputs: Sequence[Tensor]) -> Sequence[Shape]:
    return rule([CustomInput(tensor.shape, tensor.dtype, tensor.data) for tensor in inputs])
