"""Expand a sparse constant: levels of dense or compressed axes, with optional blocks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import tflite

from ...graph import Array, Shape

_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def densify(values: Array, shape: Shape, sparsity: Any) -> Array:
    order = [sparsity.TraversalOrder(level) for level in range(sparsity.TraversalOrderLength())]
    levels = [sparsity.DimMetadata(level) for level in range(len(order))]
    coordinates = dict(zip(order, _walk(levels, math.prod(shape)), strict=True))
    for block in range(sparsity.BlockMapLength()):
        inner, axis = len(shape) + block, sparsity.BlockMap(block)
        size = levels[order.index(inner)].DenseSize()
        coordinates[axis] = coordinates[axis] * size + coordinates[inner]
    dense = np.zeros(shape, values.dtype)
    dense[tuple(coordinates[axis] for axis in range(len(shape)))] = values
    return dense


def _walk(levels: list[Any], limit: int) -> list[Array]:
    """For each level, its coordinate of every stored value."""
    coordinates: list[Array] = []
    count = 1
    for level in levels:
        if level.Format() == tflite.DimensionType.DENSE:
            if count * level.DenseSize() > limit:
                raise ValueError("a sparse tensor is larger than its shape")
            children = np.full(count, level.DenseSize())
            own = np.tile(np.arange(level.DenseSize()), count)
        else:
            children = np.diff(_indices(level.ArraySegmentsType(), level.ArraySegments()))
            own = _indices(level.ArrayIndicesType(), level.ArrayIndices())
            if children.sum() != own.size:
                raise ValueError("a sparse tensor's segments do not match its indices")
        coordinates = [*(np.repeat(outer, children) for outer in coordinates), own]
        count = own.size
    return coordinates


def _indices(kind: int, table: Any) -> Array:
    vector = _INDEX_VECTORS[kind]()
    vector.Init(table.Bytes, table.Pos)
    return np.asarray(vector.ValuesAsNumpy() if vector.ValuesLength() else [], np.int64)
