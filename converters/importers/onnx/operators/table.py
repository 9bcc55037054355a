"""The table of supported operators, which the family modules fill."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .....graph import Tensor
from ..emitter import Emitter
from ..source_node import SourceNode, Value

# A list holds a value for each output.
Translation = Callable[[SourceNode, Emitter], Tensor | Sequence[Value]]

_T = TypeVar("_T", bound=Translation)


@dataclass(frozen=True)
class Operator:
    # None expands the operator by ONNX's own definition of it.
    translate: Translation | None
    limits: str = ""
    # Other operators see a quantized tensor as plain integers, as ONNX does.
    sees_grids: bool = False


# A name outside the default domain is written "domain.Name".
OPERATORS: dict[str, Operator] = {}


def operator(*names: str, limits: str = "", sees_grids: bool = False) -> Callable[[_T], _T]:
    def register(translate: _T) -> _T:
        OPERATORS.update(dict.fromkeys(names, Operator(translate, limits, sees_grids)))
        return translate

    return register


def expanded(*names: str, limits: str = "") -> None:
    OPERATORS.update(dict.fromkeys(names, Operator(None, limits)))
