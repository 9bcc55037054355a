"""Windows as the kernels see them."""

from __future__ import annotations

from ...graph import GraphError, Tensor
from ...graph.ops.window import Slide, Window
from ...runtime.schema.operations import spatial
from .call import Operand, Reach


def geometry(window: Window, image: Tensor) -> spatial.Geometry:
    _, _, columns, channels = image.shape
    return spatial.Geometry(_slide(window.rows), _slide(window.columns), columns, channels)


def windowed(window: Window, image: Tensor) -> Operand:
    batch, rows, _, _ = image.shape
    if batch != 1:
        raise GraphError("a spatial operator needs a batch of 1")
    return Operand(image, rows, Reach(window.rows.reach, window.rows.stride, window.rows.before))


def _slide(slide: Slide) -> spatial.Slide:
    return spatial.Slide(slide.size, slide.stride, slide.dilation, slide.before)
