"""An instance's arena, in pages that suit each of its parts."""

from __future__ import annotations

import contextlib
import mmap

import numpy as np
from numpy.typing import NDArray

from .library import aligned_bytes
from .schema.container import Header

_HUGE_PAGE = 2 << 20


def allocate_arena(header: Header, size: int) -> NDArray[np.uint8]:
    """A cache gets small pages, so that it costs only the tokens that it holds.

    What follows it gets huge pages, into which direct reads are several times as fast.
    """
    if not header.cache_bytes or size < _HUGE_PAGE or not hasattr(mmap, "MADV_HUGEPAGE"):
        return aligned_bytes(size)
    try:
        pages = mmap.mmap(-1, size + _HUGE_PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except OSError:
        raise MemoryError from None
    memory = np.frombuffer(pages, np.uint8)
    cache_end = min(header.state_offset + header.state.count + header.cache_bytes, size)
    small = -(-cache_end // mmap.PAGESIZE) * mmap.PAGESIZE
    # The first huge page starts where the cache ends.
    start = -(memory.ctypes.data + small) % _HUGE_PAGE
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        if small < size:
            pages.madvise(mmap.MADV_HUGEPAGE, start + small, size - small)
    return memory[start : start + size]
