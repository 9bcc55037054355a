"""Attention masks on their integer grid, with no float arithmetic where they come from flags."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..graph import Array, Builder, Graph, Node, Reference, Tensor
from ..graph.ops.binary import Binary, Select
from ..graph.ops.byte_attention import MASK_GRID
from ..graph.ops.conversion import Cast, Convert
from ..graph.ops.movement import without_repeats
from ..graph.ops.primitive import BOOL, INT16
from ..graph.ops.reshape import Reshape
from ..graph.ops.unary import Clip, Unary
from .statistics import is_real

# A score that is lowered by this much has no weight.
_HIDING = -50


class IntegerMasks:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._made: dict[Tensor, Tensor] = {}

    def on_grid(self, mask: Tensor, nodes: list[Node]) -> Tensor:
        """Appends the nodes that compute it, if they do not exist yet."""
        if mask not in self._made:
            builder = Builder()
            self._made[mask] = self._make(mask, builder)
            nodes += builder.nodes
        return self._made[mask]

    def _make(self, mask: Tensor, builder: Builder) -> Tensor:
        if mask.is_constant:
            return _stored(mask.name, mask.value)
        name = f"{mask.name}/int16"
        result = Tensor(name, mask.shape, INT16, MASK_GRID)
        steps = self._float_steps(mask)
        sources = {each for node in steps for each in node.inputs if not each.is_constant}
        sources -= {node.output for node in steps}
        if len(sources) != 1 or not _holds_flags(flags := sources.pop(), steps):
            return builder.write(Convert(), mask, output=result)
        spelling = Reference(Graph(tuple(steps), (flags,), (mask,)))
        choices = [spelling.run(np.full(flags.shape, flag, flags.dtype))[0] for flag in (1, 0)]
        if flags.dtype != BOOL and not _only_hides(*choices):
            return builder.write(Convert(), mask, output=result)
        alike = [flags, *(node.output for node in steps if node.output.size == flags.size)]
        condition = builder.add(Reshape(alike[-1].shape), flags, name=flags.name)
        if flags.dtype != BOOL:
            condition = builder.add(Cast(BOOL), condition, name=f"{flags.name}/bool")
        operands = (condition, *(_stored(name, without_repeats(each)) for each in choices))
        (shape,) = Select().output_shapes(operands)
        return builder.write(Select(), *operands, output=replace(result, shape=shape))

    def _float_steps(self, mask: Tensor) -> list[Node]:
        """The elementwise nodes before a mask that read or write floats, in running order."""
        wanted, steps = {mask}, []
        for node in reversed(self._graph.nodes):
            is_plain = isinstance(node.op, Binary | Select | Unary | Clip | Cast | Reshape)
            if (
                is_plain
                and node.output in wanted
                and any(map(is_real, (*node.inputs, node.output)))
            ):
                wanted.update(node.inputs)
                steps.append(node)
        return steps[::-1]


def _holds_flags(tensor: Tensor, steps: list[Node]) -> bool:
    """No reshape may hide which flag decides an element."""
    if tensor.dtype.kind not in "biu" or tensor.quantization:
        return False
    reshapes = [node for node in steps if isinstance(node.op, Reshape)]
    return all(node.output.size == tensor.size for node in reshapes)


def _only_hides(for_one: Array, for_zero: Array) -> bool:
    """Such integers count as 0 or 1. Others, such as distances, make a bias of many values."""
    differ = for_one != for_zero
    return bool(differ.any() and not (np.minimum(for_one, for_zero)[differ] > _HIDING).any())


def _stored(name: str, values: Array) -> Tensor:
    finite = np.nan_to_num(values, nan=-1e9).clip(-1e9, 1e9)
    return Tensor.constant(name, MASK_GRID.quantize(finite, INT16), MASK_GRID)
