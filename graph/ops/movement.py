"""Operators that copy elements to places that are known at convert time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..graph import Node
from ..tensor import Array, GraphError, Shape, Tensor
from .primitive import Movement, broadcast_shape, require_axis, require_one_type, with_axis


@dataclass(frozen=True)
class Transpose(Movement):
    """Output axis i is input axis `permutation[i]`."""

    permutation: tuple[int, ...]

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        if sorted(self.permutation) != list(range(len(shape))):
            raise GraphError(f"{self.permutation} does not permute the axes of {shape}")
        return [tuple(shape[axis] for axis in self.permutation)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [inputs[0].transpose(self.permutation)]


@dataclass(frozen=True)
class Slice(Movement):
    """The indices to keep on each axis, such as `range(length)[start:stop:step]`."""

    ranges: tuple[range, ...]

    @classmethod
    def along(cls, shape: Shape, axis: int, kept: range) -> Slice:
        return cls(tuple(kept if at == axis else range(size) for at, size in enumerate(shape)))

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        if len(self.ranges) != len(shape):
            raise GraphError(f"{len(self.ranges)} ranges do not suit the shape {shape}")
        for kept, length in zip(self.ranges, shape, strict=True):
            if kept and not (0 <= kept[0] < length and 0 <= kept[-1] < length):
                raise GraphError(f"{kept} leaves an axis of {length}")
        return [tuple(len(kept) for kept in self.ranges)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        values = inputs[0]
        for axis, kept in enumerate(self.ranges):
            values = values.take(np.array(kept, np.intp), axis)
        return [values]


@dataclass(frozen=True)
class Broadcast(Movement):
    shape: Shape

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        if broadcast_shape(inputs[0].shape, self.shape) != self.shape:
            raise GraphError(f"the shape {inputs[0].shape} does not broadcast to {self.shape}")
        return [self.shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [np.broadcast_to(inputs[0], self.shape).copy()]


@dataclass(frozen=True)
class Concat(Movement):
    axis: int

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        require_one_type(*inputs)
        length = sum(require_axis(self.axis, tensor.shape) for tensor in inputs)
        shapes = {with_axis(tensor.shape, self.axis, length) for tensor in inputs}
        if len(shapes) != 1:
            listed = [tensor.shape for tensor in inputs]
            raise GraphError(f"the shapes {listed} do not join along axis {self.axis}")
        return list(shapes)

    def carried(self, node: Node) -> Sequence[Tensor]:
        return node.inputs

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [np.concatenate(inputs, self.axis)]


class PadMode(Enum):
    CONSTANT = auto()
    REFLECT = auto()  # c b | a b c
    SYMMETRIC = auto()  # b a | a b c
    EDGE = auto()
    WRAP = auto()


@dataclass(frozen=True)
class Pad(Movement):
    """`margins` holds (before, after) for each axis. `value` is in real units."""

    margins: tuple[tuple[int, int], ...]
    mode: PadMode = PadMode.CONSTANT
    value: float = 0

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        if len(self.margins) != len(shape) or any(min(pair) < 0 for pair in self.margins):
            raise GraphError(f"the margins {self.margins} do not suit the shape {shape}")
        if self.mode is not PadMode.CONSTANT and 0 in shape:
            raise GraphError("an empty tensor can only be padded with a constant")
        return [tuple(size + sum(pair) for size, pair in zip(shape, self.margins, strict=True))]

    def stored_value(self, tensor: Tensor) -> Array:
        if tensor.quantization is None:
            return np.array(self.value).astype(tensor.dtype)
        return tensor.grid.quantize(np.array(self.value), tensor.dtype)

    def sources(self, axis: int, length: int) -> Array:
        """The input index for each output index of an axis, with -1 for the constant."""
        indices, margins = np.arange(length), self.margins[axis]
        match self.mode:
            case PadMode.REFLECT:
                return np.pad(indices, margins, "reflect")
            case PadMode.SYMMETRIC:
                return np.pad(indices, margins, "symmetric")
            case PadMode.EDGE:
                return np.pad(indices, margins, "edge")
            case PadMode.WRAP:
                return np.pad(indices, margins, "wrap")
        return np.pad(indices, margins, constant_values=-1)

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        return [self._padded(inputs[0], np.array(self.value).astype(inputs[0].dtype))]

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        return [self._padded(inputs[0], self.stored_value(node.output))]

    def _padded(self, values: Array, fill: Array) -> Array:
        if self.mode is PadMode.CONSTANT and values.ndim:
            return np.pad(values, self.margins, constant_values=fill)
        for axis, length in enumerate(values.shape):
            values = values.take(self.sources(axis, length), axis)
        return values


def without_repeats(values: Array) -> Array:
    """The smallest array of the same rank that broadcasts to `values`."""
    for axis in range(values.ndim if values.size else 0):
        first = values.take([0], axis)
        if (values == first).all():
            values = first
    return values
