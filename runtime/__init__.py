"""Run `.pinf` models. This package needs only NumPy and cffi."""

from .custom import CustomCall
from .entries import EntryInfo
from .errors import (
    ConversionError,
    InputError,
    ModelFileError,
    NpuError,
    NpuFallbackWarning,
    PicoinferError,
    RunError,
)
from .interpreter import Interpreter
from .model import Model
from .placement import Placement
from .reply import Reply
from .tensors import TensorInfo
from .text_model import TextModel

__all__ = [
    "ConversionError",
    "CustomCall",
    "EntryInfo",
    "InputError",
    "Interpreter",
    "Model",
    "ModelFileError",
    "NpuError",
    "NpuFallbackWarning",
    "PicoinferError",
    "Placement",
    "Reply",
    "RunError",
    "TensorInfo",
    "TextModel",
]
