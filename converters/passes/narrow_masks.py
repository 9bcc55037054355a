"""Compute an attention mask before it is broadcast, not after.

Exporters expand a row of padding flags to [batch, 1, queries, keys] and then work on that, which
would take as much RAM as the scores of a head.
"""

from __future__ import annotations

from ...graph import Op, Tensor, evaluate_node
from ...graph.ops.binary import Binary, Select
from ...graph.ops.conversion import Cast
from ...graph.ops.movement import Broadcast, without_repeats
from ...graph.ops.reshape import Reshape
from ...graph.ops.unary import Clip, Unary
from .rewrite import Patch, is_plain_reshape

_DEEPEST = 32


class MaskNarrower:
    """Remembers what it has made, so that layers which share a mask still do."""

    def __init__(self) -> None:
        self._narrowed: dict[Tensor, Tensor] = {}

    def narrowed(self, tensor: Tensor, patch: Patch, depth: int = _DEEPEST) -> Tensor:
        """A tensor, as small as can be found, that broadcasts to `tensor`."""
        if tensor not in self._narrowed:
            is_plain = depth > 0 and tensor.quantization is None
            found = self._narrow(tensor, patch, depth - 1) if is_plain else tensor
            self._narrowed[tensor] = found if found.size < tensor.size else tensor
        return self._narrowed[tensor]

    def add(self, patch: Patch, op: Op, *inputs: Tensor, name: str = "") -> Tensor:
        """As `patch.add`, but constants give a constant."""
        result = patch.add(op, *inputs, name=name or f"{inputs[0].name}/mask")
        if not all(tensor.is_constant for tensor in inputs):
            return result
        (values,) = evaluate_node(patch.nodes[-1], [tensor.value for tensor in inputs])
        return Tensor.constant(result.name, values)

    def _narrow(self, tensor: Tensor, patch: Patch, depth: int) -> Tensor:
        if tensor.is_constant:
            return Tensor.constant(tensor.name, without_repeats(tensor.value))
        node = patch.producer(tensor)
        if node is None:
            return tensor
        if isinstance(node.op, Broadcast):
            return self.narrowed(node.inputs[0], patch, depth)
        if is_plain_reshape(node):
            return self._reshaped(node.inputs[0], tensor, patch, depth)
        if not isinstance(node.op, Binary | Select | Unary | Clip | Cast):
            return tensor
        inputs = tuple(self.narrowed(each, patch, depth) for each in node.inputs)
        if inputs == node.inputs or any(each.quantization for each in inputs):
            return tensor
        return self.add(patch, node.op, *inputs, name=node.name)

    def _reshaped(self, source: Tensor, result: Tensor, patch: Patch, depth: int) -> Tensor:
        """Only where axes of length 1 come or go."""
        if [n for n in source.shape if n != 1] != [n for n in result.shape if n != 1]:
            return result
        narrow = self.narrowed(source, patch, depth)
        if narrow is source:
            return result
        widened = (1,) * (len(source.shape) - len(narrow.shape)) + narrow.shape
        kept = (new for new, old in zip(widened, source.shape, strict=True) if old != 1)
        shape = tuple(1 if length == 1 else next(kept) for length in result.shape)
        return self.add(patch, Reshape(shape), narrow, name=result.name)
