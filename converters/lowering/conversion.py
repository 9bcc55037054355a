"""Casts, and conversions to, from and between grids."""

from __future__ import annotations

import math

import numpy as np

from ...graph import GraphError, Node, Quantization, Tensor
from ...graph.ops.conversion import Cast, Convert, Rounding
from ...graph.ops.primitive import regrid
from ...graph.ops.unary import Slopes
from ...platforms.targets import Target
from ...runtime.schema.operations import elementwise
from .call import Call, Weights
from .movement import copy_by_rows
from .primitive import (
    element_cycles,
    element_type,
    lookup_call,
    lowers_primitive,
    require_float32,
    span_call,
)
from .unary import requantize_call


@lowers_primitive(Cast)
def lower_cast(op: Cast, node: Node, target: Target) -> list[Call]:
    source, output = node.inputs[0], node.output
    if source.dtype == output.dtype:
        return [copy_by_rows(node)]
    if output.dtype == np.float32 and source.dtype.itemsize <= 2 and source.dtype.kind != "f":
        return [_dequantize_call(node, Quantization.of(1))]
    operation = elementwise.Cast(element_type(source.dtype), element_type(output.dtype))
    return [span_call(node, operation, cycles=element_cycles(node, target, 12))]


@lowers_primitive(Convert)
def lower_convert(op: Convert, node: Node, target: Target) -> list[Call]:
    source, output = node.inputs[0], node.output
    if output.quantization is None:
        return [_dequantize_call(node, source.grid)]
    if source.quantization is None:
        require_float32(source)
        if output.dtype.itemsize > 2:
            raise GraphError(f"no kernel quantizes to {output.dtype}")
        grids, entries = _grids(output, output.grid)
        operation = elementwise.Quantize(grids, op.rounding is Rounding.HALF_EVEN)
        return [span_call(node, operation, entries)]
    if source.dtype.itemsize == output.dtype.itemsize == 1:
        return [lookup_call(node, source, target)]
    rescale = regrid(source, output)
    return [requantize_call(node, Slopes(rescale, rescale), target)]


def _dequantize_call(node: Node, grid: Quantization) -> Call:
    source = node.inputs[0]
    require_float32(node.output)
    if source.dtype.itemsize > 4 or source.dtype == np.uint32:
        raise GraphError(f"no kernel dequantizes {source.dtype}")
    grids, entries = _grids(source, grid)
    return span_call(node, elementwise.Dequantize(grids), entries)


def _grids(tensor: Tensor, grid: Quantization) -> tuple[elementwise.Grids, Weights]:
    run = tensor.size if grid.axis is None else math.prod(tensor.shape[grid.axis + 1 :])
    entries = map(elementwise.GridEntry, grid.scales, grid.zero_points)
    grids = elementwise.Grids(run, len(grid.scales), element_type(tensor.dtype))
    return grids, Weights(b"".join(entry.pack() for entry in entries))
