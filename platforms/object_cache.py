"""Object files kept by the content that they were compiled from."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

_MOST_OBJECTS = 4000
# Larger objects are model data, which compiles quickly and is seldom seen twice.
_LARGEST_OBJECT = 200_000


def cache_folder() -> Path:
    if chosen := os.environ.get("PICOINFER_CACHE"):
        return Path(chosen) / "objects"
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base) / "picoinfer" / "objects"


class ObjectCache:
    """A cache that cannot be read or written only costs time."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._folder = cache_folder()
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._prune()

    def fetch(self, inputs: Sequence[Path], destination: Path, build: Callable[[], None]) -> None:
        """Copy the object for `inputs` to `destination`, or have `build` write it there."""
        digest = hashlib.sha256(self._command.encode())
        for path in inputs:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        kept = self._folder / f"{digest.hexdigest()[:40]}.o"
        with suppress(OSError):
            shutil.copyfile(kept, destination)
            kept.touch()
            return
        build()
        if destination.stat().st_size <= _LARGEST_OBJECT:
            with suppress(OSError):
                partial = kept.with_suffix(f".{os.urandom(4).hex()}.o")
                shutil.copyfile(destination, partial)
                partial.replace(kept)

    def _prune(self) -> None:
        entries = list(self._folder.glob("*.o"))
        if len(entries) > _MOST_OBJECTS:
            entries.sort(key=lambda path: path.stat().st_mtime)
            for path in entries[: _MOST_OBJECTS // 2]:
                path.unlink(missing_ok=True)
