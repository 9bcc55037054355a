"""Operators that sum, rank or accumulate along axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node
from ..tensor import Array, DType, GraphError, Shape, Tensor
from .primitive import (
    INT64,
    Movement,
    Primitive,
    centred,
    on_plain_grids,
    regrid,
    require_axis,
    stored_steps,
    with_axis,
)


class ReduceFunction(Enum):
    SUM = auto()
    MEAN = auto()  # plain integers round toward zero
    MAX = auto()
    MIN = auto()
    PROD = auto()
    ANY = auto()
    ALL = auto()


_F = ReduceFunction


@dataclass(frozen=True)
class Reduce(Primitive):
    function: ReduceFunction
    axes: tuple[int, ...]
    keep_dims: bool = False

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        if len(set(self.axes)) != len(self.axes):
            raise GraphError(f"the axes {self.axes} repeat")
        for axis in sorted(self.axes, reverse=True):
            require_axis(axis, inputs[0].shape)
            shape = with_axis(shape, axis, 1) if self.keep_dims else with_axis(shape, axis)
        return [shape]

    def count(self, shape: Shape) -> int:
        """How many inputs make one output."""
        return math.prod(shape[axis] for axis in self.axes)

    def identity(self, dtype: DType) -> Array:
        """The result for no inputs."""
        if self.function not in (_F.MAX, _F.MIN):
            return np.array(self.function in (_F.PROD, _F.ALL), dtype)
        bounds: tuple[float, float] = (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
        if dtype.kind in "iu":
            bounds = (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.array(bounds[self.function is _F.MIN], dtype)

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        values = inputs[0]
        is_float = values.dtype.kind == "f"
        combine: np.ufunc = {
            _F.MAX: np.maximum,
            _F.MIN: np.minimum,
            _F.PROD: np.multiply,
            _F.ANY: np.logical_or,
            _F.ALL: np.logical_and,
        }.get(self.function, np.add)
        wide = values.astype(np.float64) if is_float else values
        initial = self.identity(values.dtype).item()
        total = combine.reduce(wide, self.axes, keepdims=self.keep_dims, initial=initial)
        if self.function is _F.MEAN:
            count = self.count(values.shape)
            total = total / count if is_float else np.sign(total) * (abs(total) // max(count, 1))
        return [np.asarray(total).astype(values.dtype)]

    def runs_quantized(self, node: Node) -> bool:
        source = node.inputs[0]
        if not on_plain_grids(source, node.output) or source.dtype != node.output.dtype:
            return False
        if self.function in (_F.SUM, _F.MEAN):
            limits, zero_point = np.iinfo(source.dtype), source.grid.zero_point
            largest = max(limits.max - zero_point, zero_point - limits.min)
            return 0 < self.count(source.shape) * largest <= 2**31
        return self.function in (_F.MAX, _F.MIN)

    def rescale(self, node: Node) -> Rescale:
        """From the reduction of centred inputs to the output, with a mean's division folded in."""
        plain = regrid(node.inputs[0], node.output)
        if self.function is not _F.MEAN:
            return plain
        count = self.count(node.inputs[0].shape)
        extra = min(count.bit_length() - 1, 32, 31 + int(plain.shift))
        return Rescale((plain.multiplier << extra) // count, plain.shift - extra)

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        if self.function in (_F.SUM, _F.MEAN):
            total = centred(node.inputs[0], inputs[0]).sum(self.axes, keepdims=self.keep_dims)
        else:
            total = centred(node.inputs[0], self.compute(inputs)[0])
        return [stored_steps(self.rescale(node).apply(np.asarray(total)), node.output)]


@dataclass(frozen=True)
class ArgReduce(Primitive):
    """The index of the largest or smallest element: the first of equals, or the last."""

    axis: int
    largest: bool = True
    keep_dims: bool = False
    last: bool = False
    dtype: DType = INT64

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        shape = inputs[0].shape
        if require_axis(self.axis, shape) == 0:
            raise GraphError("an empty axis has no largest or smallest element")
        return [with_axis(shape, self.axis, 1) if self.keep_dims else with_axis(shape, self.axis)]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [np.dtype(self.dtype)]

    def runs_quantized(self, node: Node) -> bool:
        return on_plain_grids(node.inputs[0])

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        values = np.flip(inputs[0], self.axis) if self.last else inputs[0]
        found = ranking(values, self.axis, self.largest).take([0], self.axis)
        found = values.shape[self.axis] - 1 - found if self.last else found
        return [found if self.keep_dims else found.squeeze(self.axis)]


@dataclass(frozen=True)
class TopK(Movement):
    """Outputs: the best `count` values in order, and their indices. Equals keep their order."""

    count: int
    axis: int
    largest: bool = True
    dtype: DType = INT64

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        length = require_axis(self.axis, inputs[0].shape)
        if not 0 <= self.count <= length:
            raise GraphError(f"an axis of {length} has no top {self.count}")
        return [with_axis(inputs[0].shape, self.axis, self.count)] * 2

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [inputs[0].dtype, np.dtype(self.dtype)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        order = ranking(inputs[0], self.axis, self.largest).take(np.arange(self.count), self.axis)
        return [np.take_along_axis(inputs[0], order, self.axis), order]


@dataclass(frozen=True)
class CumSum(Primitive):
    axis: int
    exclusive: bool = False
    reverse: bool = False

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        require_axis(self.axis, inputs[0].shape)
        return [inputs[0].shape]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        step = -1 if self.reverse else 1
        values = np.moveaxis(inputs[0], self.axis, 0)[::step]
        if self.exclusive:
            values = np.concatenate([np.zeros_like(values[:1]), values[:-1]])
        return [np.moveaxis(values.cumsum(0, values.dtype)[::step], 0, self.axis)]


def ranking(values: Array, axis: int, largest: bool) -> Array:
    """Indices from best to worst. NaN counts as larger than any number."""
    if not largest:
        return np.argsort(values, axis, kind="stable")
    backwards = np.argsort(np.flip(values, axis), axis, kind="stable")
    return np.asarray(values.shape[axis] - 1 - np.flip(backwards, axis))
