"""Telling conversions apart, and carrying a scale for each channel through a rearrangement."""

from __future__ import annotations

from dataclasses import replace

from ...graph import Node, Quantization, Tensor
from ...graph.ops.conversion import Convert, Rounding
from .rewrite import Patch


def is_dequantize(node: Node) -> bool:
    if not isinstance(node.op, Convert):
        return False
    return node.inputs[0].quantization is not None and node.output.quantization is None


def is_qdq_quantize(node: Node) -> bool:
    """ONNX's QuantizeLinear, which invites integer arithmetic before it.

    TFLite's QUANTIZE rounds otherwise, and the float operators before it are meant to be float.
    """
    if node.op != Convert(Rounding.HALF_EVEN) or node.inputs[0].quantization:
        return False
    return node.output.quantization is not None and node.output.quantization.axis is None


def stored_form(tensor: Tensor, patch: Patch) -> Tensor | None:
    """The quantized tensor that `tensor` is dequantized from."""
    node = patch.producer(tensor)
    return node.inputs[0] if node and is_dequantize(node) else None


def transposed_grid(grid: Quantization, permutation: tuple[int, ...]) -> Quantization:
    return grid if grid.axis is None else replace(grid, axis=permutation.index(grid.axis))


def sliced_grid(grid: Quantization, ranges: tuple[range, ...]) -> Quantization:
    if grid.axis is None or not ranges[grid.axis]:
        return grid
    kept = ranges[grid.axis]
    scales = [grid.scales[index] for index in kept]
    return Quantization.of(scales, [grid.zero_points[index] for index in kept], grid.axis)
