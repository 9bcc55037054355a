"""Operators that copy elements by a tensor of indices.

A negative index counts from the end. One that is out of range fails the run.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Node
from ..tensor import Array, GraphError, Shape, Tensor
from .binary import FORMULAS, BinaryFunction
from .primitive import Movement, require_axis, require_one_type, with_axis


@dataclass(frozen=True)
class Gather(Movement):
    """Inputs: data and indices, whose first `batch_dims` axes go together."""

    axis: int = 0
    batch_dims: int = 0

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        data, indices = inputs
        require_axis(self.axis, data.shape)
        _require_batches(data, indices, self.batch_dims, most=self.axis)
        return [with_axis(data.shape, self.axis, *indices.shape[self.batch_dims :])]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        data, indices = inputs
        indices = _resolved(indices, data.shape[self.axis])
        shape = with_axis(data.shape, self.axis, *indices.shape[self.batch_dims :])
        result = np.empty(shape, data.dtype)
        for batch in np.ndindex(data.shape[: self.batch_dims]):
            result[batch] = data[batch].take(indices[batch], self.axis - self.batch_dims)
        return [result]


@dataclass(frozen=True)
class GatherND(Movement):
    """Inputs: data, and indices whose last axis holds coordinates in the axes after the batch."""

    batch_dims: int = 0

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [_slices_shape(inputs[0], inputs[1], self.batch_dims)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        data, indices = inputs
        return [data.ravel()[_slice_positions(data.shape, indices, self.batch_dims)]]


@dataclass(frozen=True)
class GatherElements(Movement):
    """Inputs: data, and for each output element its index along `axis`."""

    axis: int = 0

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        return [_elements_shape(inputs[0], inputs[1], self.axis)]

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        data, indices = inputs
        return [data.ravel()[_element_positions(data.shape, indices, self.axis)]]


@dataclass(frozen=True, kw_only=True)
class Scatter(Movement):
    """Inputs: data, indices and updates. In order, each update replaces or joins its element."""

    reduction: BinaryFunction | None = None

    @abstractmethod
    def _updates_shape(self, data: Tensor, indices: Tensor) -> Shape: ...

    @abstractmethod
    def _positions(self, shape: Shape, indices: Array) -> Array: ...

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        data, indices, updates = inputs
        require_one_type(data, updates)
        expected = self._updates_shape(data, indices)
        if updates.shape != expected:
            raise GraphError(f"the updates have the shape {updates.shape}, not {expected}")
        return [data.shape]

    def carried(self, node: Node) -> Sequence[Tensor]:
        return node.inputs[::2]

    def runs_quantized(self, node: Node) -> bool:
        keeps_values = self.reduction in (None, BinaryFunction.MIN, BinaryFunction.MAX)
        return keeps_values and super().runs_quantized(node)

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        data, indices, updates = inputs
        result = data.flatten()
        for at, update in zip(self._positions(data.shape, indices).flat, updates.flat, strict=True):
            result[at] = FORMULAS[self.reduction](result[at], update) if self.reduction else update
        return [result.reshape(data.shape)]


@dataclass(frozen=True)
class ScatterND(Scatter):
    """Writes where `GatherND` reads."""

    def _updates_shape(self, data: Tensor, indices: Tensor) -> Shape:
        return _slices_shape(data, indices, 0)

    def _positions(self, shape: Shape, indices: Array) -> Array:
        return _slice_positions(shape, indices, 0)


@dataclass(frozen=True)
class ScatterElements(Scatter):
    """Writes where `GatherElements` reads."""

    axis: int = 0

    def _updates_shape(self, data: Tensor, indices: Tensor) -> Shape:
        return _elements_shape(data, indices, self.axis)

    def _positions(self, shape: Shape, indices: Array) -> Array:
        return _element_positions(shape, indices, self.axis)


def _require_batches(data: Tensor, indices: Tensor, count: int, most: int) -> None:
    if indices.dtype.kind not in "iu":
        raise GraphError(f"indices must be integers, not {indices.dtype}")
    if not 0 <= count <= most or data.shape[:count] != indices.shape[:count]:
        raise GraphError(f"{data.shape} and {indices.shape} do not share {count} batch axes")


def _slices_shape(data: Tensor, indices: Tensor, batch_dims: int) -> Shape:
    _require_batches(data, indices, batch_dims, most=len(indices.shape) - 1)
    addressed = batch_dims + indices.shape[-1]
    if addressed > len(data.shape):
        raise GraphError(f"indices of shape {indices.shape} do not suit the shape {data.shape}")
    return indices.shape[:-1] + data.shape[addressed:]


def _elements_shape(data: Tensor, indices: Tensor, axis: int) -> Shape:
    _require_batches(data, indices, 0, most=0)
    require_axis(axis, data.shape)
    others = zip(with_axis(indices.shape, axis), with_axis(data.shape, axis), strict=False)
    if len(indices.shape) != len(data.shape) or any(used > size for used, size in others):
        raise GraphError(f"indices of shape {indices.shape} do not suit the shape {data.shape}")
    return indices.shape


def _resolved(indices: Array, length: int) -> Array:
    wide = indices.astype(np.int64)
    outside = (wide < -length) | (wide >= length)
    if outside.any():
        raise GraphError(f"the index {wide[outside][0]} is outside an axis of {length}")
    return np.where(wide < 0, wide + length, wide)


def _slice_positions(shape: Shape, indices: Array, batch_dims: int) -> Array:
    """The flat position in the data of each element that the indices address."""
    addressed = batch_dims + indices.shape[-1]
    batches = np.arange(math.prod(shape[:batch_dims]))
    starts = batches.reshape(shape[:batch_dims] + (1,) * (indices.ndim - 1 - batch_dims))
    starts = np.broadcast_to(starts, indices.shape[:-1])
    for column, length in enumerate(shape[batch_dims:addressed]):
        starts = starts * length + _resolved(indices[..., column], length)
    size = math.prod(shape[addressed:])
    return np.asarray(np.add.outer(starts * size, np.arange(size).reshape(shape[addressed:])))


def _element_positions(shape: Shape, indices: Array, axis: int) -> Array:
    coordinates: Array = np.indices(indices.shape)
    coordinates[axis] = _resolved(indices, shape[axis])
    return np.asarray(np.ravel_multi_index(tuple(coordinates), shape))
