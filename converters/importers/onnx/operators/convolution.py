"""Convolutions of signals, images and volumes, and their transposes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from .....graph import GraphError, Quantization, Tensor
from .....graph.ops.convolution import Conv
from .....graph.ops.movement import Pad
from .....graph.ops.window import Slide, Window
from ...transposed_convolution import Spread, TransposedConv
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode
from .indexing import gather_along
from .table import expanded, operator
from .windows import auto_pad, from_nhwc, per_axis, read_slides, to_nhwc

_AUDIO_CHANNELS = 2

expanded("CausalConvWithState", limits="constant weights")


@operator("Conv", limits="1 to 3 spatial axes; constant weights and bias")
def convolution(node: SourceNode, emit: Emitter) -> Tensor:
    weights, bias = _operands(node, emit, node.input(1).shape[0])
    slides, groups = read_slides(node, weights.shape[2:]), node.integer("group", 1)
    if node.rank == 5:
        return _convolve_volume(emit, node.data, weights, bias, slides, groups)
    if node.rank > 5:
        raise GraphError("more than three spatial axes are not supported")
    image, filters = to_nhwc(emit, node.data), to_nhwc(emit, weights)
    if node.rank == 3 and groups == 1 and _hops_over_samples(slides[0], image):
        return from_nhwc(emit, _convolve_hops(emit, image, filters, bias, slides[0]), node.rank)
    result = emit.add(Conv(Window(*slides), groups=groups), image, filters, bias)
    return from_nhwc(emit, result, node.rank)


def _hops_over_samples(slide: Slide, signal: Tensor) -> bool:
    """Whether a window over raw audio covers whole strides."""
    _, length, _, channels = signal.shape
    if channels > _AUDIO_CHANNELS or slide.dilation > 1 or not 1 < slide.stride <= length:
        return False
    spans = (slide.size, slide.before, length if slide.after else 0)
    return all(span % slide.stride == 0 for span in spans)


def _convolve_hops(
    emit: Emitter, signal: Tensor, filters: Tensor, bias: Tensor, slide: Slide
) -> Tensor:
    """A stride's samples become one row's channels: kernels read rows of one sample slowly."""
    hop = slide.stride

    def by_hops(tensor: Tensor) -> Tensor:
        count, length, _, channels = tensor.shape
        whole = emit.slice_along(tensor, 1, range(length - length % hop))
        return emit.reshape(whole, (count, length // hop, 1, hop * channels))

    rows = Slide(slide.size // hop, before=slide.before // hop, after=slide.after // hop)
    return emit.add(Conv(Window(rows)), by_hops(signal), by_hops(filters), bias)


def _operands(node: SourceNode, emit: Emitter, filters: int) -> tuple[Tensor, Tensor]:
    kernel = list(node.constant(1, "weights").shape[2:])
    node.optional_constant(2, "bias")
    if node.integers("kernel_shape", kernel) != kernel:
        raise GraphError("kernel_shape does not match the weights")
    weights, bias = node.input(1), node.optional(2) or emit.filled((filters,), 0, FLOAT)
    if any(tensor.dtype != FLOAT for tensor in (node.data, weights, bias)):
        raise GraphError("its operands must be float")
    return weights, bias


def _convolve_volume(
    emit: Emitter, data: Tensor, weights: Tensor, bias: Tensor, slides: Sequence[Slide], groups: int
) -> Tensor:
    """The sum, over the kernel's planes, of convolutions of the planes that each meets."""
    deep, *plane = slides
    batch, _, depth, _, _ = data.shape
    margins = ((0, 0), (deep.before, deep.after), (0, 0), (0, 0), (0, 0))
    volume = emit.add(Pad(margins), emit.move_axis(data, 1, -1))
    parts = []
    for tap in range(deep.size):
        met = emit.slice_along(volume, 1, range(volume.shape[1])[deep.tap(tap, depth)])
        images = emit.reshape(met, (-1, *volume.shape[2:]))
        taps = to_nhwc(emit, emit.take(weights, 2, tap))
        offset = emit.filled(bias.shape, 0, FLOAT) if tap else bias
        parts.append(emit.add(Conv(Window(*plane), groups=groups), images, taps, offset))
    total = reduce(emit.plus, parts)
    return emit.move_axis(emit.reshape(total, (batch, -1, *total.shape[1:])), -1, 1)


