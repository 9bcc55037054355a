"""Give every input a static shape."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onnx import ValueInfoProto

from ....graph import Shape
from ....runtime.errors import ConversionError

_BATCH_NAME = re.compile(r".*batch.*|n|b|bs", re.IGNORECASE)
_LENGTH_NAME = re.compile(r".*(seq|len|time|frame|sample|token|height|width).*|t", re.IGNORECASE)

# A size, or the name of a dynamic axis, which may be empty.
Axis = int | str


@dataclass(frozen=True)
class BoundShapes:
    shapes: Mapping[str, Shape]
    notes: tuple[str, ...]


def bind_shapes(inputs: Sequence[ValueInfoProto], given: Mapping[str, Shape]) -> BoundShapes:
    """Axes of one name share a size, so `--shape` for one input can settle the others."""
    stated = {value.name: _stated_axes(value) for value in inputs}
    sizes: dict[str, int] = {}
    for name, shape in given.items():
        sizes |= _named_sizes(name, stated[name], tuple(shape))
    open_inputs = {name: axes for name, axes in stated.items() if name not in given}
    batch_names = {
        axis
        for axes in open_inputs.values()
        for index, axis in enumerate(axes or ())
        if axes and isinstance(axis, str) and axis and _is_batch(axes, index)
    }
    shapes = {name: tuple(shape) for name, shape in given.items()}
    notes, unbound = [], {}
    for name, axes in open_inputs.items():
        if axes is None:
            unbound[name] = ["SIZE", "SIZE", "..."]
            continue
        known = [sizes.get(axis, axis) if isinstance(axis, str) else axis for axis in axes]
        bound = [
            1 if isinstance(axis, str) and (axis in batch_names or _is_batch(axes, index)) else axis
            for index, axis in enumerate(known)
        ]
        shapes[name] = tuple(axis for axis in bound if isinstance(axis, int))
        if len(shapes[name]) < len(bound):
            unbound[name] = [_placeholder(axis) for axis in bound]
        elif bound != known:
            notes.append(f"The batch axis of {name!r} is dynamic and was bound to 1.")
    if unbound:
        raise _unbound_error(unbound)
    return BoundShapes(shapes, tuple(notes))


def _stated_axes(value: ValueInfoProto) -> list[Axis] | None:
    if not value.type.tensor_type.HasField("shape"):
        return None
    # Paddle writes -1, or "?", for a dynamic axis.
    return [
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else ("" if axis.dim_param in ("?", "-1", "None") else axis.dim_param)
        for axis in value.type.tensor_type.shape.dim
    ]


def _is_batch(axes: Sequence[Axis], index: int) -> bool:
    """Named as a batch, or else leading an array that has no such axis."""
    named = [isinstance(axis, str) and bool(_BATCH_NAME.fullmatch(axis)) for axis in axes]
    if len(axes) == 1:
        return "batch" in str(axes[0]).lower()
    if named[index]:
        return index == 0 or "batch" in str(axes[index]).lower()
    return index == 0 and not any(named) and not _LENGTH_NAME.fullmatch(str(axes[0]))


def _named_sizes(name: str, axes: Sequence[Axis] | None, shape: Shape) -> dict[str, int]:
    flag = f"--shape {name}={','.join(map(str, shape))}"
    if min(shape, default=1) < 1:
        raise ConversionError(f"{flag} has an axis smaller than 1.")
    if axes is None:
        return {}
    pairs = list(zip(axes, shape, strict=False))
    clashes = any(isinstance(axis, int) and axis != size for axis, size in pairs)
    if clashes or len(axes) != len(shape):
        stated = ",".join(map(_placeholder, axes))
        raise ConversionError(
            f"{flag} does not suit the model, which states {stated}. Only dynamic axes can be set."
        )
    return {axis: size for axis, size in pairs if isinstance(axis, str) and axis}


def _placeholder(axis: Axis) -> str:
    return str(axis).upper() or "SIZE"


def _unbound_error(unbound: Mapping[str, Sequence[str]]) -> ConversionError:
    names = ", ".join(repr(name) for name in unbound)
    flags = " ".join(f"--shape {name}={','.join(axes)}" for name, axes in unbound.items())
    return ConversionError(
        f"The shape of {names} is dynamic, and memory is planned ahead of time. "
        f"Give the sizes that you will feed in each run: {flags}"
    )
