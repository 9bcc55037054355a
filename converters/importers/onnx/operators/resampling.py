"""Resizing, and sampling at places that are computed at run time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np

from .....graph import Array, GraphError, Tensor
from .....graph.ops.binary import BinaryFunction as B
from .....graph.ops.indexing import Gather
from .....graph.ops.resize import Coordinates, Interpolation, Nearest, Resize
from .....graph.ops.unary import UnaryFunction as U
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode, resolve_axis
from .table import expanded, operator

_MODES = {mode.name.lower(): mode for mode in Interpolation}
_MODES |= {"bilinear": Interpolation.LINEAR, "bicubic": Interpolation.CUBIC}
_COORDINATES = {mode.name.lower(): mode for mode in Coordinates}
_NEAREST = {mode.name.lower(): mode for mode in Nearest}
_PADDINGS = ("zeros", "border", "reflection")
_POLICIES = {"stretch": None, "not_larger": min, "not_smaller": max}

expanded("AffineGrid", limits="constant size")


@dataclass(frozen=True)
class _Target:
    length: int
    scale: float


@operator(
    "Resize",
    "Upsample",
    limits="constant scales or sizes; no tf_crop_and_resize",
    sees_grids=True,
)
def resize(node: SourceNode, emit: Emitter) -> Tensor:
    data, template = node.data, _template(node)
    targets = {
        axis: target
        for axis, target in _targets(node, template).items()
        if target != _Target(data.shape[axis], 1.0)
    }
    if node.rank == 4 and targets and targets.keys() <= {2, 3}:
        moved = {axis - 1: target for axis, target in targets.items()}
        return emit.move_axis(_resized(emit, template, emit.move_axis(data, 1, 3), moved), 3, 1)
    if node.rank == 4 and targets and targets.keys() <= {1, 2}:
        return _resized(emit, template, data, targets)
    for axis, target in targets.items():
        outer, inner = data.shape[:axis], data.shape[axis + 1 :]
        image = emit.reshape(data, (1, math.prod(outer), data.shape[axis], math.prod(inner)))
        resized = _resized(emit, template, image, {2: target})
        data = emit.reshape(resized, (*outer, target.length, *inner))
    return data


def _resized(
    emit: Emitter, template: Resize, image: Tensor, targets: Mapping[int, _Target]
) -> Tensor:
    rows, columns = (targets.get(axis, _Target(image.shape[axis], 1.0)) for axis in (1, 2))
    op = replace(template, size=(rows.length, columns.length), scales=(rows.scale, columns.scale))
    return emit.add(op, image)


def _template(node: SourceNode) -> Resize:
    """Everything but the sizes."""
    interpolation = node.choice("mode", "nearest", _MODES)
    if node.opset < 11:
        return Resize((1, 1), interpolation, Coordinates.ASYMMETRIC, Nearest.FLOOR)
    node.ignore("extrapolation_value")
    coordinates = node.choice("coordinate_transformation_mode", "half_pixel", _COORDINATES)
    if coordinates is Coordinates.TF_HALF_PIXEL_FOR_NN and interpolation != Interpolation.NEAREST:
        raise GraphError("tf_half_pixel_for_nn is supported only with mode='nearest'")
    return Resize(
        (1, 1),
        interpolation,
        coordinates,
        node.choice("nearest_mode", "round_prefer_floor", _NEAREST),
        cubic_coefficient=node.number("cubic_coeff_a", -0.75),
        exclude_outside=node.flag("exclude_outside"),
        antialias=node.flag("antialias"),
    )


def _targets(node: SourceNode, template: Resize) -> dict[int, _Target]:
    axes = [resolve_axis(axis, node.rank) for axis in node.integers("axes", range(node.rank))]
    lengths = np.array([node.data.shape[axis] for axis in axes])
    policy = node.choice("keep_aspect_ratio_policy", "stretch", _POLICIES)
    sizes = node.optional_constant(3, "sizes")
    if sizes is None or sizes.size == 0:
        scales = _scales(node)
        sizes = np.floor(lengths.astype(FLOAT) * scales)
        if node.opset < 11 and template.interpolation is Interpolation.NEAREST and scales.min() < 1:
            _require_whole_steps(scales)
    elif policy:
        scales = np.full(len(axes), policy(sizes / lengths))
        sizes = np.floor(scales * lengths + 0.5)
    else:
        scales = sizes / lengths
    if template.coordinates is Coordinates.ALIGN_CORNERS:
        # The corners of the actual output are aligned, whatever scales gave its size.
        if template.antialias and not np.allclose(scales, sizes / lengths):
            raise GraphError("antialias with align_corners needs scales that give whole sizes")
        scales = sizes / lengths
    return {
        axis: _Target(int(size), _intended(scale, int(size), int(length)))
        for axis, length, size, scale in zip(axes, lengths, sizes, scales, strict=True)
    }


def _scales(node: SourceNode) -> Array:
    if "scales" in node.attributes:
        return np.array(node.numbers("scales"), FLOAT)
    return node.constant(1 if node.opset < 11 else 2, "scales")


def _require_whole_steps(scales: Array) -> None:
    """Opset 10 does not say how a shrinking nearest resize rounds, and runtimes differ."""
    if np.any(1 / scales[scales < 1] % 1):
        raise GraphError("shrinking by such scales is not defined in opset 10: use opset 11")


def _intended(scale: float, size: int, length: int) -> float:
    """The exact ratio, where `scale` is that ratio rounded to float32."""
    return size / length if np.float32(size / length) == scale else float(scale)


@dataclass(frozen=True)
class _Tap:
    position: Tensor
    weight: Tensor


@operator("GridSample", limits="nearest and linear modes")
def grid_sample(node: SourceNode, emit: Emitter) -> Tensor:
    data, grid = node.tensors
    batch, channels, *lengths = data.shape
    points = emit.reshape(grid, (batch, -1, len(lengths)))
    axes = [
        _axis_taps(node, emit, emit.take(points, 2, len(lengths) - 1 - axis), length)
        for axis, length in enumerate(lengths)
    ]
    pixels = emit.reshape(emit.move_axis(data, 1, -1), (batch, -1, channels))
    parts = []
    for corner in product(*axes):
        position = corner[0].position
        for tap, length in zip(corner[1:], lengths[1:], strict=True):
            position = emit.plus(emit.times(position, length), tap.position)
        weight = emit.insert_axis(reduce(emit.times, (tap.weight for tap in corner)), 2)
        parts.append(emit.times(emit.add(Gather(1, batch_dims=1), pixels, position), weight))
    sampled = emit.reshape(reduce(emit.plus, parts), (*grid.shape[:-1], channels))
    return emit.move_axis(sampled, -1, 1)


def _axis_taps(node: SourceNode, emit: Emitter, normalized: Tensor, length: int) -> list[_Tap]:
    is_linear = node.choice("mode", "linear", {"linear": True, "bilinear": True, "nearest": False})
    padding = node.choice("padding_mode", "zeros", {name: name for name in _PADDINGS})
    low, span = (0.0, length - 1) if node.flag("align_corners") else (-0.5, length)
    offset = emit.times(emit.plus(normalized, 1), span / 2)
    if padding == "reflection" and span:
        folded = emit.minus(emit.binary(B.FLOOR_MOD, offset, 2 * span), span)
        offset = emit.minus(span, emit.unary(U.ABS, folded))
    place = emit.plus(offset, low)
    place = emit.clip(place, -1, length) if padding == "zeros" else emit.clip(place, 0, length - 1)

    def tap(whole: Tensor, weight: Tensor) -> _Tap:
        inside = emit.clip(whole, 0, length - 1)
        kept = emit.select(emit.binary(B.EQUAL, inside, whole), weight, 0)
        return _Tap(emit.cast(inside, np.int32), kept)

    if not is_linear:
        return [tap(emit.unary(U.ROUND, place), emit.constant(1, FLOAT))]
    below = emit.unary(U.FLOOR, place)
    fraction = emit.minus(place, below)
    return [tap(below, emit.minus(1, fraction)), tap(emit.plus(below, 1), fraction)]
