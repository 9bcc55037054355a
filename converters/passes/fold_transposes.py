"""Fold a transpose into the product that reads it.

A flatten or a channel shuffle only reorders a convolution's input channels, so its weights can
be reordered instead. A matrix product has flags for its operands.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...graph import Array, Graph, Node, Tensor
from ...graph.ops.convolution import Conv
from ...graph.ops.matmul import MatMul
from ...graph.ops.movement import Transpose
from .axis_order import natural, permuted, same_bytes
from .rewrite import Patch, Step, is_plain_reshape, keeps_encoding, sweep


def fold_transposes(graph: Graph) -> Graph:
    return sweep(graph, _fold)


def _fold(node: Node, patch: Patch) -> None:
    if isinstance(node.op, MatMul):
        _fold_into_flags(node, node.op, patch)
    elif isinstance(node.op, Conv) and node.op.groups == 1 and node.inputs[1].is_constant:
        _fold_into_weights(node, patch)


def _fold_into_weights(node: Node, patch: Patch) -> None:
    image, weights, bias = node.inputs
    earlier = patch.producer(image)
    transposed = earlier.inputs[0] if earlier and is_plain_reshape(earlier) else image
    transpose = _plain_transpose(transposed, patch)
    if transpose and (places := _channel_places(transpose, image.shape[3])) is not None:
        weights = replace(weights, data=weights.value.take(places, axis=3))
        patch.rewrite(node, node.op, patch.reshape(transpose.input, image.shape), weights, bias)


def _channel_places(transpose: Step[Transpose], channels: int) -> Array | None:
    """Where each input channel goes, if elements move only within runs of `channels`."""
    shape = transpose.input.shape
    order = [axis for axis in transpose.op.permutation if shape[axis] != 1]
    moved = [axis for axis, stays in zip(order, sorted(order), strict=True) if axis != stays]
    if not moved or 0 in shape:
        return None
    first = min(moved)
    run = math.prod(shape[first:])
    if channels % run:
        return None
    sources = np.arange(channels).reshape(channels // run, *shape[first:])
    inner = [axis - first + 1 for axis in transpose.op.permutation if axis >= first]
    return np.argsort(sources.transpose(0, *inner).ravel())


def _fold_into_flags(node: Node, op: MatMul, patch: Patch) -> None:
    left, right = (_before_swap(tensor, patch) for tensor in node.inputs)
    if left or right:
        op = MatMul(op.transpose_left != bool(left), op.transpose_right != bool(right))
        patch.rewrite(node, op, left or node.inputs[0], right or node.inputs[1])


def _before_swap(tensor: Tensor, patch: Patch) -> Tensor | None:
    """The tensor whose last two axes were swapped to make this one."""
    transpose = _plain_transpose(tensor, patch)
    if transpose is None:
        return None
    *leading, rows, columns = transpose.op.permutation
    unswapped, shape = (*leading, columns, rows), transpose.input.shape
    if not same_bytes(shape, natural(len(shape)), unswapped):
        return None
    return patch.reshape(transpose.input, permuted(shape, unswapped))


def _plain_transpose(tensor: Tensor, patch: Patch) -> Step[Transpose] | None:
    transpose = patch.made_by(tensor, Transpose)
    return transpose if transpose and keeps_encoding(transpose.node) else None
