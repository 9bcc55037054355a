"""NumPy's .npy and .npz files. Pickles are never loaded."""

from __future__ import annotations

import zipfile
import zlib
from tokenize import TokenError

import numpy as np

from ...graph import Array
from .files import DataFile
from .sample import DataError


def read_array(file: DataFile) -> Array:
    try:
        array = np.lib.format.read_array(file.stream(), allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, TokenError, OverflowError, MemoryError) as error:
        if "allow_pickle" in str(error):
            raise DataError(
                f"{file.name} holds pickled Python objects, which are never loaded. "
                "Save a plain array of numbers with numpy.save."
            ) from None
        raise DataError(f"{file.name} is a damaged or cut-off array. Save it again.") from None
    if array.dtype.kind not in "biuf":
        raise DataError(f"{file.name} holds {array.dtype} values. Save an array of real numbers.")
    return array


def read_archive(file: DataFile) -> dict[str, DataFile]:
    """The arrays of an .npz by name, in the order saved, for `read_array` to read."""
    try:
        with zipfile.ZipFile(file.stream()) as archive:
            names = archive.namelist()
            members = {
                name.removesuffix(".npy"): archive.read(name)
                for name in names
                if name.endswith(".npy") and not name.startswith("__MACOSX/")
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        raise DataError(f"{file.name} is a damaged or cut-off archive. Save it again.") from None
    if any(name.endswith("data.pkl") for name in names):
        raise DataError(f"{file.name} is a PyTorch file. Save `tensor.numpy()` with numpy.save.")
    if not members:
        raise DataError(f"{file.name} is an archive without arrays. Write it with numpy.savez.")
    return {name: DataFile(f"{file.name}[{name!r}]", content) for name, content in members.items()}
