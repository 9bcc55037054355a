"""Tell data files apart by content, and find them in folders."""

from __future__ import annotations

import io
import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from PIL import Image

from .sample import DataError

_TO_WAV = "Convert it to WAV, for example with `ffmpeg -i FILE out.wav`."
_WHAT_TO_GIVE = "Give a .npy, an .npz, a picture or a WAV file."
_TO_JPEG = "Export it as JPEG or PNG."
# Offset, leading bytes, and what to tell the user.
_PLACEHOLDERS = (
    (0, b"version https://git-lfs", "is a Git LFS pointer, not the data. Run `git lfs pull`."),
    (0, b"<!doctype html", "is a web page, not the data. Download the raw file again."),
    (0, b"<html", "is a web page, not the data. Download the raw file again."),
)
_OTHER_FILES = (
    *_PLACEHOLDERS,
    (0, b"\x80", "is a Python pickle, which is never loaded. Save the array with numpy.save."),
    (0, b"\x89hdf", "is an HDF5 file. Save the array with numpy.save."),
    (0, b"\x1f\x8b", "is compressed with gzip. Unpack it first."),
    (0, b"id3", f"is an MP3 file. {_TO_WAV}"),
    (0, b"\xff\xfb", f"is an MP3 file. {_TO_WAV}"),
    (0, b"flac", f"is a FLAC file. {_TO_WAV}"),
    (0, b"oggs", f"is an Ogg file. {_TO_WAV}"),
    (4, b"ftypm4a", f"is an M4A file. {_TO_WAV}"),
    (4, b"ftyphei", f"is a HEIC picture. {_TO_JPEG}"),
    (0, b"\xff\xd8\xff", "is a damaged or cut-off JPEG. Copy it again."),
    (0, b"\x89png", "is a damaged or cut-off PNG. Copy it again."),
    (0, b"pinf", f"is a model, not data. {_WHAT_TO_GIVE}"),
    (4, b"tfl3", f"is a model, not data. {_WHAT_TO_GIVE}"),
)
_PICTURE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "JPEG2000")


class Kind(Enum):
    ARRAY = auto()
    ARCHIVE = auto()
    PICTURE = auto()
    SOUND = auto()


@dataclass(frozen=True)
class DataFile:
    """A file's bytes, read once so that a pipe serves as well."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: str | Path) -> DataFile:
        try:
            content = Path(path).read_bytes()
        except FileNotFoundError:
            raise DataError(f"{path} does not exist. Check the path.") from None
        except IsADirectoryError:
            raise DataError(f"{path} is a folder. Name a file in it.") from None
        except OSError as error:
            raise DataError(f"{path} cannot be read: {error.strerror}.") from None
        if not content:
            raise DataError(f"{path} is empty. Save or copy it again.")
        return cls(str(path), content)

    def stream(self) -> io.BytesIO:
        return io.BytesIO(self.content)

    def open_picture(self) -> Image.Image:
        Image.init()
        formats = [name for name in _PICTURE_FORMATS if name in Image.OPEN]
        return Image.open(self.stream(), formats=formats)

    def kind(self) -> Kind:
        """Raises a `DataError` that says what the file is, if it is none that can be read."""
        if self.content.startswith(b"\x93NUMPY"):
            return Kind.ARRAY
        if self.content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return Kind.ARCHIVE
        if self.content.startswith((b"RIFF", b"RIFX", b"RF64")) and self.content[8:12] == b"WAVE":
            return Kind.SOUND
        try:
            self.open_picture().close()
        except Image.DecompressionBombError:
            raise DataError(f"{self.name} has too many pixels. Scale it down first.") from None
        except (OSError, ValueError):
            raise DataError(f"{self.name} {self._diagnosis()}") from None
        return Kind.PICTURE

    def refuse_placeholder(self) -> None:
        """For text, which has no signature of its own to tell it from a failed download."""
        for _, magic, message in _PLACEHOLDERS:
            if self.content[:256].lstrip().lower().startswith(magic):
                raise DataError(f"{self.name} {message}")

    def _diagnosis(self) -> str:
        head = self.content[:256].lstrip().lower()
        raw_head = self.content[:256].lower()
        for offset, magic, message in _OTHER_FILES:
            if (raw_head if offset else head).startswith(magic, offset):
                return message
        return f"is in no format that picoinfer reads. {_WHAT_TO_GIVE}"


@dataclass(frozen=True)
class SampleFiles:
    paths: tuple[Path, ...]
    skipped: tuple[Path, ...]


def find_samples(folder: Path) -> SampleFiles:
    """The data files under a folder, in name order. Hidden and other files are skipped."""
    paths, skipped, refusals = [], [], []
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if hidden or not path.is_file():
                skipped.append(path)
            elif refusal := _refusal(path):
                skipped.append(path)
                refusals.append(refusal)
            else:
                paths.append(path)
    if not paths:
        mend = f"For one, {min(refusals)}" if refusals else "Check the path."
        raise DataError(f"{folder} holds no pictures, WAV files or arrays. {mend}")
    return SampleFiles(tuple(sorted(paths)), tuple(sorted(skipped)))


def _refusal(path: Path) -> str | None:
    try:
        DataFile.read(path).kind()
    except DataError as error:
        return str(error)
    return None
