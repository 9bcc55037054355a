"""Turn an integer graph back into float, so that it can be quantized to other widths.

Inputs, outputs and state keep their types. So do the tensors of operators to which the stored
integers matter.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import Array, Graph, Node, Tensor
from ...graph.ops.binary import Binary
from ...graph.ops.clamp import Clamp
from ...graph.ops.conversion import Convert
from ...graph.ops.convolution import Filter
from ...graph.ops.pooling import GlobalMean, Pool
from ...graph.ops.primitive import FLOAT32, Primitive
from ...graph.ops.reshape import Reshape
from .merge_reshapes import merge_reshapes
from .rewrite import is_plain_reshape


def dequantize(graph: Graph) -> Graph:
    """Writes each tensor in both forms. Pruning then drops the conversions that nobody reads."""
    nodes: list[Node] = []
    reals: dict[Tensor, Tensor] = {}

    def read(tensor: Tensor) -> Tensor:
        if tensor.quantization and tensor not in reals:
            reals[tensor] = _real(tensor)
            if not tensor.is_constant:
                nodes.append(Node(Convert(), (tensor,), (reals[tensor],), f"{tensor.name}/float"))
        return reals.get(tensor, tensor)

    for node in graph.nodes:
        if not _computes_reals(node):
            nodes.append(node)
            continue
        inputs = tuple(map(read, node.inputs))
        outputs = tuple(_real(each) if each.quantization else each for each in node.outputs)
        nodes.append(_in_float(node, inputs, outputs))
        for stored, real in zip(node.outputs, outputs, strict=True):
            if real is not stored:
                reals[stored] = real
                nodes.append(Node(Convert(), (real,), (stored,), f"{stored.name}/{stored.dtype}"))
    return merge_reshapes(replace(graph, nodes=tuple(nodes)).pruned())


def _computes_reals(node: Node) -> bool:
    if not any(tensor.quantization for tensor in (*node.inputs, *node.outputs)):
        return False
    return is_plain_reshape(node) or isinstance(
        node.op, Primitive | Filter | Pool | GlobalMean | Convert
    )


def _real(tensor: Tensor) -> Tensor:
    data = tensor.grid.dequantize(tensor.value) if tensor.is_constant else None
    return Tensor(tensor.name, tensor.shape, FLOAT32, None, data)


def _in_float(node: Node, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> Node:
    op = node.op
    if isinstance(op, Convert):
        return Node(Reshape(node.output.shape), inputs, outputs, node.name)
    if isinstance(op, Filter | Binary) and node.output.quantization:
        # Exporters drop a ReLU that the output's range implies.
        stored = np.array(op.clamp.stored_range(node.output))
        op = replace(op, clamp=Clamp(*node.output.grid.dequantize(stored).tolist()))
    if isinstance(op, Filter):
        inputs = (*inputs[:2], Tensor.constant(node.inputs[2].name, _real_bias(node)))
    return Node(op, inputs, outputs, node.name)


def _real_bias(node: Node) -> Array:
    image, weights, bias = node.inputs
    return np.asarray(bias.value * np.array(weights.grid.scales) * image.grid.scale, FLOAT32)
