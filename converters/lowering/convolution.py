"""Convolutions: zero points and scales folded into panels, in the target's layout."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...graph import Array, GraphError, Node
from ...graph.ops.convolution import Conv, DepthwiseConv, Filter
from ...graph.ops.window import Slide
from ...platforms.targets import FilterShape, Recipe, Target
from ...runtime.schema.container import Split
from ...runtime.schema.operations import spatial
from ...runtime.schema.record import Operation, round_up
from .call import Call, Weights, by_rows, lowers
from .hybrid import hybrid_dense
from .narrow_weights import NarrowWeights, find_narrow_weights
from .panels import pack_narrow_panels, pack_panels
from .spatial import geometry, windowed


@lowers(Conv)
def lower_conv(op: Conv, node: Node, target: Target) -> list[Call]:
    if op.groups != 1:
        raise GraphError("groups must be split before lowering")
    weights = node.inputs[1].value
    return [_filter_call(op, node, target, weights.reshape(len(weights), -1))]


@lowers(DepthwiseConv)
def lower_depthwise(op: DepthwiseConv, node: Node, target: Target) -> list[Call]:
    weights = node.inputs[1].value
    return [_filter_call(op, node, target, weights.reshape(-1, weights.shape[3]).T)]


def _filter_call(op: Filter, node: Node, target: Target, weights: Array) -> Call:
    shape = _shape(op, node)
    narrow = _narrow(node, shape, target, weights)
    recipe = target.recipe(
        replace(shape, weight_bits=narrow.bits, weight_offset=False) if narrow else shape
    )
    if hybrid := hybrid_dense(op, node, recipe):
        operation, panels = hybrid
    elif node.output.dtype == np.float32:
        operation, panels = _float_filter(op, node, weights, recipe)
    else:
        operation, panels = _integer_filter(op, node, weights, recipe, narrow)
    return Call(
        node.name,
        operation,
        (windowed(op.window, node.inputs[0]),),
        (by_rows(node.output),),
        shape.output_rows,
        shape.output_columns,
        shape.output_channels,
        Split.ROWS | Split.COLUMNS | Split.CHANNELS,
        panels,
        max(recipe.scratch_bytes, shape.patch_bytes),
        macs=shape.macs,
        cycles=recipe.cycles,
        firing_cycles=recipe.firing_cycles,
        tile_pixels=recipe.tile_pixels,
    )


def _narrow(node: Node, shape: FilterShape, target: Target, weights: Array) -> NarrowWeights | None:
    """Sub-byte weights, where they are exact and make the panels smaller."""
    if shape.depthwise or shape.element_bytes != 1 or weights.dtype != np.int8:
        return None
    narrow = find_narrow_weights(weights, node.inputs[1].grid.zero_points[0])
    if narrow is None:
        return None
    group = target.recipe(replace(shape, weight_bits=narrow.bits)).depth_group
    packed_bytes = round_up(shape.depth * narrow.bits, 8 * group) // 8 + narrow.steps.itemsize
    return narrow if packed_bytes < shape.depth else None


def _shape(op: Filter, node: Node) -> FilterShape:
    image, weights, _ = node.inputs
    window = geometry(op.window, image)
    _, rows, columns, channels = node.output.shape
    return FilterShape(
        depthwise=_is_depthwise(op, node),
        element_bytes=image.dtype.itemsize,
        rows=window.rows,
        columns=window.columns,
        input_columns=window.input_columns,
        input_channels=window.input_channels,
        output_rows=rows,
        output_columns=columns,
        output_channels=channels,
        pointwise=_is_single_tap(op.window.rows) and _is_single_tap(op.window.columns),
        weight_offset=weights.quantization is not None and any(weights.grid.zero_points),
        weight_bits=8 * weights.dtype.itemsize,
    )


def _is_depthwise(op: Filter, node: Node) -> bool:
    """With one input channel the sums are a plain convolution's, whose kernels are faster."""
    return isinstance(op, DepthwiseConv) and node.inputs[0].shape[3] > 1


def _is_single_tap(slide: Slide) -> bool:
    return slide.size == 1 and slide.before == slide.after == 0


def _float_filter(
    op: Filter, node: Node, weights: Array, recipe: Recipe
) -> tuple[Operation, Weights]:
    if any(tensor.dtype != np.float32 for tensor in node.inputs):
        raise GraphError("a float convolution needs a float32 input, weights and bias")
    params = spatial.FloatFilter(geometry(op.window, node.inputs[0]), op.clamp.low, op.clamp.high)
    kind = spatial.DepthwiseF32 if _is_depthwise(op, node) else spatial.ConvF32
    return kind(params), pack_panels([node.inputs[2].value], weights, recipe)


def _integer_filter(
    op: Filter, node: Node, weights: Array, recipe: Recipe, narrow: NarrowWeights | None
) -> tuple[Operation, Weights]:
    image, stored, bias = node.inputs
    is_wide = image.dtype == np.int16
    if (
        image.dtype not in (np.int8, np.int16)
        or node.output.dtype != image.dtype
        or stored.dtype != np.int8
    ):
        raise GraphError(
            f"no kernel convolves {image.dtype} by {stored.dtype} into {node.output.dtype}"
        )
    if len(set(stored.grid.zero_points)) > 1 or (is_wide and image.grid.zero_point):
        raise GraphError("weights need one zero point, and a 16-bit input needs 0")
    weight_zero, input_zero = stored.grid.zero_points[0], image.grid.zero_point
    centred_sums = weights.sum(axis=1, dtype=np.int64) - weight_zero * weights.shape[1]
    folded_bias = (bias.value - input_zero * centred_sums).astype(np.int64 if is_wide else np.int32)
    rescale = op.rescale(node)
    # A channel that vanishes has no shift of its own, and must not keep the fast paths away.
    shifts = np.where(rescale.multiplier == 0, -2, rescale.shift).astype(np.int32)
    params = spatial.IntegerFilter(
        geometry(op.window, image),
        input_zero,
        0 if narrow else weight_zero,
        node.output.grid.zero_point,
        *op.clamp.stored_range(node.output),
        greatest_shift=int(shifts.max()),
        rounding=spatial.Rounding.DOUBLE,
    )
    headers = [folded_bias, rescale.multiplier.astype(np.int32), shifts]
    if narrow:
        return spatial.ConvI8(params), pack_narrow_panels(headers, narrow, recipe)
    panels = pack_panels(headers, weights, recipe, weight_zero)
    if _is_depthwise(op, node):
        return (spatial.DepthwiseI16 if is_wide else spatial.DepthwiseI8)(params), panels
    return (spatial.ConvI16 if is_wide else spatial.ConvI8)(params), panels
