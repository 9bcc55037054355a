"""ONNX's window attributes, and its channels-first images as NHWC ones."""

from __future__ import annotations

from collections.abc import Sequence

from .....graph import GraphError, Tensor
from .....graph.ops.window import Slide
from ..emitter import Emitter
from ..source_node import SourceNode

_AUTO_PADS = {name: name for name in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")} | {
    "": "NOTSET"
}


def auto_pad(node: SourceNode) -> str:
    return node.choice("auto_pad", "NOTSET", _AUTO_PADS)


def per_axis(node: SourceNode, name: str, default: int, copies: int = 1) -> list[int]:
    count = (node.rank - 2) * copies
    values = node.integers(name, ()) or [default] * count
    if len(values) != count:
        raise GraphError(f"{name}={values} does not suit the shape {node.data.shape}")
    return values


def read_slides(node: SourceNode, sizes: Sequence[int]) -> list[Slide]:
    lengths, mode = node.data.shape[2:], auto_pad(node)
    if not lengths or len(sizes) != len(lengths):
        raise GraphError(f"a window of {list(sizes)} does not suit the shape {node.data.shape}")
    strides, dilations = per_axis(node, "strides", 1), per_axis(node, "dilations", 1)
    pads = per_axis(node, "pads", 0, copies=2)
    if mode.startswith("SAME"):
        axes = zip(lengths, sizes, strides, dilations, strict=True)
        return [Slide.same(*axis, lower=mode == "SAME_LOWER") for axis in axes]
    if mode == "VALID":
        return list(map(Slide, sizes, strides, dilations))
    return list(map(Slide, sizes, strides, dilations, pads, pads[len(sizes) :]))


def to_nhwc(emit: Emitter, tensor: Tensor) -> Tensor:
    """For images, signals and their weights. Time runs down the rows, so that it can stream."""
    moved = emit.move_axis(tensor, 1, -1)
    return emit.insert_axis(moved, 2) if len(moved.shape) == 3 else moved


def from_nhwc(emit: Emitter, image: Tensor, rank: int) -> Tensor:
    batch, height, _, channels = image.shape
    moved = emit.reshape(image, (batch, height, channels)) if rank == 3 else image
    return emit.move_axis(moved, -1, 1)
