"""Names and numbers from the published schema, which the `tflite` package carries."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import numpy as np
import tflite

IDENTIFIER = b"TFL3"


def enum_names(enum: Any) -> dict[int, str]:
    return {number: name for name, number in vars(enum).items() if isinstance(number, int)}


OPERATOR_NAMES = enum_names(tflite.BuiltinOperator)
BUILTIN_CODES = {name: code for code, name in OPERATOR_NAMES.items()}
TYPE_NAMES = enum_names(tflite.TensorType)
DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(name.lower())
    for name in TYPE_NAMES.values()
    if name == "BOOL" or re.fullmatch(r"(U?INT|FLOAT|COMPLEX)(8|16|32|64|128)", name)
}

OPTION_ENUMS = {
    "fused_activation_function": tflite.ActivationFunctionType,
    "in_data_type": tflite.TensorType,
    "kernel_type": tflite.LSTMKernelType,
    "mode": tflite.MirrorPadMode,
    "out_data_type": tflite.TensorType,
    "out_type": tflite.TensorType,
    "output_type": tflite.TensorType,
    "padding": tflite.Padding,
    "quantized_bias_type": tflite.TensorType,
    "weights_format": tflite.FullyConnectedOptionsWeightsFormat,
}

# Most options tables are named after their operator. These are not.
_SHARED_TABLES = {
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "L2_NORMALIZATION": "L2NormOptions",
    "L2_POOL_2D": "Pool2DOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MEAN": "ReducerOptions",
    "REDUCE_ALL": "ReducerOptions",
    "REDUCE_ANY": "ReducerOptions",
    "REDUCE_MAX": "ReducerOptions",
    "REDUCE_MIN": "ReducerOptions",
    "REDUCE_PROD": "ReducerOptions",
    "STABLEHLO_COMPOSITE": "StableHLOCompositeOptions",
    "SUM": "ReducerOptions",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNNOptions",
}
_TABLES = {name.upper(): name for name in enum_names(tflite.BuiltinOptions).values()}


def options_table(kind: str) -> str | None:
    """The name of a builtin operator's options table, if it has one."""
    if kind not in BUILTIN_CODES:
        return None
    return _SHARED_TABLES.get(kind) or _TABLES.get(kind.replace("_", "") + "OPTIONS")


def options_number(table: str) -> tuple[int, bool]:
    """A table's number in its union, and whether that is the schema's second union."""
    if hasattr(tflite.BuiltinOptions, table):
        return getattr(tflite.BuiltinOptions, table), False
    return getattr(tflite.BuiltinOptions2, table), True


@cache
def option_fields(table: str) -> dict[str, str]:
    """From each field's name in the schema to its accessor's: "stride_w" to "StrideW"."""
    accessors = [
        name for name in vars(getattr(tflite, table)) if hasattr(tflite, f"{table}Add{name}")
    ]
    return {re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(): name for name in accessors}
