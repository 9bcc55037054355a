"""The TFLite operators of one node, and the table of rules that write them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .....graph import Node, Op, Shape, Tensor
from .....graph.ops.clamp import NO_CLAMP, RELU, RELU6, Clamp
from .....graph.ops.primitive import INT32
from ....tflite_file import Operator

_FUSED = {"NONE": NO_CLAMP, "RELU": RELU, "RELU6": RELU6, "RELU_N1_TO_1": Clamp(-1.0, 1.0)}


class NoEquivalentError(Exception):
    """No TFLite operators give a node's bits. The message says why."""


@dataclass
class Draft:
    node: Node
    operators: list[Operator] = field(default_factory=list)

    @property
    def source(self) -> Tensor:
        return self.node.inputs[0]

    @property
    def output(self) -> Tensor:
        return self.node.output

    def add(self, kind: str, *inputs: Tensor, shape: Shape | None = None, **options: Any) -> Tensor:
        """An operator whose result is like the node's, unless in its shape."""
        result = replace(self.output, shape=self.output.shape if shape is None else shape)
        return self.write(kind, *inputs, output=result, **options)

    def write(self, kind: str, *inputs: Tensor, output: Tensor, **options: Any) -> Tensor:
        self.operators.append(Operator(kind, inputs, [output], options))
        return output

    def add_clamped(self, kind: str, *inputs: Tensor, clamp: Clamp, **options: Any) -> Tensor:
        """An operator that can have a fused activation."""
        fused = self._activation(clamp)
        result = self.add(kind, *inputs, fused_activation_function=fused or "NONE", **options)
        return result if fused else self.clamped(result, clamp)

    def clamped(self, tensor: Tensor, clamp: Clamp) -> Tensor:
        if (kind := self._activation(clamp)) in ("RELU", "RELU6"):
            return self.add(kind, tensor)
        low, high = clamp.stored_range(tensor)
        limits = np.iinfo(tensor.dtype)
        if low > limits.min:
            tensor = self.add("MAXIMUM", tensor, filled(tensor, low))
        if high < limits.max:
            tensor = self.add("MINIMUM", tensor, filled(tensor, high))
        return tensor

    def _activation(self, clamp: Clamp) -> str | None:
        wanted = clamp.stored_range(self.output)
        names = (name for name, own in _FUSED.items() if own.stored_range(self.output) == wanted)
        return next(names, None)


def integers(values: ArrayLike) -> Tensor:
    return Tensor.constant("integers", np.array(values, INT32))


def filled(like: Tensor, stored: int, shape: Shape = (1,)) -> Tensor:
    return Tensor.constant("filled", np.full(shape, stored, like.dtype), like.quantization)


def require(condition: object, reason: str) -> None:
    if not condition:
        raise NoEquivalentError(reason)


_Rule = TypeVar("_Rule", bound=Callable[[Draft, Any], Tensor])
# A rule gives the tensor that holds its node's result.
RULES: dict[type[Op], Callable[[Draft, Any], Tensor]] = {}


def translates(*ops: type[Op]) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register
