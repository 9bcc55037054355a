"""Arrays that hold many samples, read a piece at a time."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from ...graph import Array, DType, Shape
from .arrays import read_array
from .files import DataFile
from .sample import DataError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
# Takes rising indices and a length, and gives those pieces of the flattened array.
PieceReader = Callable[[Sequence[int], int], Iterator[Array]]

_DAMAGE = (ValueError, TypeError, SyntaxError, TokenError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Stack:
    name: str
    shape: Shape
    dtype: DType
    read: PieceReader

    @classmethod
    def of(cls, name: str, values: Any) -> Stack:
        try:
            array = np.asarray(values)
        except (ValueError, TypeError) as error:
            raise DataError(f"{name} is no array: {error}") from None
        if array.dtype.kind not in "biuf":
            raise DataError(f"{name} holds {array.dtype} values. Give an array of real numbers.")
        return cls(name, array.shape, array.dtype, partial(_pieces_of, array))

    @classmethod
    def stored(cls, name: str, opener: Opener) -> Stack:
        """A .npy file, of which only the header is read now."""
        with _diagnosed(name), opener() as stream:
            shape, is_fortran, dtype = _read_header(stream)
            if is_fortran or dtype.kind not in "biuf":
                # The samples of a Fortran array are interleaved. Other kinds are refused there.
                stream.seek(0)
                return cls.of(name, read_array(DataFile(name, stream.read())))
        return cls(name, shape, dtype, partial(_stored_pieces, name, opener, dtype))

    def whole(self) -> Array:
        return next(self.read([0], math.prod(self.shape))).reshape(self.shape)


def archived_stacks(name: str, opener: Opener) -> dict[str, Callable[[], Stack]]:
    """The arrays of an .npz by name. Those that are not asked for are never looked at."""

    @contextmanager
    def open_member(member: str) -> Iterator[IO[bytes]]:
        with opener() as file, zipfile.ZipFile(file) as archive, archive.open(member) as stream:
            yield stream

    with _diagnosed(name), opener() as file, zipfile.ZipFile(file) as archive:
        members = archive.namelist()
    if any(member.endswith("data.pkl") for member in members):
        raise DataError(f"{name} is a PyTorch file. Save `tensor.numpy()` with numpy.save.")
    stacks: dict[str, Callable[[], Stack]] = {}
    for member in members:
        if member.endswith(".npy") and not member.startswith("__MACOSX/"):
            key = member.removesuffix(".npy")
            stacks[key] = partial(Stack.stored, f"{name}[{key!r}]", partial(open_member, member))
    if not stacks:
        raise DataError(f"{name} is an archive without arrays. Unpack it, or use numpy.savez.")
    return stacks


@contextmanager
def _diagnosed(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except _DAMAGE:
        raise DataError(f"{name} is damaged or cut off. Save it again.") from None
    except (OSError, RuntimeError) as error:
        raise DataError(f"{name} cannot be read: {getattr(error, 'strerror', error)}.") from None


def _read_header(stream: IO[bytes]) -> tuple[Shape, bool, DType]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def _pieces_of(array: Array, indices: Sequence[int], length: int) -> Iterator[Array]:
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    return (flat[index * length : (index + 1) * length] for index in indices)


def _stored_pieces(
    name: str, opener: Opener, dtype: DType, indices: Sequence[int], length: int
) -> Iterator[Array]:
    with _diagnosed(name), opener() as stream:
        _read_header(stream)
        start, size = stream.tell(), length * dtype.itemsize
        for index in indices:
            stream.seek(start + index * size)
            yield np.frombuffer(stream.read(size), dtype, length)
