"""What the user asked of memory and storage, checked."""

from __future__ import annotations

from dataclasses import replace

from ..platforms.sizes import parse_size
from ..platforms.storage import Storage, find_storage
from ..platforms.targets import Target
from ..runtime import ConversionError
from .budget import SMALLEST, Budget


def budget_of(
    ram: int | str | None, fast_ram: int | str | None, stream_input: bool, storage: Storage | None
) -> Budget:
    most = _ram(ram)
    fast = 0 if fast_ram is None else parse_size(fast_ram, "--fast-ram")
    return Budget(most, fast, stream_input, storage)


def _ram(ram: int | str | None) -> int | None:
    if ram is None:
        return None
    return SMALLEST if str(ram).strip().lower() == "min" else parse_size(ram, "--ram")


def storage_of(
    stream: bool,
    target: Target,
    preset: str | None,
    latency: float | None,
    bandwidth: int | str | None,
    alignment: int | str | None,
) -> Storage | None:
    """`latency` is in microseconds, and `bandwidth` in bytes a second."""
    if not stream:
        if (preset, latency, bandwidth, alignment) != (None,) * 4:
            raise ConversionError("--storage and the --read flags need --stream-weights.")
        return None
    storage = find_storage(preset or ("file" if target.cache_bytes else "spi-nor"))
    if latency is not None:
        storage = replace(storage, latency=latency / 1e6)
    if bandwidth is not None:
        storage = replace(storage, bandwidth=parse_size(bandwidth, "--read-bandwidth"))
    if alignment is not None:
        storage = replace(storage, alignment=parse_size(alignment, "--read-alignment"))
    return storage
