"""One message for each way in which a command can fail."""

from __future__ import annotations

from ..quant.inputs import DataError
from ..runtime.errors import PicoinferError
from .terminal import print_error


def report_failure(error: Exception) -> None:
    print_error(_message(error))


def _message(error: Exception) -> str:
    if isinstance(error, PicoinferError | DataError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "This machine ran out of memory. Close other programs, or use a smaller model."
    return (
        f"internal error ({type(error).__name__}: {error}). This is a bug in picoinfer: "
        "run again with PICOINFER_DEBUG=1 and report what it prints."
    )