@operator("ConvTranspose", limits="1 to 3 spatial axes; constant weights and bias")
def transposed_convolution(node: SourceNode, emit: Emitter) -> Tensor:
    if node.rank not in (3, 4, 5):
        raise GraphError(f"{node.rank - 2} spatial axes are not supported")
    groups = node.integer("group", 1)
    weights, bias = _operands(node, emit, node.input(1).shape[1] * groups)
    spreads = _spreads(node, weights.shape[2:])
    if node.rank == 5:
        return _spread_volume(emit, node.data, weights, bias, spreads, groups)
    rows, columns, *_ = *spreads, Spread(1)
    result = TransposedConv(rows, columns, groups).build(
        emit,
        to_nhwc(emit, node.data),
        _outputs_first(emit, weights, groups),
        emit.stored(bias),
        name=emit.fresh_name(),
    )
    return from_nhwc(emit, result, node.rank)


def _spread_volume(
    emit: Emitter,
    data: Tensor,
    weights: Tensor,
    bias: Tensor,
    spreads: Sequence[Spread],
    groups: int,
) -> Tensor:
    """Each plane of the kernel spreads every input plane; the output planes gather and add them."""
    deep, rows, columns = spreads
    batch, channels, depth, height, width = data.shape
    images = emit.reshape(emit.move_axis(data, 1, -1), (-1, height, width, channels))
    recipe, no_bias = TransposedConv(rows, columns, groups), emit.filled(bias.shape, 0, FLOAT)
    total = bias
    for tap in range(weights.shape[2]):
        taps = _outputs_first(emit, emit.take(weights, 2, tap), groups)
        planes = recipe.build(emit, images, taps, no_bias, name=emit.fresh_name())
        volume = emit.reshape(planes, (batch, depth, *planes.shape[1:]))
        # An output plane that this tap does not reach reads an extra plane of zeros.
        padded = emit.add(Pad(((0, 0), (0, 1), (0, 0), (0, 0), (0, 0))), volume)
        source, rest = divmod(np.arange(deep.length) + deep.crop - tap * deep.dilation, deep.stride)
        chosen = np.where((rest == 0) & (source >= 0) & (source < depth), source, depth)
        total = emit.plus(gather_along(emit, padded, 1, emit.constant(chosen)), total)
    return emit.move_axis(total, -1, 1)


def _outputs_first(emit: Emitter, weights: Tensor, groups: int) -> Tensor:
    """From [inputs, outputs / groups, ...] to the layout of `Conv`, quantized if it was."""
    stored = emit.stored(weights)
    grid = stored.quantization
    if grid and grid.axis == 1:
        grid = Quantization(grid.scales * groups, grid.zero_points * groups, 0)
    elif grid and grid.axis is not None:
        stored, grid = weights, None
    _, filters, *kernel = weights.shape
    grouped = stored.value.reshape(groups, -1, filters, kernel[0], kernel[1] if kernel[1:] else 1)
    moved = np.moveaxis(grouped, 1, -1)
    return Tensor.constant(stored.name, moved.reshape(-1, *moved.shape[2:]), grid)


def _spreads(node: SourceNode, kernel: Sequence[int]) -> list[Spread]:
    mode, count = auto_pad(node), node.rank - 2
    strides, dilations = per_axis(node, "strides", 1), per_axis(node, "dilations", 1)
    extras, pads = per_axis(node, "output_padding", 0), per_axis(node, "pads", 0, copies=2)
    stated = node.integers("output_shape", ())[-count:]
    spreads = []
    for axis, length in enumerate(node.data.shape[2:]):
        stride, dilation = strides[axis], dilations[axis]
        whole = (length - 1) * stride + (kernel[axis] - 1) * dilation + 1 + extras[axis]
        if stated or mode.startswith("SAME"):
            size = stated[axis] if stated else min(length * stride, whole)
            excess = max(whole - size, 0)
            crop = excess // 2 if mode == "SAME_UPPER" else excess - excess // 2
        else:
            crop, after = (0, 0) if mode == "VALID" else pads[axis::count]
            size = whole - crop - after
        spreads.append(Spread(size, stride, crop, dilation))
    return spreads
