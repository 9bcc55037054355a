"""The C core, loaded through cffi. Calls into it release the GIL."""

from __future__ import annotations

from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _ffi  # type: ignore[attr-defined]

# As much as direct reads from a disk need.
_PAGE = 4096

ffi: Any = _ffi.ffi
core: Any = ffi.dlopen(str(files("picoinfer.runtime") / "libpicoinfer.so"))


def checksum(data: bytes | bytearray | memoryview) -> int:
    with ffi.from_buffer(data) as pointer:
        return int(core.pinf_checksum(pointer, len(data)))


def text(pointer: Any) -> str:
    return str(ffi.string(pointer).decode(errors="replace"))


def explain(status: int) -> str:
    return text(core.pinf_strerror(status))


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    """Zeroed memory that starts on a page. It costs nothing until it is used."""
    spare = np.zeros(size + _PAGE, np.uint8)
    start = -spare.ctypes.data % _PAGE
    return spare[start : start + size]


def aligned_copy(data: bytes | memoryview) -> memoryview:
    source = memoryview(data).cast("B")
    copy = aligned_bytes(len(source)).data
    copy[:] = source
    return copy
