"""Kernels for custom operators: Python functions, or C functions from a shared library."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError, RunError
from .library import ffi, text
from .tensors import Array, TensorInfo, element_type

_C_KERNEL = "int (*)(void *, const pinf_custom_call *)"


@dataclass(frozen=True)
class CustomCall:
    """One call of a custom operator. The arrays are the model's own memory: keep none of them."""

    name: str
    options: bytes
    inputs: Sequence[Array]
    # To be filled in place.
    outputs: Sequence[Array]
    input_info: Sequence[TensorInfo]
    output_info: Sequence[TensorInfo]


# A ctypes or cffi function must have the type of `pinf_config.custom`.
CustomKernel = Callable[[CustomCall], object]


def dispatcher(kernels: Mapping[str, CustomKernel]) -> Callable[[Any, Any], int]:
    """A function for `pinf_config.custom` that passes each call to the kernel of its name."""
    adapted = {name: _adapt(name, kernel) for name, kernel in kernels.items()}

    def dispatch(_: Any, call: Any) -> int:
        name = text(call.name)
        if name not in adapted:
            raise RunError(f"The custom operator {name!r} has no kernel: add it to custom_ops.")
        adapted[name](call)
        return 0

    return dispatch


def _adapt(name: str, kernel: Any) -> Callable[[Any], object]:
    if not callable(kernel):
        raise InputError(f"custom_ops[{name!r}] must be a Python or C function, not {kernel!r}.")
    if isinstance(kernel, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        function = ffi.cast(_C_KERNEL, ctypes.cast(kernel, ctypes.c_void_p).value)
    elif isinstance(kernel, ffi.CData):
        function = ffi.cast(_C_KERNEL, kernel)
    else:
        return lambda call: kernel(_python_call(name, call))

    def call_c(call: Any, _keeps_alive: object = kernel) -> None:
        if status := function(ffi.NULL, call):
            raise RunError(f"The kernel of the custom operator {name!r} returned {status}.")

    return call_c


def _python_call(name: str, call: Any) -> CustomCall:
    count = call.input_count
    buffers = [*call.inputs[0:count], *call.outputs[0 : call.output_count]]
    infos = [
        TensorInfo(
            "",
            tuple(each.shape[0 : each.rank]),
            element_type(each.type),
            each.scale,
            each.zero_point,
        )
        for each in buffers
    ]
    arrays = [
        np.frombuffer(ffi.buffer(buffer.data, buffer.bytes), info.dtype).reshape(info.shape)
        for buffer, info in zip(buffers, infos, strict=True)
    ]
    for array in arrays[:count]:
        array.flags.writeable = False
    options = bytes(ffi.buffer(call.options, call.options_bytes)) if call.options_bytes else b""
    return CustomCall(name, options, arrays[:count], arrays[count:], infos[:count], infos[count:])
