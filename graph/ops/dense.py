"""The large matrices of language models: products with them, and lookup of their rows.

A matrix is [channels, depth], in float or as small integers with a scale for each group of a
channel's weights. Integers multiply activations that are quantized as they run, in blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Builder, Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor
from .primitive import FLOAT32, INT8, INT32

BLOCK_DEPTH = 32
WIDTHS = (4, 5, 6, 8)
# A value is scale * stored. `total` is the sum of `stored`, for kernels with unsigned weights.
BLOCK = np.dtype([("stored", np.int8, BLOCK_DEPTH), ("scale", "<f4"), ("total", "<i4")])
# A block with no larger value counts as zero, so that the scale's reciprocal is finite.
_LEAST_PEAK = np.float32(2.0**-100)


@dataclass(frozen=True)
class Grouping:
    """Signed weights of `bits` bits, with a float16 scale for each `size` along the depth."""

    bits: int
    size: int = BLOCK_DEPTH

    def __post_init__(self) -> None:
        if self.bits not in WIDTHS:
            raise GraphError(f"group-wise weights have 4, 5, 6 or 8 bits, not {self.bits}")
        if self.size < 1 or self.size % BLOCK_DEPTH:
            raise GraphError(f"a group holds a multiple of {BLOCK_DEPTH} weights, not {self.size}")

    def groups(self, depth: int) -> int:
        """The last group may be short."""
        return -(-depth // self.size)

    def channel_bytes(self, depth: int) -> int:
        """What a channel's weights and scales take in the file."""
        return count_blocks(depth) * BLOCK_DEPTH * self.bits // 8 + 2 * self.groups(depth)

    def dequantize(self, stored: Array, scales: Array) -> Array:
        wide = np.repeat(scales.astype(np.float32), self.size, axis=-1)
        return np.asarray(stored * wide[..., : stored.shape[-1]])


@dataclass(frozen=True, eq=False)
class Matrix:
    """Constants that nodes share. However many nodes use one, the file holds it once."""

    grouping: Grouping | None
    tensors: tuple[Tensor, ...]

    @classmethod
    def of_floats(cls, name: str, weights: Array) -> Matrix:
        return cls(None, (Tensor.constant(name, np.asarray(weights, np.float32)),))

    @classmethod
    def of_groups(cls, name: str, stored: Array, scales: Array, grouping: Grouping) -> Matrix:
        """`stored` is int8 [channels, depth], and `scales` float16 [channels, groups]."""
        tensors = Tensor.constant(name, stored), Tensor.constant(f"{name}.scales", scales)
        return cls(grouping, tensors)

    def multiply(
        self, builder: Builder, values: Tensor, bias: Tensor | None = None, name: str = ""
    ) -> Tensor:
        """Float [..., depth] to [..., channels]. `optimize` quantizes a shared input only once."""
        if self.grouping:
            values = builder.add(QuantizeBlocks(), values, name=f"{values.name}.blocks")
        biases = () if bias is None else (bias,)
        return builder.add(Dense(self.grouping), values, *self.tensors, *biases, name=name)

    def look_up(self, builder: Builder, indices: Tensor, name: str = "") -> Tensor:
        return builder.add(Embedding(self.grouping), indices, *self.tensors, name=name)


