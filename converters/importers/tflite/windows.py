"""Pooling and resizing."""

from __future__ import annotations

from ....graph import GraphError, Tensor
from ....graph.ops.pooling import AveragePool, MaxPool
from ....graph.ops.resize import Coordinates, Interpolation, Resize
from ....graph.ops.unary import Clip, Unary, UnaryFunction
from ....graph.ops.window import Slide, Window, require_nhwc
from .call import Call
from .rules import rule


def slide(call: Call, length: int, size: int, stride: int, dilation: int = 1) -> Slide:
    padding = call.option("padding")
    if padding not in ("SAME", "VALID"):
        raise GraphError(f"{padding} is no kind of padding")
    if padding == "SAME":
        return Slide.same(length, size, stride, dilation)
    return Slide(size, stride, dilation)


def _pool_window(call: Call) -> Window:
    _, height, width, _ = require_nhwc(call[0].shape)
    return Window(
        slide(call, height, call.option("filter_height"), call.option("stride_h")),
        slide(call, width, call.option("filter_width"), call.option("stride_w")),
    )


@rule("AVERAGE_POOL_2D", "MAX_POOL_2D")
def _pool(call: Call) -> Tensor:
    pool = MaxPool if call.kind == "MAX_POOL_2D" else AveragePool
    # TFLite pools stored values, and clamps them on the output's grid.
    image = call.draft.relabel(call[0], call.declared.quantization, f"{call.name}/input")
    return call.result(pool(_pool_window(call), call.clamp), image)


@rule("L2_POOL_2D")
def _l2_pool(call: Call) -> Tensor:
    squares = call.add(Unary(UnaryFunction.SQUARE), call.real(call[0]))
    means = call.add(AveragePool(_pool_window(call)), squares)
    return call.result(Clip(call.clamp), call.add(Unary(UnaryFunction.SQRT), means))


@rule("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", note="constant size")
def _resize(call: Call) -> Tensor:
    rows, columns = call.integers(1, "a size")
    coordinates = Coordinates.ASYMMETRIC
    if call.option("align_corners") and call.option("half_pixel_centers"):
        raise GraphError("align_corners and half_pixel_centers exclude each other")
    if call.option("align_corners"):
        coordinates = Coordinates.ALIGN_CORNERS
    elif call.option("half_pixel_centers"):
        coordinates = Coordinates.HALF_PIXEL
    mode = Interpolation.LINEAR if call.kind == "RESIZE_BILINEAR" else Interpolation.NEAREST
    return call.result(Resize((rows, columns), mode, coordinates, tflite=True), call[0])
