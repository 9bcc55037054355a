"""Run `.pinf` models. This package needs only NumPy and cffi."""

from .custom import CustomCall
from .description import (
    BufferInfo,
    CurvePoint,
    Description,
    NpuReport,
    OperatorInfo,
    PartitionInfo,
    Placement,
    StageInfo,
)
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
from .interpreter import Interpreter, SignatureRunner
from .model import Model
from .reply import Reply
from .tensors import TensorInfo
from .text_model import TextModel

__all__ = [
    "BufferInfo",
    "ConversionError",
    "CurvePoint",
    "CustomCall",
    "Description",
    "EntryInfo",
    "InputError",
    "Interpreter",
    "Model",
    "ModelFileError",
    "NpuError",
    "NpuFallbackWarning",
    "NpuReport",
    "OperatorInfo",
    "PartitionInfo",
    "PicoinferError",
    "Placement",
    "Reply",
    "RunError",
    "SignatureRunner",
    "StageInfo",
    "TensorInfo",
    "TextModel",
]
