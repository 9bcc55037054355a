"""Turn a mean over all pixels into `GlobalMean`, which can take its image row by row."""

from __future__ import annotations

import math

from ...graph import Graph, Node
from ...graph.ops.pooling import GlobalMean
from ...graph.ops.primitive import FLOAT32, INT8
from ...graph.ops.reduction import Reduce, ReduceFunction
from .rewrite import Patch, sweep


def recognize_global_means(graph: Graph) -> Graph:
    return sweep(graph, _recognize)


def _recognize(node: Node, patch: Patch) -> None:
    if not isinstance(node.op, Reduce) or node.op.function is not ReduceFunction.MEAN:
        return
    image, axes = node.inputs[0], sorted(node.op.axes)
    if image.dtype != (INT8 if image.quantization else FLOAT32) or not image.size or not axes:
        return
    pixels = node.op.count(image.shape)
    if math.prod(image.shape[: axes[-1] + 1]) == pixels and pixels < image.size:
        rows = image.shape[axes[0]] if len(axes) > 1 else pixels
        shape = (1, rows, pixels // rows, image.size // pixels)
        if len(image.shape) == len(shape) and image.shape[::3] == shape[::3]:
            shape = (1, image.shape[1], image.shape[2], shape[3])
        patch.rewrite(node, GlobalMean(), patch.reshape(image, shape))
