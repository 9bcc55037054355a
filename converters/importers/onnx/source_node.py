"""One ONNX node, as the function that translates it sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from onnx import AttributeProto, GraphProto, helper

from ....graph import Array, GraphError, Tensor
from .reading import TensorReader

# Sequences exist only while importing: their lengths are known then. None is an empty optional.
Value = Tensor | tuple[Tensor, ...] | None

_T = TypeVar("_T")


def resolve_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise GraphError(f"the axis {axis} is outside a tensor with {rank} axes")
    return axis % rank


@dataclass(frozen=True)
class SourceNode:
    """Remembers which attributes were read, so that the rest can be refused."""

    op_type: str
    label: str
    opset: int
    values: Sequence[Value]
    # For each output, whether anything reads it.
    wanted: Sequence[bool]
    attributes: Mapping[str, AttributeProto]
    reader: TensorReader
    run_subgraph: Callable[[GraphProto, Sequence[Value]], list[Value]]
    _read: set[str] = field(default_factory=set)

    @property
    def data(self) -> Tensor:
        return self.input(0)

    @property
    def rank(self) -> int:
        return len(self.data.shape)

    @property
    def tensors(self) -> list[Tensor]:
        return [self.input(index) for index in range(len(self.values))]

    def wants(self, output: int) -> bool:
        return output < len(self.wanted) and self.wanted[output]

    def optional(self, index: int) -> Tensor | None:
        value = self.values[index] if index < len(self.values) else None
        if isinstance(value, tuple):
            raise GraphError(f"input {index} must be a tensor, not a sequence")
        return value

    def input(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise GraphError(f"input {index} is missing")
        return tensor

    def sequence(self, index: int) -> tuple[Tensor, ...]:
        value = self.values[index]
        if not isinstance(value, tuple):
            raise GraphError(f"input {index} must be a sequence")
        return value

    def constant(self, index: int, role: str) -> Array:
        tensor = self.input(index)
        if tensor.data is None:
            raise GraphError(f"its {role} must be constant, but the model's inputs decide it")
        return tensor.data

    def optional_constant(self, index: int, role: str) -> Array | None:
        return None if self.optional(index) is None else self.constant(index, role)

    def listed(self, name: str, index: int) -> list[int] | None:
        """Integers that were an attribute in old operator sets and are an input in new ones."""
        if name in self.attributes:
            return self.integers(name)
        data = self.optional_constant(index, name)
        return None if data is None else [int(item) for item in data.ravel()]

    def axis(self, default: int | None = None, rank: int | None = None) -> int:
        return resolve_axis(self.integer("axis", default), self.rank if rank is None else rank)

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self._attribute(name, AttributeProto.INT, default))

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.integer(name, default))

    def number(self, name: str, default: float | None = None) -> float:
        return float(self._attribute(name, AttributeProto.FLOAT, default))

    def text(self, name: str, default: str | None = None) -> str:
        return _decoded(self._attribute(name, AttributeProto.STRING, default))

    def integers(self, name: str, default: Sequence[int] | None = None) -> list[int]:
        return list(self._attribute(name, AttributeProto.INTS, default))

    def numbers(self, name: str, default: Sequence[float] | None = None) -> list[float]:
        return list(self._attribute(name, AttributeProto.FLOATS, default))

    def texts(self, name: str, default: Sequence[str]) -> list[str]:
        return [_decoded(item) for item in self._attribute(name, AttributeProto.STRINGS, default)]

    def array(self, name: str) -> Array:
        kind = AttributeProto.SPARSE_TENSOR if "sparse" in name else AttributeProto.TENSOR
        return self.reader.read(self._attribute(name, kind, None))

    def graph(self, name: str) -> GraphProto:
        graph: GraphProto = self._attribute(name, AttributeProto.GRAPH, None)
        return graph

    def choice(self, name: str, default: str | None, options: Mapping[str, _T]) -> _T:
        chosen = self.text(name, default)
        if chosen not in options:
            raise GraphError(f"{name}={chosen!r} is not supported")
        return options[chosen]

    def ignore(self, *names: str) -> None:
        """For attributes that cannot change the result."""
        self._read.update(names)

    def unread(self) -> list[AttributeProto]:
        return [value for name, value in self.attributes.items() if name not in self._read]

    def _attribute(self, name: str, kind: int, default: object) -> Any:
        self._read.add(name)
        if name not in self.attributes:
            if default is None:
                raise GraphError(f"the attribute {name} is missing")
            return default
        if self.attributes[name].type != kind:
            raise GraphError(f"the attribute {name} has the wrong type")
        return helper.get_attribute_value(self.attributes[name])


def _decoded(text: str | bytes) -> str:
    return text if isinstance(text, str) else text.decode(errors="replace")
