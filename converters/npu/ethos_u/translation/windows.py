"""Convolutions, pools and resizing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .....graph import Array, Quantization, Tensor
from .....graph.ops.convolution import Conv, DepthwiseConv
from .....graph.ops.pooling import AveragePool, MaxPool
from .....graph.ops.primitive import INT8, INT16, INT32, INT64
from .....graph.ops.resize import Coordinates, Interpolation, Resize
from .....graph.ops.window import Slide, Window
from .draft import Draft, NoEquivalentError, integers, require, translates
from .movement import padded

# Beyond it, the U55 and U65 take only windows without padding.
_LONGEST_PADDED_STRIDE = 3
_RESIZES = {
    Interpolation.NEAREST: "RESIZE_NEAREST_NEIGHBOR",
    Interpolation.LINEAR: "RESIZE_BILINEAR",
}


@translates(Conv, DepthwiseConv)
def _convolution(draft: Draft, op: Conv | DepthwiseConv) -> Tensor:
    image, weights, bias = draft.node.inputs
    require(weights.is_constant and bias.is_constant, "its weights are computed at run time")
    require(weights.dtype == INT8, f"its weights are {weights.dtype}")
    kind, options = "CONV_2D", {}
    if isinstance(op, DepthwiseConv):
        kind = "DEPTHWISE_CONV_2D"
        options = {"depth_multiplier": weights.shape[3] // image.shape[3]}
    rows, columns = op.window.rows, op.window.columns
    image, padding = _framed(draft, op.window, image.grid.zero_point)
    return draft.add_clamped(
        kind,
        image,
        _centred(weights),
        _bias(image, weights, bias),
        clamp=op.clamp,
        padding=padding,
        stride_h=rows.stride,
        stride_w=columns.stride,
        dilation_h_factor=rows.dilation,
        dilation_w_factor=columns.dilation,
        **options,
    )


def _centred(weights: Tensor) -> Tensor:
    """Without zero points, if 8 bits then hold them. Otherwise Vela subtracts one, into 9 bits."""
    grid = weights.grid
    if not any(grid.zero_points):
        return weights
    shape = [-1 if axis == grid.axis else 1 for axis in range(len(weights.shape))]
    values = weights.value - np.array(grid.zero_points, np.int16).reshape(shape)
    if np.array_equal(values, values.astype(INT8)):
        grid = replace(grid, zero_points=(0,) * len(grid.scales))
        return Tensor.constant(weights.name, values.astype(INT8), grid)
    require(grid.axis is None, "its weights have a zero point for each channel")
    return weights


def _bias(image: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """Its type selects the arithmetic: 16-bit images need 64 bits for ours."""
    scales = np.array(weights.grid.scales) * image.grid.scale
    grid = Quantization.of(np.maximum(scales, np.finfo(np.float32).tiny))
    values = bias.value.astype(INT32 if image.dtype == INT8 else INT64)
    return Tensor.constant(bias.name, values, grid)


@translates(MaxPool, AveragePool)
def _pool(draft: Draft, op: MaxPool | AveragePool) -> Tensor:
    rows, columns = op.window.rows, op.window.columns
    require(rows.dilation == columns.dilation == 1, "TFLite has no dilated pool")
    is_max = isinstance(op, MaxPool)
    image, padding = _framed(draft, op.window, np.iinfo(draft.source.dtype).min if is_max else None)
    return draft.add_clamped(
        "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D",
        image,
        clamp=op.clamp,
        padding=padding,
        stride_h=rows.stride,
        stride_w=columns.stride,
        filter_height=rows.size,
        filter_width=columns.size,
    )


def _framed(draft: Draft, window: Window, fill: int | None) -> tuple[Tensor, str]:
    """The image and TFLite's padding for a window. Any other padding is written out, of `fill`."""
    image = draft.source
    axes = list(zip((window.rows, window.columns), image.shape[1:3], strict=True))
    margins = [_margins(slide, length) for slide, length in axes]
    if margins == [(0, 0), (0, 0)]:
        return image, "VALID"
    is_same = margins == [_margins(Slide.same(n, s.size, s.stride, s.dilation), n) for s, n in axes]
    is_short = max(window.rows.stride, window.columns.stride) <= _LONGEST_PADDED_STRIDE
    if is_same and (is_short or fill is None):
        return image, "SAME"
    if fill is None:
        raise NoEquivalentError("TFLite cannot leave this padding out of an average")
    return padded(draft, image, ((0, 0), *margins, (0, 0)), fill), "VALID"


def _margins(slide: Slide, length: int) -> tuple[int, int]:
    """The padding that some window reads."""
    end = (slide.output_length(length) - 1) * slide.stride + slide.reach
    return slide.before, max(end - slide.before - length, 0)


@translates(Resize)
def _resize(draft: Draft, op: Resize) -> Tensor:
    """Any of TFLite's three conventions will do, if it weighs the same pixels."""
    require(op.interpolation in _RESIZES, "TFLite has no cubic resize")
    image = draft.source
    types = (INT8, INT16) if op.interpolation is Interpolation.NEAREST else (INT8,)
    require(image.dtype in types, f"TFLite Micro has no such resize of {image.dtype}")
    for coordinates in (Coordinates.ASYMMETRIC, Coordinates.HALF_PIXEL, Coordinates.ALIGN_CORNERS):
        theirs = Resize(op.size, op.interpolation, coordinates, tflite=True)
        if all(np.array_equal(_shares(op, image, a), _shares(theirs, image, a)) for a in (1, 2)):
            return draft.add(
                _RESIZES[op.interpolation],
                image,
                integers(op.size),
                align_corners=coordinates is Coordinates.ALIGN_CORNERS,
                half_pixel_centers=coordinates is Coordinates.HALF_PIXEL,
            )
    raise NoEquivalentError("no TFLite resize samples the same positions")


def _shares(op: Resize, image: Tensor, axis: int) -> Array:
    """Each input's share of each output along an axis."""
    taps = op.integer_taps(image, axis)
    shares = np.zeros((len(taps.indices), image.shape[axis]))
    np.add.at(shares, (np.arange(len(shares))[:, None], taps.indices), taps.weights)
    return shares / 2.0 ** op.weight_bits(image.dtype)
