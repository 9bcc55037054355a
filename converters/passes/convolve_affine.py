"""Make a depthwise convolution of a BatchNorm that stands alone between QDQ conversions.

Its gain and offset are float, so it has no integer form as a product and a sum.
"""

from __future__ import annotations

import numpy as np

from ...graph import Graph, Node, Quantization, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.conversion import Convert
from ...graph.ops.convolution import DepthwiseConv
from ...graph.ops.primitive import FLOAT32, INT8
from ...graph.ops.unary import Clip
from .grids import is_qdq_quantize, stored_form
from .rewrite import Patch, sweep

_AFFINE = {BinaryFunction.ADD, BinaryFunction.SUB, BinaryFunction.MUL, BinaryFunction.DIV}
_FULL_WEIGHT = 127


def convolve_affine(graph: Graph) -> Graph:
    """Puts a convolution that changes nothing in front. `fold_affine` does the rest."""
    return sweep(graph, _prepare)


def _prepare(node: Node, patch: Patch) -> None:
    if not _is_affine(node) or not stored_form(node.inputs[0], patch):
        return
    values, constant = node.inputs
    last: Node | None = node
    while last and (_is_affine(last) or isinstance(last.op, Clip)):
        last = patch.source.only_consumer(last.output)
    is_one_number = constant.size == 1 and node.output in (last.inputs if last else ())
    if not (last and is_qdq_quantize(last)) or is_one_number:
        return
    channels = values.shape[-1]
    shape = values.shape if len(values.shape) == 4 else (1, values.size // channels, 1, channels)
    steps = np.full((1, 1, 1, channels), _FULL_WEIGHT, INT8)
    stored = Tensor.constant(f"{node.name}/weights", steps, Quantization.of(1 / _FULL_WEIGHT))
    weights = patch.add(Convert(), stored, name=stored.name, dtype=FLOAT32)
    bias = Tensor.constant(f"{node.name}/bias", np.zeros(channels, FLOAT32))
    same = patch.add(DepthwiseConv(), patch.reshape(values, shape), weights, bias, name=node.name)
    patch.rewrite(node, node.op, patch.reshape(same, values.shape), constant)


def _is_affine(node: Node) -> bool:
    if not (isinstance(node.op, Binary) and node.op.function in _AFFINE):
        return False
    values, constant = node.inputs
    if values.dtype != FLOAT32 or not (constant.is_constant and values.shape and values.size):
        return False
    is_by_channel = constant.size == 1 or constant.size == constant.shape[-1] == values.shape[-1]
    return is_by_channel and values.shape == node.output.shape
