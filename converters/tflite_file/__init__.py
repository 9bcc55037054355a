"""The TFLite file format: plain records of its operators, with a reader and a writer."""

from .reader import parse_tflite, read_tflite
from .records import FileTensor, Operator, Signature, Subgraph, TFLiteFile
from .writer import write_tflite

__all__ = [
    "FileTensor",
    "Operator",
    "Signature",
    "Subgraph",
    "TFLiteFile",
    "parse_tflite",
    "read_tflite",
    "write_tflite",
]
