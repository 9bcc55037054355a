"""One operator being translated: what a rule reads, and how it adds nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ....graph import DType, GraphError, Node, Op, Quantization, Shape, Tensor
from ....graph.ops.binary import Binary, BinaryFunction
from ....graph.ops.clamp import NO_CLAMP, RELU, RELU6, Clamp
from ....graph.ops.conversion import Cast, Convert
from ....graph.ops.custom import Custom
from ....graph.ops.movement import Slice
from ....graph.ops.pooling import Pool
from ....graph.ops.primitive import FLOAT32, Movement
from ....graph.ops.reshape import Reshape
from ...limits import Folding, require_few_operators, require_size
from ...tflite_file import Operator
from .variables import Variables

CLAMPS = {
    "NONE": NO_CLAMP,
    "RELU": RELU,
    "RELU6": RELU6,
    "RELU_N1_TO_1": Clamp(-1.0, 1.0),
    "RELU_0_TO_1": Clamp(0.0, 1.0),
}


class UnsupportedError(GraphError):
    """A valid use of an operator that we cannot convert. The message says which use."""


@dataclass(frozen=True)
class Spread:
    """What SPACE_TO_BATCH_ND did, kept so that BATCH_TO_SPACE_ND can undo it."""

    source: Tensor
    block: Shape
    margins: tuple[tuple[int, int], ...]


@dataclass
class Draft:
    """The graph so far."""

    variables: Variables
    folding: Folding
    nodes: list[Node] = field(default_factory=list)
    producers: dict[Tensor, Node] = field(default_factory=dict)
    spreads: dict[Tensor, Spread] = field(default_factory=dict)

    def add(self, node: Node) -> tuple[Tensor, ...]:
        """Gives the node's outputs: as constants, where they are empty or its inputs all are."""
        if all(tensor.is_constant for tensor in node.inputs) and not isinstance(node.op, Custom):
            return self.folding.fold(node)
        if not any(tensor.size for tensor in node.outputs):
            return tuple(replace(t, data=np.empty(t.shape, t.dtype)) for t in node.outputs)
        self.extend([node])
        return node.outputs

    def extend(self, nodes: Sequence[Node]) -> None:
        self.nodes += nodes
        require_few_operators(len(self.nodes))
        self.producers.update({tensor: node for node in nodes for tensor in node.outputs})

    def relabel(self, tensor: Tensor, quantization: Quantization | None, name: str) -> Tensor:
        """The same stored values on another grid."""
        if tensor.quantization == quantization:
            return tensor
        output = Tensor(name, tensor.shape, tensor.dtype, quantization)
        return self.add(Node(Cast(tensor.dtype), (tensor,), (output,), name))[0]


