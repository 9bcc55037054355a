"""Run `.pinf` models. This package needs only NumPy and cffi."""

from .custom import CustomCall
from .entries import EntryInfo
from .errors import ConversionError, InputError, ModelFileError, PicoinferError, RunError
from .interpreter import Interpreter
from .model import Model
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
    "PicoinferError",
    "Reply",
    "RunError",
    "TensorInfo",
    "TextModel",
]
