"""Operators that read, change or fill shapes. Shapes are static, so most give constants."""

from __future__ import annotations

import math

import numpy as np

from ....graph import GraphError, Tensor
from ....graph.ops.movement import Broadcast, Transpose
from ....graph.ops.primitive import broadcast_shape, with_axis
from ....graph.ops.reshape import Reshape
from .call import Call, resolve_axis, resolve_shape
from .rules import rule

_LONGEST_RANGE = 2**26


@rule("RESHAPE", moves=True, note="constant shape")
def _reshape(call: Call) -> Tensor:
    given = call.optional(1)
    if given is not None and len(given.shape) == 1:
        shape = call.integers(1, "a shape")
    elif call.option("new_shape") == (0,):
        shape = ()  # how old converters wrote a scalar
    else:
        shape = call.option("new_shape") or call.declared.shape
    return call.result(Reshape(resolve_shape(shape, call[0].size)), call[0])


@rule("SQUEEZE", moves=True)
def _squeeze(call: Call) -> Tensor:
    shape = call[0].shape
    axes = {resolve_axis(axis, len(shape)) for axis in call.option("squeeze_dims")}
    axes = axes or {axis for axis, length in enumerate(shape) if length == 1}
    kept = tuple(length for axis, length in enumerate(shape) if axis not in axes)
    return call.result(Reshape(kept), call[0])


@rule("EXPAND_DIMS", moves=True, note="constant axis")
def _expand_dims(call: Call) -> Tensor:
    shape = call[0].shape
    axis = resolve_axis(call.integer(1, "an axis"), len(shape) + 1)
    return call.result(Reshape((*shape[:axis], 1, *shape[axis:])), call[0])


@rule("TRANSPOSE", moves=True, note="constant permutation")
def _transpose(call: Call) -> Tensor:
    rank = len(call[0].shape)
    order = tuple(resolve_axis(axis, rank) for axis in call.integers(1, "a permutation"))
    return call.result(Transpose(order), call[0])


@rule("SHAPE", takes_complex=True)
def _shape(call: Call) -> Tensor:
    return call.literal(call[0].shape, call.declared.dtype)


@rule("RANK", takes_complex=True)
def _rank(call: Call) -> Tensor:
    return call.literal(len(call[0].shape), call.declared.dtype)


@rule("BROADCAST_ARGS", note="constant shapes")
def _broadcast_args(call: Call) -> Tensor:
    shape = broadcast_shape(call.integers(0, "a shape"), call.integers(1, "a shape"))
    return call.literal(shape, call.declared.dtype)


@rule("BROADCAST_TO", moves=True, note="constant shape")
def _broadcast_to(call: Call) -> Tensor:
    return call.result(Broadcast(call.integers(1, "a shape")), call[0])


@rule("FILL", note="constant shape")
def _fill(call: Call) -> Tensor:
    return call.result(Broadcast(call.integers(0, "a shape")), call.reshape(call[1]))


@rule("ZEROS_LIKE")
def _zeros_like(call: Call) -> Tensor:
    return zeros(call, call[0].shape, like=call.declared)


def zeros(call: Call, shape: tuple[int, ...], like: Tensor) -> Tensor:
    stored = np.array(like.grid.zero_point if like.quantization else 0, like.dtype)
    return call.add(Broadcast(shape), Tensor.constant(call.name, stored, like.quantization))


@rule("RANGE", note="constant bounds")
def _range(call: Call) -> Tensor:
    start, limit, step = (call.constant(index, "bounds").value.item() for index in range(3))
    count = math.ceil((limit - start) / step)
    if not 0 <= count <= _LONGEST_RANGE:
        raise GraphError(f"there is no range from {start} to {limit} in steps of {step}")
    call.reserve(count)
    return call.literal(start + step * np.arange(count), call.declared.dtype)


@rule("TILE", moves=True, note="constant multiples")
def _tile(call: Call) -> Tensor:
    tensor = call[0]
    for axis, count in zip(range(len(tensor.shape)), call.integers(1, "multiples"), strict=True):
        if count != 1:
            shape = tensor.shape
            outer, inner = math.prod(shape[:axis]), math.prod(shape[axis:])
            copies = call.add(
                Broadcast((outer, count, inner)), call.reshape(tensor, outer, 1, inner)
            )
            tensor = call.reshape(copies, *with_axis(shape, axis, shape[axis] * count))
    return tensor