@dataclass
class Call:
    operator: Operator
    operands: Sequence[Tensor | None]
    draft: Draft
    # Translates the subgraph with this index in place, from its inputs to its outputs.
    inline: Callable[[int, Sequence[Tensor]], list[Tensor]]

    @property
    def kind(self) -> str:
        return self.operator.kind

    @property
    def name(self) -> str:
        return self.operator.outputs[0].name if self.operator.outputs else self.kind

    @property
    def declared(self) -> Tensor:
        """The first output as the file has it. Its shape is not to be trusted."""
        return self.operator.outputs[0]

    @property
    def inputs(self) -> list[Tensor]:
        return [self[index] for index in range(len(self.operands))]

    @property
    def clamp(self) -> Clamp:
        activation = self.operator.options.get("fused_activation_function", "NONE")
        if activation not in CLAMPS:
            raise UnsupportedError(f"with the fused activation {activation}")
        return CLAMPS[activation]

    def __getitem__(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise GraphError(f"input {index} is missing")
        return tensor

    def optional(self, index: int) -> Tensor | None:
        return self.operands[index] if index < len(self.operands) else None

    def option(self, name: str) -> Any:
        return self.operator.options[name]

    def constant(self, index: int, role: str) -> Tensor:
        if not self[index].is_constant:
            raise UnsupportedError(f"with {role} computed at run time")
        return self[index]

    def integers(self, index: int, role: str) -> tuple[int, ...]:
        return tuple(int(value) for value in self.constant(index, role).value.flat)

    def integer(self, index: int, role: str) -> int:
        values = self.integers(index, role)
        if len(values) != 1:
            raise GraphError(f"{role} must be one number, not {len(values)}")
        return values[0]

    def pairs(self, index: int, role: str) -> tuple[tuple[int, int], ...]:
        values = self.integers(index, role)
        return tuple(zip(values[::2], values[1::2], strict=True))

    def reserve(self, *shape: int) -> None:
        """Call it before NumPy makes an array whose size the model chooses."""
        self.draft.folding.reserve(self.name, *shape)

    def literal(self, values: ArrayLike, dtype: DTypeLike = FLOAT32) -> Tensor:
        return Tensor.constant(f"{self.name}/constant", np.asarray(values, dtype))

    def add(self, op: Op, *inputs: Tensor, like: Tensor | None = None) -> Tensor:
        """A step on the way. It has the type and grid of `like`, or else those of its input."""
        return self.add_all(op, *inputs, like=[like])[0]

    def result(self, op: Op, *inputs: Tensor, index: int = 0) -> Tensor:
        """The last step to an output, whose name, type and grid it takes."""
        declared = self.operator.outputs[index]
        # TFLite copies stored values, whatever grid the output claims.
        keeps_grid = isinstance(op, Movement | Reshape | Pool)
        like = None if keeps_grid else declared
        return self.add_all(op, *inputs, like=[like], name=declared.name)[0]

    def add_all(
        self, op: Op, *inputs: Tensor, like: Sequence[Tensor | None] = (), name: str = ""
    ) -> tuple[Tensor, ...]:
        name = name or f"{self.name}/{type(op).__name__.lower()}"
        outputs = []
        types = zip(op.output_shapes(inputs), op.output_dtypes(inputs), strict=True)
        for index, (shape, dtype) in enumerate(types):
            require_size(self.name, shape, dtype.itemsize)
            pattern = (like[index] if index < len(like) else None) or _first_of(dtype, inputs)
            label = f"{name}:{index}" if index else name
            outputs.append(Tensor(label, shape, pattern.dtype, pattern.quantization))
        return self.draft.add(Node(op, inputs, tuple(outputs), self.name))

    def reshape(self, tensor: Tensor, *shape: int) -> Tensor:
        shape = resolve_shape(shape, tensor.size)
        return tensor if shape == tensor.shape else self.add(Reshape(shape), tensor)

    def slice(self, tensor: Tensor, axis: int, kept: range) -> Tensor:
        if kept == range(tensor.shape[axis]):
            return tensor
        return self.add(Slice.along(tensor.shape, axis, kept), tensor)

    def binary(self, function: BinaryFunction, left: Tensor, right: Tensor | ArrayLike) -> Tensor:
        other = right if isinstance(right, Tensor) else self.literal(right, left.dtype)
        return self.add(Binary(function), left, other)

    def real(self, tensor: Tensor) -> Tensor:
        """Dequantized, if it is quantized."""
        if tensor.quantization is None:
            return tensor
        return self.add(Convert(), tensor, like=Tensor("", (), FLOAT32))

    def stored(self, real: Tensor) -> Tensor:
        """A float result on the output's grid, if that has one."""
        return self.result(Convert(), real) if self.declared.quantization else real

    def real_weights(self, index: int) -> Tensor:
        """Weights for float arithmetic, which dynamic-range quantization keeps in 8 bits."""
        weights = self[index]
        if weights.dtype == np.uint8 and weights.is_constant and not any(weights.grid.zero_points):
            # The first such models labelled their signed weights as unsigned.
            weights = Tensor.constant(weights.name, weights.value.view(np.int8), weights.grid)
        return replace(self.real(weights), name=weights.name) if weights.is_constant else weights


def _first_of(dtype: DType, tensors: Sequence[Tensor]) -> Tensor:
    return next((tensor for tensor in tensors if tensor.dtype == dtype), Tensor("", (), dtype))


def resolve_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise GraphError(f"a tensor with {rank} axes has no axis {axis}")
    return axis % rank


def resolve_shape(shape: Shape, size: int) -> Shape:
    """Work out the one length that is given as -1."""
    known = math.prod(length for length in shape if length != -1)
    if shape.count(-1) != 1 or known <= 0 or size % known:
        return shape
    return tuple(size // known if length == -1 else length for length in shape)
