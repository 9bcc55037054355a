"""What the general operators share: how they treat quantized tensors, and their shape checks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node, Op
from ..tensor import Array, GraphError, Shape, Tensor
from .clamp import NO_CLAMP

BOOL = np.dtype(np.bool_)
INT8 = np.dtype(np.int8)
INT16 = np.dtype(np.int16)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)


def has_integer_kernel(node: Node) -> bool:
    """False where a node with quantized tensors has to run in float, between conversions."""
    if not isinstance(node.op, Primitive) or not is_quantized(node):
        return True
    return node.op.runs_quantized(node)


def is_quantized(node: Node) -> bool:
    return any(tensor.quantization for tensor in (*node.inputs, *node.outputs))


@dataclass(frozen=True)
class Primitive(Op):
    """An operator on plain values that may also have integer arithmetic for quantized ones.

    Without such arithmetic, the reference dequantizes, computes in float and quantizes.
    """

    @abstractmethod
    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        """The result for plain values."""

    def runs_quantized(self, node: Node) -> bool:
        return False

    def compute_quantized(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        return self.compute(inputs)

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        if not is_quantized(node):
            return self.compute(inputs)
        if self.runs_quantized(node):
            return self.compute_quantized(node, inputs)
        real = [
            tensor.grid.dequantize(stored) if tensor.quantization else stored
            for tensor, stored in zip(node.inputs, inputs, strict=True)
        ]
        return [
            tensor.grid.quantize(np.asarray(result), tensor.dtype)
            if tensor.quantization
            else result
            for tensor, result in zip(node.outputs, self.compute(real), strict=True)
        ]


@dataclass(frozen=True)
class Movement(Primitive):
    """An operator that carries stored values over, so that its data and output share one grid."""

    def carried(self, node: Node) -> Sequence[Tensor]:
        """The inputs that need the output's grid. A `Convert` on each gives an integer kernel."""
        return node.inputs[:1]

    def runs_quantized(self, node: Node) -> bool:
        output = node.output
        return on_plain_grids(output, widest=8) and all(
            (tensor.dtype, tensor.quantization) == (output.dtype, output.quantization)
            for tensor in self.carried(node)
        )


def on_plain_grids(*tensors: Tensor, widest: int = 2) -> bool:
    """Whether all have one scale each, and elements of at most `widest` bytes."""
    return all(
        tensor.quantization is not None
        and tensor.quantization.axis is None
        and tensor.dtype.itemsize <= widest
        for tensor in tensors
    )


def centred(tensor: Tensor, stored: Array) -> Array:
    return np.asarray(stored.astype(np.int64) - tensor.grid.zero_point)


def stored_steps(steps: Array, tensor: Tensor) -> Array:
    """Steps from zero on a tensor's grid, as it stores them."""
    return NO_CLAMP.apply(steps + tensor.grid.zero_point, tensor)


def regrid(source: Tensor, target: Tensor, factor: float = 1.0) -> Rescale:
    return Rescale.of(source.grid.scale * factor / target.grid.scale)


def require_axis(axis: int, shape: Shape) -> int:
    """The length of an axis. Importers resolve negative axes."""
    if not 0 <= axis < len(shape):
        raise GraphError(f"the shape {shape} has no axis {axis}")
    return shape[axis]


def require_one_type(*tensors: Tensor) -> None:
    """Quantized tensors may mix types: `has_integer_kernel` rules on those."""
    names = sorted({tensor.dtype.name for tensor in tensors})
    if len(names) > 1 and not any(tensor.quantization for tensor in tensors):
        raise GraphError(f"the operands mix the types {' and '.join(names)}")


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return tuple(np.broadcast_shapes(*shapes))
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise GraphError(f"the shapes {listed} do not broadcast") from None


def with_axis(shape: Shape, axis: int, *lengths: int) -> Shape:
    """`shape` with `lengths` in place of one axis."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])
