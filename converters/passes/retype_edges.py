"""Give a quantized graph int8 or uint8 inputs and outputs, whatever they were."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import DType, Graph, GraphError, Node, Quantization, Tensor
from ...graph.ops.conversion import Convert
from ...graph.ops.primitive import FLOAT32, on_plain_grids
from ...graph.ops.reshape import Reshape
from .drop_no_ops import drop_no_ops
from .merge_reshapes import merge_reshapes
from .rewrite import same_encoding


def retype_edges(graph: Graph, dtype: DType) -> Graph:
    """Plain integers, such as indices, stay as they are. No real value changes."""
    inputs = {
        tensor: _retyped(tensor, _first_grid(graph, tensor), dtype)
        for tensor in graph.inputs
        if _is_real(tensor)
    }
    nodes = [_conversion(new, old) for old, new in inputs.items()]
    for node in graph.nodes:
        is_edge = (
            isinstance(node.op, Convert) and node.inputs[0] in inputs and node.output.quantization
        )
        nodes.append(_conversion(inputs[node.inputs[0]], node.output) if is_edge else node)
    outputs = {}
    for tensor in filter(_is_real, graph.outputs):
        stored = _last_grid(graph, tensor)
        outputs[tensor] = _retyped(tensor, stored, dtype)
        nodes.append(_conversion(stored, outputs[tensor]))
    retyped = replace(
        graph,
        nodes=tuple(nodes),
        inputs=tuple(inputs.get(tensor, tensor) for tensor in graph.inputs),
        outputs=tuple(outputs.get(tensor, tensor) for tensor in graph.outputs),
    )
    return merge_reshapes(drop_no_ops(retyped.pruned()))


def _is_real(tensor: Tensor) -> bool:
    is_kind = tensor.dtype == FLOAT32 or tensor.quantization is not None
    return is_kind and tensor.size > 0 and not tensor.is_constant


def _first_grid(graph: Graph, tensor: Tensor) -> Tensor:
    if tensor.quantization:
        return _eight_bit(tensor, tensor)
    readers = graph.consumers(tensor)
    if not readers:
        return replace(tensor, dtype=np.dtype(np.int8), quantization=Quantization.of(1))
    is_quantized = all(isinstance(node.op, Convert) for node in readers)
    return _eight_bit(readers[0].output if is_quantized else tensor, tensor)


def _last_grid(graph: Graph, tensor: Tensor) -> Tensor:
    """Past a conversion to float or to the other 8-bit type."""
    node = graph.producer(tensor)
    source = node.inputs[0] if node and isinstance(node.op, Convert) else tensor
    if tensor.quantization and not (
        on_plain_grids(source, widest=1) and source.grid.scale == tensor.grid.scale
    ):
        source = tensor
    return _eight_bit(source, tensor)


def _eight_bit(stored: Tensor, edge: Tensor) -> Tensor:
    if not on_plain_grids(stored, widest=1):
        raise GraphError(
            f"{edge.name!r} has no 8-bit grid for --io. Quantize the model with --calibration"
        )
    return stored


def _retyped(edge: Tensor, stored: Tensor, dtype: DType) -> Tensor:
    zero_point = stored.grid.zero_point + np.iinfo(dtype).min - np.iinfo(stored.dtype).min
    return Tensor(edge.name, edge.shape, dtype, Quantization.of(stored.grid.scale, zero_point))


def _conversion(source: Tensor, target: Tensor) -> Node:
    op = Reshape(target.shape) if same_encoding(source, target) else Convert()
    return Node(op, (source,), (target,), f"{target.name}/{target.dtype}")
