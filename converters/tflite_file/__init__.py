"""The TFLite file format: plain records of its operators, with a reader and a writer."""

from .reader import parse_tflite as parse_tflite, read_tflite as read_tflite
from .records import (
    FileTensor as FileTensor,
    Operator as Operator,
    Signature as Signature,
    Subgraph as Subgraph,
    TFLiteFile as TFLiteFile,
)
from .writer import write_tflite as write_tflite
