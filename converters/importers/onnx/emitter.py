"""A builder that folds constants as it goes, with short names for the everyday primitives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ....graph import (
    Array,
    Builder,
    DType,
    GraphError,
    Node,
    Op,
    Quantization,
    Shape,
    Tensor,
)
from ....graph.ops.binary import Binary, BinaryFunction, Select
from ....graph.ops.clamp import Clamp
from ....graph.ops.conversion import Cast, Convert
from ....graph.ops.custom import Custom
from ....graph.ops.movement import Broadcast, Concat, Slice, Transpose
from ....graph.ops.reduction import Reduce, ReduceFunction
from ....graph.ops.reshape import Reshape
from ....graph.ops.unary import Clip, Unary, UnaryFunction
from ... import limits

# A plain number or array takes the type of the tensor that it meets.
Operand = Tensor | Array | float


class Emitter(Builder):
    """Dequantized weights fold like any constant, but a node reads them through a `Convert`."""

    def __init__(self, folding: limits.Folding) -> None:
        super().__init__()
        self._folding = folding
        self.notes: dict[str, None] = {}
        self.stem = ""
        self._stored: dict[Tensor, Tensor] = {}
        self._converted: dict[Tensor, Tensor] = {}
        self._whole: dict[Tensor, Tensor] = {}
        self._count = 0

    def note(self, text: str) -> None:
        self.notes[text] = None

    def reserve(self, *shape: int) -> None:
        """Call it before NumPy makes an array whose size the model chooses."""
        self._folding.reserve(self.stem, *shape)

    def fresh_name(self) -> str:
        self._count += 1
        return f"{self.stem}/{self._count}"

    def add_all(
        self,
        op: Op,
        *inputs: Tensor,
        name: str = "",
        quantization: Quantization | None = None,
        dtype: DType | None = None,
    ) -> tuple[Tensor, ...]:
        name = name or self.fresh_name()
        outputs = super().add_all(op, *inputs, name=name, quantization=quantization, dtype=dtype)
        node = self.nodes.pop()
        for tensor in outputs:
            self._require_size(tensor.shape, tensor.dtype)
        limits.require_few_operators(len(self.nodes))
        if all(tensor.is_constant for tensor in inputs) and not isinstance(op, Custom):
            return self._folded(node)
        if all(tensor.size == 0 for tensor in outputs):
            return tuple(replace(each, data=np.zeros(each.shape, each.dtype)) for each in outputs)
        operands = tuple(map(self._behind_convert, inputs))
        self.nodes.append(Node(op, operands, outputs, self.stem or name))
        return outputs

    def stored(self, tensor: Tensor) -> Tensor:
        """The quantized constant that `tensor` was dequantized from, or else `tensor`."""
        return self._stored.get(tensor, tensor)

    def _require_size(self, shape: Shape, dtype: DType) -> None:
        if min(shape, default=0) < 0:
            raise GraphError(f"a tensor cannot have the shape {shape}")
        limits.require_size(self.stem, shape, dtype.itemsize)

    def _folded(self, node: Node) -> tuple[Tensor, ...]:
        outputs = self._folding.fold(node)
        source = node.inputs[0]
        if isinstance(node.op, Convert) and node.output.quantization is None:
            self._stored[outputs[0]] = source
        elif source in self._stored and (moved := _moved(self._stored[source], node)):
            self._stored[outputs[0]] = moved
        return outputs

    def _behind_convert(self, tensor: Tensor) -> Tensor:
        if tensor in self._stored and tensor not in self._converted:
            real = replace(tensor, data=None)
            self._converted[tensor] = self.write(Convert(), self._stored[tensor], output=real)
        return self._converted.get(tensor, tensor)

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        return Tensor.constant(self.fresh_name(), np.asarray(value, dtype))

    def filled(self, shape: Shape, value: ArrayLike, dtype: DType) -> Tensor:
        self._require_size(shape, dtype)
        self._folding.spend(self.stem, math.prod(shape) * dtype.itemsize)
        return self.constant(np.full(shape, value, dtype))

    def with_grid(self, tensor: Tensor, grid: Quantization | None) -> Tensor:
        """The same stored integers, on another grid or on none."""
        if tensor.quantization == grid:
            return tensor
        if grid and tensor.dtype.kind in "iu":
            bounds = np.iinfo(tensor.dtype)
            if min(grid.zero_points) < bounds.min or max(grid.zero_points) > bounds.max:
                raise GraphError(f"a zero point lies outside {tensor.dtype}")
        result = replace(tensor, quantization=grid)
        if tensor.is_constant:
            return result
        return self.write(
            Cast(tensor.dtype), tensor, output=replace(result, name=self.fresh_name())
        )

    def cast(self, tensor: Tensor, dtype: DTypeLike) -> Tensor:
        if tensor in self._whole and self._whole[tensor].dtype == dtype:
            return self._whole[tensor]
        return tensor if tensor.dtype == dtype else self.add(Cast(np.dtype(dtype)), tensor)

    def cast_whole(self, tensor: Tensor, dtype: DTypeLike) -> Tensor:
        """Cast whole numbers that `dtype` holds exactly, so that casting back costs nothing."""
        result = self.cast(tensor, dtype)
        self._whole[result] = tensor
        return result

    def reshape(self, tensor: Tensor, shape: Iterable[int]) -> Tensor:
        """One axis may be -1."""
        sizes = tuple(shape)
        if sizes.count(-1) == 1 and 0 not in sizes:
            rest = tensor.size // -math.prod(sizes)
            sizes = tuple(rest if size == -1 else size for size in sizes)
        return tensor if sizes == tensor.shape else self.add(Reshape(sizes), tensor)

    def transpose(self, tensor: Tensor, permutation: Iterable[int]) -> Tensor:
        order = tuple(permutation)
        unchanged = order == tuple(range(len(tensor.shape)))
        return tensor if unchanged else self.add(Transpose(order), tensor)

    def move_axis(self, tensor: Tensor, source: int, target: int) -> Tensor:
        order = list(range(len(tensor.shape)))
        order.insert(target % len(order), order.pop(source))
        return self.transpose(tensor, order)

    def insert_axis(self, tensor: Tensor, axis: int) -> Tensor:
        return self.reshape(tensor, (*tensor.shape[:axis], 1, *tensor.shape[axis:]))

    def slice(self, tensor: Tensor, ranges: Iterable[range]) -> Tensor:
        kept = tuple(ranges)
        return tensor if kept == tuple(map(range, tensor.shape)) else self.add(Slice(kept), tensor)

    def slice_along(self, tensor: Tensor, axis: int, kept: range) -> Tensor:
        return self.slice(tensor, Slice.along(tensor.shape, axis, kept).ranges)

    def take(self, tensor: Tensor, axis: int, index: int) -> Tensor:
        """One index of an axis, which goes."""
        part = self.slice_along(tensor, axis, range(index, index + 1))
        return self.reshape(part, tensor.shape[:axis] + tensor.shape[axis + 1 :])

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        filled = [part for part in parts if part.size] or parts
        return filled[0] if len(filled) == 1 else self.add(Concat(axis), *filled)

    def stack(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return self.concat([self.insert_axis(part, axis) for part in parts], axis)

    def broadcast(self, tensor: Tensor, shape: Shape) -> Tensor:
        return tensor if shape == tensor.shape else self.add(Broadcast(shape), tensor)

    def unary(self, function: UnaryFunction, tensor: Tensor) -> Tensor:
        return self.add(Unary(function), tensor)

    def clip(self, tensor: Tensor, low: float = -math.inf, high: float = math.inf) -> Tensor:
        return self.add(Clip(Clamp(low, high)), tensor)

    def binary(self, function: BinaryFunction, left: Operand, right: Operand) -> Tensor:
        return self.add(Binary(function), *self._tensors(left, right))

    def plus(self, left: Operand, right: Operand) -> Tensor:
        return self.binary(BinaryFunction.ADD, left, right)

    def minus(self, left: Operand, right: Operand) -> Tensor:
        return self.binary(BinaryFunction.SUB, left, right)

    def times(self, left: Operand, right: Operand) -> Tensor:
        return self.binary(BinaryFunction.MUL, left, right)

    def divide(self, left: Operand, right: Operand) -> Tensor:
        return self.binary(BinaryFunction.DIV, left, right)

    def select(self, condition: Tensor, chosen: Operand, otherwise: Operand) -> Tensor:
        return self.add(Select(), condition, *self._tensors(chosen, otherwise))

    def reduce(self, function: ReduceFunction, tensor: Tensor, axes: Iterable[int]) -> Tensor:
        """The reduced axes stay, with a length of 1."""
        op = Reduce(function, tuple(sorted(axes)), keep_dims=True)
        if tensor.size == 0:
            tensor = self.filled(tensor.shape, 0, tensor.dtype)
        return self.add(op, tensor) if op.axes else tensor

    def _tensors(self, *operands: Operand) -> list[Tensor]:
        dtype = next(operand.dtype for operand in operands if isinstance(operand, Tensor))
        return [
            operand if isinstance(operand, Tensor) else self.constant(operand, dtype)
            for operand in operands
        ]


def _moved(stored: Tensor, node: Node) -> Tensor | None:
    """Apply a node that only moves data to quantized weights, if their scales can follow."""
    op, grid = node.op, stored.grid
    if not isinstance(op, Reshape | Transpose | Slice):
        return None
    if (old := grid.axis) is not None:
        if isinstance(op, Transpose):
            grid = replace(grid, axis=op.permutation.index(old))
        elif isinstance(op, Slice):
            kept = list(op.ranges[old])
            if not kept:
                return None
            grid = Quantization.of(np.take(grid.scales, kept), np.take(grid.zero_points, kept), old)
        elif (axis := _same_axis(stored.shape, old, op.shape)) is not None:
            grid = replace(grid, axis=axis)
        else:
            return None
    data = (
        stored.value.reshape(op.shape) if isinstance(op, Reshape) else op.compute([stored.value])[0]
    )
    return Tensor.constant(stored.name, data, grid)


def _same_axis(old: Shape, axis: int, new: Shape) -> int | None:
    for candidate, size in enumerate(new):
        if size == old[axis] and math.prod(new[:candidate]) == math.prod(old[:axis]):
            return candidate
    return None
