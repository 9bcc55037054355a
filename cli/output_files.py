"""Keep results from replacing something that the user still needs."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.errors import InputError


@dataclass(frozen=True)
class FileType:
    suffixes: tuple[str, ...]
    magic: bytes


PINF = FileType((".pinf",), b"PINF")
NPZ = FileType((".npz",), b"PK")
PROFILE = FileType((".json",), b'{\n "picoinfer_profile"')
HTML = FileType((".html", ".htm"), b"<!doctype html>")


def check_output(path: Path, file_type: FileType, inputs: Iterable[str | Path | None]) -> None:
    """Call before the work starts. Only an earlier result of the same type may be replaced."""
    if path.is_dir():
        example = path / f"out{file_type.suffixes[0]}"
        raise InputError(f"{path} is a folder. Name a file, such as {example}.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    if not path.is_file():
        return
    if any(source and os.path.exists(source) and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another output name.")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Choose another output name.")
    with path.open("rb") as existing:
        head = existing.read(len(file_type.magic))
    if head not in (b"", file_type.magic) and path.suffix.lower() not in file_type.suffixes:
        raise InputError(
            f"{path} exists and is no {file_type.suffixes[0]} file. "
            "Choose another output name, or delete it first."
        )


def npz_bytes(names: Sequence[str], arrays: Sequence[NDArray[Any]]) -> bytes:
    """Unlike numpy.savez, this takes any name, and keeps every array when names repeat."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, (name, array) in enumerate(zip(names, arrays, strict=True)):
            key = name.replace("\0", "") or f"output_{index}"
            while f"{key}.npy" in archive.namelist():
                key = f"{key}_{index}"
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()
