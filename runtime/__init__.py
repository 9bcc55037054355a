"""Run `.pinf` models. This package needs only NumPy and cffi."""

from .errors import ConversionError, InputError, ModelFileError, PicoinferError, RunError
from .model import Model
from .tensors import TensorInfo

__all__ = [
    "ConversionError",
    "InputError",
    "Model",
    "ModelFileError",
    "PicoinferError",
    "RunError",
    "TensorInfo",
]
