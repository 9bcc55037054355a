"""The samples for one input that a stack holds, checked against that input."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...graph import Array, Shape
from .pictures import frame_of, holds_pixels, read_pixels
from .preprocessing import Preprocessing
from .sample import DataError, InputSpec, describe_input
from .stacks import Stack


@dataclass(frozen=True)
class Column:
    stack: Stack
    spec: InputSpec
    preprocessing: Preprocessing
    count: int
    # Of one sample in the stack, where samples are pictures that still need preprocessing.
    picture_shape: Shape | None = None

    @classmethod
    def of(cls, stack: Stack, spec: InputSpec, preprocessing: Preprocessing) -> Column:
        if 0 in stack.shape and 0 not in spec.shape:
            raise DataError(
                f"{stack.name} is empty: its shape is {list(stack.shape)}. Give it samples."
            )
        if holds_pixels(stack.dtype, spec, preprocessing):
            shape = _picture_shape(stack, spec)
            return cls(
                stack, spec, preprocessing, math.prod(stack.shape) // math.prod(shape), shape
            )
        count = _count(stack, spec)
        _check_type(stack, spec)
        return cls(stack, spec, preprocessing, count)

    def read(self, indices: Sequence[int]) -> Iterator[Array]:
        shape = self.picture_shape or self.spec.shape
        for index, piece in zip(indices, self.stack.read(indices, math.prod(shape)), strict=True):
            name = f"Sample {index} of {self.stack.name}"
            if self.picture_shape:
                yield read_pixels(piece.reshape(shape), name, self.spec, self.preprocessing).array
            else:
                yield _conformed(piece.reshape(shape), name, self.spec)


def _long_axes(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def _count(stack: Stack, spec: InputSpec) -> int:
    """Axes of length 1 may be missing or extra. A model with a batch takes that many at a time."""
    given, wanted = stack.shape, spec.shape
    if _long_axes(given) == _long_axes(wanted):
        return 1
    if _long_axes(given[1:]) == _long_axes(wanted):
        return given[0]
    if len(given) == len(wanted) > 1 and given[1:] == wanted[1:] and given[0] > wanted[0] > 0:
        return given[0] // wanted[0]
    mend = "Give the samples along a first axis, each with the input's shape."
    if len(wanted) == 4 and len(given) >= 3:
        first, second, third = given[-3:]
        if wanted[1:] == (third, first, second):
            mend = "The data is NHWC and the model NCHW: move the channels first."
        elif wanted[1:] == (second, third, first):
            mend = "The data is NCHW and the model NHWC: move the channels last."
        if stack.dtype == np.uint8 and spec.dtype != np.uint8:
            mend += " With --mean or --std, uint8 arrays are pictures, and made to fit."
    raise DataError(
        f"{stack.name} has the shape {list(given)}, which does not suit "
        f"{describe_input(spec)}. {mend}"
    )


def _picture_shape(stack: Stack, spec: InputSpec) -> Shape:
    frame, shape = frame_of(stack.name, spec), stack.shape
    has_channels = len(shape) >= 3 and (shape[-1] in (1, 3, 4) or shape[-3:] == spec.shape[-3:])
    if has_channels:
        return shape[-3:]
    if frame.channels == 1 and len(shape) >= 2:
        return shape[-2:]
    raise DataError(
        f"{stack.name} has the shape {list(shape)}, so it holds no pictures for "
        f"{describe_input(spec)}. Give [pictures, height, width, channels]."
    )


def _check_type(stack: Stack, spec: InputSpec) -> None:
    given, wanted = stack.dtype, spec.dtype
    if given.kind == wanted.kind and (given.kind == "f" or given.itemsize == wanted.itemsize):
        return
    if given.kind in "iu" and wanted.kind in "iu" and not spec.scale:
        return
    if given == np.uint8:
        mend = "For pixels, give their scaling with --mean and --std; --std 1 keeps 0 to 255."
    elif spec.scale:
        mend = f"Give stored values: round(real / {spec.scale:.6g}) + ({spec.zero_point})."
    else:
        mend = f"Scale them as the model expects, and save them as {wanted}."
    raise DataError(f"{stack.name} holds {given.name} values for {describe_input(spec)}. {mend}")


def _conformed(values: Array, name: str, spec: InputSpec) -> Array:
    with np.errstate(over="ignore"):
        array = values.astype(spec.dtype)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        fault = "NaN" if np.isnan(array).any() else "an infinite value"
        raise DataError(f"{name} holds {fault}. Check how the data was prepared, or leave it out.")
    if array.dtype.kind in "iu" and (array != values).any():
        raise DataError(f"{name} has values that do not fit {describe_input(spec)}.")
    return array
