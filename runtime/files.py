"""Mapping model files, and writing files whole or not at all."""

from __future__ import annotations

import mmap
import os
from collections.abc import Sequence
from pathlib import Path

from .errors import ModelFileError, PicoinferError


def map_file(path: Path) -> mmap.mmap:
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except IsADirectoryError:
        raise ModelFileError(f"{path} is a folder. Give a file from `picoinfer convert`.") from None
    except OSError as error:
        raise ModelFileError(f"{path} cannot be opened: {error.strerror}.") from None
    except ValueError:
        raise ModelFileError(f"{path} is empty: copy or convert it again.") from None


def write_atomically(path: Path, *pieces: bytes | memoryview) -> None:
    """A kill or a full disk leaves the earlier file as it was, and so does a model mapping it."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(b"".join(pieces))  # a pipe or a device must not be replaced
        else:
            _replace(path.resolve(), pieces)
    except OSError as error:
        raise PicoinferError(f"{path} cannot be written: {error.strerror}.") from None


def _replace(path: Path, pieces: Sequence[bytes | memoryview]) -> None:
    partial = path.with_name(f".picoinfer-{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines(pieces)
            if path.exists():
                partial.chmod(path.stat().st_mode & 0o777)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
