"""Hold quantized uint8 tensors as int8, with the zero point moved to match.

The real values stay the same. Only the graph's edges keep their type.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import Graph, Node, Tensor
from ...graph.ops.conversion import Convert
from ...graph.ops.convolution import Filter
from ...graph.ops.pooling import GlobalMean, Pool
from ...graph.ops.primitive import INT8, Primitive
from ...graph.ops.reshape import Reshape
from .grids import is_qdq_quantize
from .rewrite import Patch, has_channel_grid

_OFFSET = 128


def make_signed(graph: Graph) -> Graph:
    signer = _Signer(graph)
    for node in graph.nodes:
        signer.visit(node)
    return replace(graph, nodes=tuple(signer.patch.nodes)).pruned()


class _Signer:
    """Writes each tensor in both types. Pruning then drops the conversions that nobody reads."""

    def __init__(self, graph: Graph) -> None:
        self.patch = Patch(graph)
        self._signed: dict[Tensor, Tensor] = {}

    def visit(self, node: Node) -> None:
        if not any(map(_is_unsigned, (*node.inputs, *node.outputs))) or not _reads_reals(node):
            self.patch.nodes.append(node)
            return
        inputs = tuple(self._input(tensor, node) for tensor in node.inputs)
        outputs = tuple(self._output(tensor, node) for tensor in node.outputs)
        self.patch.nodes.append(Node(node.op, inputs, outputs, node.name))
        for signed, unsigned in zip(outputs, node.outputs, strict=True):
            if signed is not unsigned:
                self._signed[unsigned] = signed
                self.patch.write(Convert(), signed, output=unsigned)

    def _input(self, tensor: Tensor, node: Node) -> Tensor:
        if tensor in self._signed or not _is_unsigned(tensor):
            return self._signed.get(tensor, tensor)
        if not tensor.is_constant and (has_channel_grid(tensor) or _is_requantize(node)):
            return tensor
        signed = self._signed[tensor] = _signed(tensor)
        if not tensor.is_constant:
            self.patch.write(Convert(), tensor, output=signed)
        return signed

    def _output(self, tensor: Tensor, node: Node) -> Tensor:
        if not _is_unsigned(tensor) or has_channel_grid(tensor):
            return tensor
        # A conversion can write a result itself, unless `lower_qdq` is to replace it.
        is_edge = isinstance(node.op, Convert) and tensor in self.patch.source.results
        return tensor if is_edge and not is_qdq_quantize(node) else _signed(tensor)


def _is_unsigned(tensor: Tensor) -> bool:
    return tensor.dtype == np.uint8 and tensor.quantization is not None


def _is_requantize(node: Node) -> bool:
    return isinstance(node.op, Convert) and node.output.quantization is not None


def _reads_reals(node: Node) -> bool:
    """False for casts, custom operators and the like, to which the stored bytes matter."""
    if isinstance(node.op, Reshape):
        return _is_unsigned(node.inputs[0]) and _is_unsigned(node.output)
    return isinstance(node.op, Primitive | Filter | Pool | GlobalMean | Convert)


def _signed(tensor: Tensor) -> Tensor:
    zero_points = tuple(point - _OFFSET for point in tensor.grid.zero_points)
    data = np.asarray(tensor.value ^ _OFFSET).view(INT8) if tensor.is_constant else None
    grid = replace(tensor.grid, zero_points=zero_points)
    return replace(tensor, dtype=INT8, quantization=grid, data=data)
