"""TFLite Micro's quantized SVDF layer, a low-rank filter over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fixed_point import Rescale
from ..graph import Node, Op
from ..tensor import Array, DType, GraphError, Shape, Tensor
from .primitive import INT8, INT16, INT32, centred, on_plain_grids, stored_steps


@dataclass(frozen=True)
class IntegerSvdf(Op):
    """Inputs:

    - int8 values, [batch, depth], and int8 feature weights, [filters, depth];
    - time weights, [filters, memory], and an int32 bias, [units];
    - past features, [batch, filters, memory], oldest first, int8 or int16 as the time weights are.

    Outputs: int8 [batch, units], and the features with the newest shifted in.
    """

    def output_shapes(self, inputs: Sequence[Tensor]) -> list[Shape]:
        source, feature_weights, time_weights, bias, past = inputs
        if (
            not on_plain_grids(source, feature_weights, time_weights, past)
            or (source.dtype, feature_weights.dtype, bias.dtype) != (INT8, INT8, INT32)
            or past.dtype not in (INT8, INT16)
            or time_weights.dtype != past.dtype
        ):
            raise GraphError("a quantized SVDF needs int8 values, and int8 or int16 memory")
        batch, filters, memory = past.shape
        depth = source.shape[-1]
        shapes = [source.shape, feature_weights.value.shape, time_weights.value.shape]
        if shapes != [(batch, depth), (filters, depth), (filters, memory)] or not past.size:
            raise GraphError(f"the shapes {shapes} do not suit a memory of {past.shape}")
        if not bias.size or filters % bias.size:
            raise GraphError(f"{filters} filters do not divide among {bias.size} units")
        return [(batch, bias.size), past.shape]

    def output_dtypes(self, inputs: Sequence[Tensor]) -> list[DType]:
        return [INT8, inputs[4].dtype]

    def macs(self, node: Node) -> int:
        return node.output.shape[0] * (node.inputs[1].size + node.inputs[2].size)

    def feature_rescale(self, node: Node) -> Rescale:
        return _rescale(node.inputs[0], node.inputs[1], node.inputs[4])

    def output_rescale(self, node: Node) -> Rescale:
        return _rescale(node.inputs[4], node.inputs[2], node.output)

    def evaluate(self, node: Node, inputs: Sequence[Array]) -> list[Array]:
        source, feature_weights, time_weights, bias, past = inputs
        products = centred(node.inputs[0], source) @ feature_weights.T
        features = stored_steps(self.feature_rescale(node).apply(products), node.inputs[4])
        recent = np.concatenate([past[..., 1:], features[..., None]], axis=2)
        weighted = centred(node.inputs[4], recent) * time_weights
        sums = weighted.reshape(*node.output.shape, -1).sum(axis=2) + bias
        return [stored_steps(self.output_rescale(node).apply(sums), node.output), recent]


def _rescale(source: Tensor, weights: Tensor, target: Tensor) -> Rescale:
    """Unlike its other layers, TFLite Micro's SVDF combines its scales in float32."""
    scales = [np.float32(tensor.grid.scale) for tensor in (source, weights, target)]
    return Rescale.of(scales[0] * scales[1] / scales[2])
