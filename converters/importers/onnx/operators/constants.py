"""Operators whose results are known at convert time."""

from __future__ import annotations

import math

import numpy as np

from .....graph import GraphError, Tensor
from ..emitter import Emitter
from ..reading import FLOAT, computing_dtype
from ..source_node import SourceNode
from .table import operator


@operator("Constant", limits="no strings")
def constant(node: SourceNode, emit: Emitter) -> Tensor:
    match list(node.attributes):
        case ["value" | "sparse_value" as name]:
            return emit.constant(node.array(name))
        case ["value_float" as name]:
            return emit.constant(node.number(name), FLOAT)
        case ["value_floats" as name]:
            return emit.constant(node.numbers(name), FLOAT)
        case ["value_int" as name]:
            return emit.constant(node.integer(name), np.int64)
        case ["value_ints" as name]:
            return emit.constant(node.integers(name), np.int64)
    raise GraphError("only a constant that holds numbers is supported")


@operator("Shape", sees_grids=True)
def shape(node: SourceNode, emit: Emitter) -> Tensor:
    kept = node.data.shape[node.integer("start", 0) : node.integer("end", node.rank)]
    return emit.constant(kept, np.int64)


@operator("Size", sees_grids=True)
def size(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.constant(node.data.size, np.int64)


@operator("ConstantOfShape", limits="constant shape")
def constant_of_shape(node: SourceNode, emit: Emitter) -> Tensor:
    value = node.array("value") if "value" in node.attributes else np.zeros(1, FLOAT)
    return emit.filled(tuple(node.constant(0, "shape").tolist()), value.item(), value.dtype)


@operator("Range", limits="constant bounds")
def arange(node: SourceNode, emit: Emitter) -> Tensor:
    node.ignore("stash_type")
    roles = enumerate(("start", "limit", "delta"))
    start, limit, delta = (node.constant(index, role).reshape(()) for index, role in roles)
    if delta == 0:
        raise GraphError("its delta is zero")
    count = max(math.ceil((limit - start) / delta), 0)
    emit.reserve(count)
    return emit.constant(start + np.arange(count) * delta, start.dtype)


@operator("EyeLike")
def eye_like(node: SourceNode, emit: Emitter) -> Tensor:
    dtype = node.data.dtype
    if "dtype" in node.attributes:
        dtype = computing_dtype(node.integer("dtype"))
    rows, columns = node.data.shape
    emit.reserve(rows, columns)
    return emit.constant(np.eye(rows, columns, node.integer("k", 0), dtype))


@operator("NonZero", limits="constant input")
def non_zero(node: SourceNode, emit: Emitter) -> Tensor:
    return emit.constant(np.argwhere(node.constant(0, "input")).T, np.int64)
