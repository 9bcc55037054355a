"""How much a source model may ask for. Past this, it is refused before time or memory is spent."""

from __future__ import annotations

import math
from dataclasses import replace

from ..graph import Graph, Node, Shape, Tensor, evaluate_node
from ..graph.ops.convolution import Filter
from ..graph.ops.indexing import Gather
from ..graph.ops.movement import Pad, Slice
from ..graph.ops.pooling import GlobalMean, Pool
from ..graph.ops.resize import Resize
from ..runtime.errors import ConversionError

TENSOR_BYTES = 2**31
RANK = 16
# After loops, functions and batches are unrolled.
OPERATORS = 50_000
NESTING = 32
# What constant folding may compute: this much, and a multiple of what the model stores.
FOLDED_BYTES = 512 * 2**20
FOLDED_PER_STORED_BYTE = 32

_MACS_PER_FOLDED_BYTE = 16
_DAMAGED = "The file may be damaged; if not,"


def require_size(name: str, shape: Shape, itemsize: int) -> None:
    if len(shape) > RANK:
        raise ConversionError(
            f"{name!r} has {len(shape)} axes, and the limit is {RANK}. {_DAMAGED} merge some."
        )
    if math.prod(max(length, 1) for length in shape) * itemsize >= TENSOR_BYTES:
        raise ConversionError(
            f"{name!r} has the shape {shape}, which takes 2 GiB or more. "
            f"{_DAMAGED} give smaller inputs with --shape."
        )


def require_few_operators(count: int) -> None:
    if count > OPERATORS:
        raise ConversionError(
            f"The model unrolls to more than {OPERATORS:,} operators. {_DAMAGED} export one step "
            "of its loops, with their state as inputs and outputs."
        )


def require_shallow(depth: int) -> None:
    if depth > NESTING:
        raise ConversionError(
            f"The model's functions or subgraphs nest more than {NESTING} deep, or call "
            f"themselves. {_DAMAGED} inline them."
        )


def require_sane_sizes(graph: Graph) -> None:
    for tensor in (*graph.inputs, *(each for node in graph.nodes for each in node.outputs)):
        require_size(tensor.name, tensor.shape, tensor.dtype.itemsize)
    tables = Folding()
    for node in graph.nodes:
        if isinstance(node.op, Pad | Resize):  # These list a source for each place on an axis.
            changed = zip(node.output.shape, node.inputs[0].shape, strict=True)
            tables.reserve(node.name, 4, sum(new for new, old in changed if new != old))
    # A spatial operator is repeated for each image of its batch.
    spatial = [
        node for node in graph.nodes if isinstance(node.op, Filter | Pool | GlobalMean | Resize)
    ]
    if sum(node.inputs[0].shape[0] - 1 for node in spatial) > OPERATORS:
        largest = max(spatial, key=lambda node: node.inputs[0].shape[0])
        raise ConversionError(
            f"{largest.name!r} works on a batch of {largest.inputs[0].shape[0]:,} images, "
            f"which is too many to plan. {_DAMAGED} give smaller inputs with --shape."
        )


class Folding:
    """Computes an importer's constants, within an allowance for the whole model."""

    def __init__(self, stored_bytes: int = 0) -> None:
        self._left = FOLDED_BYTES
        self.credit(stored_bytes)

    def credit(self, stored_bytes: int) -> None:
        self._left += FOLDED_PER_STORED_BYTE * stored_bytes

    def reserve(self, name: str, *shape: int) -> None:
        """Call it before NumPy makes an array of 64-bit numbers."""
        self.spend(name, 8 * math.prod(max(length, 0) for length in shape))

    def spend(self, name: str, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise ConversionError(
                f"At {name!r}, the model computes too many constants: the limit is "
                f"{FOLDED_BYTES >> 20} MiB and {FOLDED_PER_STORED_BYTE} times what it stores. "
                f"{_DAMAGED} make them inputs, or give smaller inputs with --shape."
            )

    def fold(self, node: Node) -> tuple[Tensor, ...]:
        """The outputs of a node whose inputs are constants."""
        self.spend(node.name, _traffic(node) + _steps(node) // _MACS_PER_FOLDED_BYTE)
        values = evaluate_node(node, [tensor.value for tensor in node.inputs])
        pairs = zip(node.outputs, values, strict=True)
        return tuple(replace(tensor, data=data) for tensor, data in pairs)


def _traffic(node: Node) -> int:
    """The reference widens narrow types as it works."""
    return sum(tensor.size * max(tensor.dtype.itemsize, 4) for tensor in node.outputs)


def _steps(node: Node) -> int:
    op = node.op
    taps = op.window.rows.size * op.window.columns.size if isinstance(op, Pool) else 0
    # A slice or a lookup reads no more than it writes.
    read = 0 if isinstance(op, Slice | Gather) else sum(tensor.size for tensor in node.inputs)
    return op.macs(node) + taps * node.output.size + read
