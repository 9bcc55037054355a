"""Changing many files of a folder as one step."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CURRENT_FOLDER = -100
# RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS.
_SWAP = 2


@contextmanager
def behind_stand_in(folder: Path) -> Iterator[Path]:
    """Gives a hidden name for the folder, while a hard-linked copy of it stands in its place.

    A kill then leaves that copy. Swapping back keeps the folder itself, which may be a shell's or
    a build's. Where the system cannot link or swap, this gives the folder's own name.
    """
    folder = folder.resolve()
    hidden = folder.parent / f".picoinfer-{os.urandom(4).hex()}"
    try:
        shutil.copytree(folder, hidden, symlinks=True, copy_function=os.link)
        _swap(folder, hidden)
    except OSError:
        shutil.rmtree(hidden, ignore_errors=True)
        hidden = folder
    try:
        yield hidden
    finally:
        if hidden != folder:
            _swap(folder, hidden)
            shutil.rmtree(hidden, ignore_errors=True)


def _swap(first: Path, second: Path) -> None:
    system = ctypes.CDLL(None, use_errno=True) if sys.platform != "win32" else None
    names = bytes(first), bytes(second)
    if swap := getattr(system, "renameat2", None):
        failed = swap(_CURRENT_FOLDER, names[0], _CURRENT_FOLDER, names[1], _SWAP)
    elif swap := getattr(system, "renamex_np", None):
        failed = swap(*names, _SWAP)
    else:
        raise OSError("folders cannot be swapped here")
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
