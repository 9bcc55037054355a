"""Vela's raw output as the blob that csrc/backends/ethos_u/blob.h describes."""

from __future__ import annotations

import struct

from .vela import RawOutput

VERSION = 1
ALIGNMENT = 16
_CACHE_LINE = 32
# The driver's arguments, and the way from any multiple of 8 to the next cache line.
_SCRATCH_OVERHEAD = 56 + 24


def pack_blob(raw: RawOutput) -> bytes:
    places = (*raw.inputs, *raw.outputs)
    header = struct.pack("<4I", _npu_bytes(raw), len(raw.commands), len(raw.weights), len(places))
    header += b"".join(struct.pack("<2I", place.offset, place.size) for place in places)
    return b"".join(
        part + bytes(-len(part) % ALIGNMENT) for part in (header, raw.commands, raw.weights)
    )


def scratch_bytes(raw: RawOutput) -> int:
    return _npu_bytes(raw) + _SCRATCH_OVERHEAD


def scratch_for_vela(limit: int) -> int:
    """The most that Vela may use, for `scratch_bytes` to stay within a limit."""
    return max(limit - _SCRATCH_OVERHEAD, 0) // _CACHE_LINE * _CACHE_LINE


def _npu_bytes(raw: RawOutput) -> int:
    """Whole cache lines, so that invalidating them discards nothing of the CPU's."""
    return raw.scratch_bytes + -raw.scratch_bytes % _CACHE_LINE
