"""Turn dequantize, float operator, quantize into one integer operator.

Each result is within one step of the float one. What has no such kernel stays float.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import Graph, Node, Quantization, Tensor
from ...graph.ops.binary import Binary
from ...graph.ops.conversion import Convert
from ...graph.ops.convolution import DepthwiseConv, Filter
from ...graph.ops.movement import Pad
from ...graph.ops.pooling import AveragePool, GlobalMean
from ...graph.ops.primitive import FLOAT32, INT8, INT32, Primitive, has_integer_kernel
from ...graph.ops.resize import Interpolation, Resize
from .accumulators import fit_accumulators
from .grids import is_dequantize, is_qdq_quantize, stored_form
from .rewrite import Patch, has_channel_grid, is_padded, noted, same_encoding, scalar, sweep

# Averaging on the input's grid loses half of its step, which must stay below one of the output's.
_COARSEST_INPUT = 1.5
# Beyond this ratio of scales, fixed-point rescaling could overflow its 32 bits.
_LARGEST_RATIO = 2.0**10


def lower_qdq(graph: Graph) -> Graph:
    graph = sweep(graph, _lower)
    return noted(graph, "Between quantized tensors, these run in float", _float_islands(graph))


def _lower(quantize: Node, patch: Patch) -> None:
    if not is_qdq_quantize(quantize) or quantize.output.dtype != INT8:
        return
    real, output = quantize.inputs[0], quantize.output
    node = patch.producer(real)
    if node is None or len(node.outputs) != 1:
        return
    if is_dequantize(node):
        if _is_activation(node.inputs[0], output):
            patch.write(Convert(), node.inputs[0], output=output)
        return
    if not patch.source.only_consumer(real):
        return
    inputs = [_stored_input(tensor, node, patch) for tensor in node.inputs]
    if not _is_activation(inputs[0], output):
        return
    if isinstance(node.op, Filter):
        _lower_filter(node, inputs, output, patch)
    elif isinstance(node.op, GlobalMean):
        patch.rewrite(node, node.op, *inputs, output=output)
    elif isinstance(node.op, AveragePool | Resize):
        _lower_average(node, inputs[0], output, patch)
    elif isinstance(node.op, Primitive) and all(_is_activation(each, output) for each in inputs):
        lowered = Node(node.op, tuple(inputs), (output,), node.name)
        if has_integer_kernel(lowered):
            patch.nodes.append(lowered)


def _is_activation(tensor: Tensor, output: Tensor) -> bool:
    if tensor.dtype != INT8 or tensor.quantization is None or has_channel_grid(tensor):
        return False
    return tensor.is_constant or tensor.grid.scale / output.grid.scale < _LARGEST_RATIO


def _stored_input(tensor: Tensor, node: Node, patch: Patch) -> Tensor:
    number = scalar(tensor)
    if isinstance(node.op, Binary) and number is not None and np.isfinite(number):
        # One number lies exactly on a grid of its own.
        steps = np.full(tensor.shape, np.sign(number), INT8)
        return Tensor.constant(tensor.name, steps, Quantization.of(abs(number) or 1))
    return stored_form(tensor, patch) or tensor


def _lower_filter(node: Node, inputs: list[Tensor], output: Tensor, patch: Patch) -> None:
    image, weights, bias = inputs
    if not (weights.is_constant and weights.dtype == INT8 and bias.is_constant):
        return
    axis = 3 if isinstance(node.op, DepthwiseConv) else 0
    if fitted := fit_accumulators(weights, bias, axis, image.grid.scale, output.grid.scale):
        patch.rewrite(node, node.op, image, fitted.weights, fitted.bias, output=output)


def _lower_average(node: Node, image: Tensor, output: Tensor, patch: Patch) -> None:
    op = node.op
    if isinstance(op, Resize) and op.interpolation is Interpolation.CUBIC:
        return  # it overshoots the input's range
    keeps_grid = same_encoding(image, output)
    needs_convolution = not keeps_grid or patch.made_by(image, Pad)
    if isinstance(op, AveragePool) and not is_padded(op.window) and needs_convolution:
        _pool_by_convolution(node, op, image, output, patch)
    elif keeps_grid:
        patch.rewrite(node, op, image, output=output)
    elif image.grid.scale <= _COARSEST_INPUT * output.grid.scale:
        patch.write(Convert(), patch.add(op, image, name=node.name), output=output)


def _pool_by_convolution(
    node: Node, pool: AveragePool, image: Tensor, output: Tensor, patch: Patch
) -> None:
    """Unlike a pool, a convolution with equal weights can change the grid and absorb a `Pad`."""
    window, channels = pool.window, image.shape[3]
    size = (window.rows.size, window.columns.size)
    if size == image.shape[1:3] and pool == AveragePool(window):
        patch.rewrite(node, GlobalMean(), image, output=output)
        return
    ones = np.ones((1, *size, channels), INT8)
    weights = Tensor.constant(f"{node.name}/weights", ones, Quantization.of(1 / window.taps))
    bias = Tensor.constant(f"{node.name}/bias", np.zeros(channels, INT32))
    patch.rewrite(node, DepthwiseConv(window, pool.clamp), image, weights, bias, output=output)


def _float_islands(graph: Graph) -> list[Node]:
    """The float nodes that a quantized activation feeds and that feed one in turn."""
    fed: set[Tensor] = set()
    for node in graph.nodes:
        is_start = is_dequantize(node) and not node.inputs[0].is_constant
        if is_start or (node.output.dtype == FLOAT32 and fed.intersection(node.inputs)):
            fed.update(node.outputs)
    ends = tuple(node.inputs[0] for node in graph.nodes if is_qdq_quantize(node))
    feeding = replace(graph, outputs=ends, states=()).pruned().nodes
    return [node for node in feeding if node.output in fed and not is_dequantize(node)]
