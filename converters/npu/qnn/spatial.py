"""Operators on images. ONNX wants NCHW and the NPU NHWC, so the transposes here cancel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....graph import Node, Op, Tensor
from ....graph.ops.convolution import Conv, DepthwiseConv, Filter
from ....graph.ops.pooling import AveragePool, GlobalMean, MaxPool, Pool
from ....graph.ops.resize import Coordinates, Interpolation, Resize
from ....graph.ops.window import Window
from ..backend import RefusalError
from .qdq import QdqModel, to_unsigned, unsigned_grid

# Gives the real values of the node's output, before its clamp.
Rule = Callable[[QdqModel, Node, Any], str]


def _on_image(model: QdqModel, node: Node, operator: str, *operands: str, **attributes: Any) -> str:
    image = node.inputs[0]
    planes = model.add("Transpose", model.read(image), perm=(0, 3, 1, 2))
    result = model.add(
        operator, model.through(planes, unsigned_grid(image)), *operands, **attributes
    )
    result = model.through(result, unsigned_grid(node.output))
    return model.add("Transpose", result, perm=(0, 2, 3, 1))


def _window(window: Window) -> dict[str, tuple[int, ...]]:
    rows, columns = window.rows, window.columns
    return {
        "kernel_shape": (rows.size, columns.size),
        "strides": (rows.stride, columns.stride),
        "dilations": (rows.dilation, columns.dilation),
        "pads": (rows.before, columns.before, rows.after, columns.after),
    }


def _convolution(model: QdqModel, node: Node, op: Filter) -> str:
    image, weights, bias = node.inputs
    if not (weights.is_constant and bias.is_constant):
        raise RefusalError("its weights are not constant")
    if isinstance(op, Conv):
        groups, order = op.groups, (0, 3, 1, 2)
    else:
        groups, order = image.shape[3], (3, 0, 1, 2)
    scales = np.float32(unsigned_grid(image).scale) * np.array(weights.grid.scales, np.float32)
    operands = (
        _weights(model, weights, order),
        model.weights(bias.value.astype(np.int32), scales, np.zeros(scales.size)),
    )
    return _on_image(model, node, "Conv", *operands, group=groups, **_window(op.window))


def _weights(model: QdqModel, weights: Tensor, order: tuple[int, ...]) -> str:
    values, grid = weights.value.transpose(order), weights.grid
    if grid.axis is None:
        zero_point = unsigned_grid(weights).zero_point
        return model.weights(to_unsigned(values), np.array(grid.scale), np.array(zero_point))
    return model.weights(values, np.array(grid.scales), np.array(grid.zero_points))


def _pool(model: QdqModel, node: Node, op: Pool) -> str:
    return _on_image(model, node, type(op).__name__, **_window(op.window))


def _global_mean(model: QdqModel, node: Node, op: GlobalMean) -> str:
    return _on_image(model, node, "GlobalAveragePool")


def _resize(model: QdqModel, node: Node, op: Resize) -> str:
    image = node.inputs[0]
    if op.interpolation is Interpolation.NEAREST:
        # Picking rows and columns serves every way of rounding a position.
        rows, columns = (op.taps(image.shape, axis).indices[:, 0] for axis in (1, 2))
        picked = model.add("Gather", model.read(image), model.constant(rows, np.int32), axis=1)
        picked = model.through(picked, unsigned_grid(image))
        return model.add("Gather", picked, model.constant(columns, np.int32), axis=2)
    if op.antialias or op.exclude_outside or op.coordinates is Coordinates.TF_HALF_PIXEL_FOR_NN:
        raise RefusalError("it has no such interpolation")
    sizes = model.constant((image.shape[0], image.shape[3], *op.size))
    return _on_image(
        model,
        node,
        "Resize",
        *("", "", sizes),
        mode=op.interpolation.name.lower(),
        coordinate_transformation_mode=op.coordinates.name.lower(),
        cubic_coeff_a=op.cubic_coefficient,
    )


RULES: dict[type[Op], Rule] = {
    Conv: _convolution,
    DepthwiseConv: _convolution,
    MaxPool: _pool,
    AveragePool: _pool,
    GlobalMean: _global_mean,
    Resize: _resize,
}
