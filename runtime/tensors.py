"""A model's inputs and outputs, and the checks on arrays that are given for them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .library import text

Array = NDArray[Any]

# By the values of pinf_type.
_DTYPES = (
    "",
    "float32",
    "int8",
    "uint8",
    "int16",
    "int32",
    "int64",
    "bool",
    "uint16",
    "uint32",
    "uint64",
)


@dataclass(frozen=True)
class TensorInfo:
    """real = scale * (stored - zero_point). Without quantization both are 0."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float
    zero_point: int
    # A run on fewer tokens shortens its first axis that is longer than 1.
    per_token: bool = False


def element_type(code: int) -> np.dtype[Any]:
    return np.dtype(_DTYPES[code])


def tensor_info(info: Any) -> TensorInfo:
    shape = tuple(info.shape)[: info.rank]
    return TensorInfo(
        text(info.name),
        shape,
        element_type(info.type),
        info.scale,
        info.zero_point,
        bool(info.per_token),
    )


def conform(given: Any, wanted: TensorInfo) -> Array:
    """`given` in the input's shape, with values that mean the same in the input's type."""
    try:
        array = np.asarray(given)
    except (ValueError, TypeError) as error:
        raise InputError(f"The input {wanted.name!r} is no array: {error}") from None
    if array.shape != wanted.shape:
        if wanted.shape != (1, *array.shape):
            raise InputError(_shape_message(array.shape, wanted))
        array = array[np.newaxis]
    if array.dtype != wanted.dtype and not _converts(array, wanted):
        raise InputError(_type_message(array, wanted))
    # argmax finds a NaN if there is one, and starts sooner than a reduction does.
    if array.dtype.kind == "f" and array.size and math.isnan(array.item(array.argmax())):
        raise InputError(f"The input {wanted.name!r} holds NaN. Check how the data was prepared.")
    return array


def _converts(array: Array, wanted: TensorInfo) -> bool:
    source, dtype = array.dtype, wanted.dtype
    if source.kind == dtype.kind and (dtype.kind == "f" or source.itemsize == dtype.itemsize):
        return True
    if source.kind not in "iu" or dtype.kind not in "iu":
        return False
    # uint8 pixels are not int8 values, even where they are small enough to pass for them.
    if wanted.scale and source.itemsize == dtype.itemsize:
        return False
    limits = np.iinfo(dtype)
    return array.size == 0 or limits.min <= int(array.min()) <= int(array.max()) <= limits.max


def _shape_message(shape: tuple[int, ...], wanted: TensorInfo) -> str:
    message = f"The input {wanted.name!r} has the shape {wanted.shape}, but was given {shape}."
    if len(wanted.shape) == 4 and len(shape) in (3, 4):
        first, second, third = shape[-3:]
        if wanted.shape[1:] == (third, first, second):
            return f"{message} The data is NHWC and the model NCHW: move the channels first."
        if wanted.shape[1:] == (second, third, first):
            return f"{message} The data is NCHW and the model NHWC: move the channels last."
    return message


def _type_message(array: Array, wanted: TensorInfo) -> str:
    message = f"The input {wanted.name!r} is {wanted.dtype}, but was given {array.dtype}."
    if wanted.scale:
        rule = f"round(value / {wanted.scale:.6g}) + ({wanted.zero_point})"
        message += f" Quantize real values first: {rule}, clipped to {wanted.dtype}."
        if wanted.dtype == np.int8 and len(wanted.shape) == 4:
            message += " For pixels from 0 to 255, that is usually pixel - 128."
        return message
    return f"{message} Scale it as the model expects, and cast it with astype."
