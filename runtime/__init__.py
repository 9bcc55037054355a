"""Run `.pinf` models. This package needs only NumPy and cffi."""

from .errors import ConversionError, InputError, ModelFileError, PicoinferError, RunError

__all__ = ["ConversionError", "InputError", "ModelFileError", "PicoinferError", "RunError"]