def count_blocks(depth: int) -> int:
    return -(-depth // BLOCK_DEPTH)


@dataclass(frozen=True)
class QuantizeBlocks(Op):
    """Float [..., depth] to the bytes of its `BLOCK`s, the last filled with zeros.

    A block's largest magnitude becomes 127, and halves round to even. A block that holds an
    infinity or a NaN gets zeros, and a scale that is not finite.
    """

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        (values,) = inputs
        if values.dtype != FLOAT32 or not values.shape:
            raise GraphError("the input must be float32, with one axis or more")
        return [(*values.shape[:-1], count_blocks(values.shape[-1]) * BLOCK.itemsize)]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [np.dtype(np.uint8)]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        rows = inputs[0].reshape(-1, inputs[0].shape[-1])
        values = np.pad(rows, ((0, 0), (0, -rows.shape[1] % BLOCK_DEPTH))).reshape(-1, BLOCK_DEPTH)
        peaks = np.abs(values).max(axis=1, keepdims=True)
        usable = np.isfinite(peaks) & (peaks >= _LEAST_PEAK)
        blocks = np.zeros(len(values), BLOCK)
        blocks["stored"] = np.where(usable, np.rint(values * (np.float32(127) / peaks)), 0)
        blocks["scale"] = peaks[:, 0] * np.float32(1 / 127)
        blocks["total"] = blocks["stored"].sum(axis=1)
        return [blocks.view(np.uint8)]


@dataclass(frozen=True)
class MatrixOp(Op):
    """After its first input come a `Matrix`'s tensors: float weights, or integers and scales."""

    grouping: Grouping | None = None

    def matrix(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        return inputs[1 : 3 if self.grouping else 2]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [FLOAT32]

    def _matrix_shape(self, inputs: Sequence[Tensor]) -> Shape:
        weights, *scales = self.matrix(inputs)
        dtype = INT8 if self.grouping else FLOAT32
        if len(weights.shape) != 2 or weights.dtype != dtype or not weights.size:
            raise GraphError(f"the weights must be a matrix of {dtype}")
        if self.grouping:
            shape = (weights.shape[0], self.grouping.groups(weights.shape[1]))
            if [(each.shape, each.dtype) for each in scales] != [(shape, np.dtype(np.float16))]:
                raise GraphError(f"the scales must be float16, of shape {shape}")
        return weights.shape


@dataclass(frozen=True)
class Dense(MatrixOp):
    """Inputs: floats, or with a `grouping` their blocks; the matrix; and perhaps a float bias."""

    def bias(self, inputs: Sequence[Tensor]) -> Tensor | None:
        rest = inputs[1 + len(self.matrix(inputs)) :]
        return rest[0] if rest else None

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        channels, depth = self._matrix_shape(inputs)
        values, bias = inputs[0], self.bias(inputs)
        length = count_blocks(depth) * BLOCK.itemsize if self.grouping else depth
        if values.shape[-1:] != (length,) or values.dtype != ("u1" if self.grouping else "f4"):
            raise GraphError(f"{values.dtype} {values.shape} does not suit a depth of {depth}")
        if bias and (bias.shape, bias.dtype) != ((channels,), FLOAT32):
            raise GraphError(f"the bias must be float32, of shape {(channels,)}")
        return [(*values.shape[:-1], channels)]

    def macs(self, node: Node) -> int:
        return node.output.size * node.inputs[1].shape[1]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        values, weights = inputs[:2]
        if self.grouping:
            weights = self.grouping.dequantize(weights, inputs[2])
            blocks = np.ascontiguousarray(values).view(BLOCK)
            real = blocks["stored"] * blocks["scale"][..., None]
            values = real.reshape(*values.shape[:-1], -1)[..., : weights.shape[1]]
        return [values @ weights.T + (inputs[-1] if self.bias(node.inputs) else 0)]


@dataclass(frozen=True)
class Embedding(MatrixOp):
    """Inputs: int32 indices and the matrix, whose rows it gives. A bad index fails the run."""

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        if inputs[0].dtype != INT32:
            raise GraphError(f"the indices must be int32, not {inputs[0].dtype}")
        return [(*inputs[0].shape, self._matrix_shape(inputs)[1])]

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        indices, weights = inputs[:2]
        outside = (indices < 0) | (indices >= len(weights))
        if outside.any():
            raise GraphError(f"the index {indices[outside][0]} is outside {len(weights)} rows")
        if self.grouping:
            return [self.grouping.dequantize(weights[indices], inputs[2][indices])]
        return [weights[indices]]
