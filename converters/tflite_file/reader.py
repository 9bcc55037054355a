"""Read a .tflite into records. Constants are views of the mapped file."""

from __future__ import annotations

import math
import mmap
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tflite

from ...graph import Array, DType, Quantization, Shape, Tensor
from ...runtime.errors import ConversionError
from ..limits import Folding, require_size
from . import schema
from .records import FileTensor, Operator, Signature, Subgraph, TFLiteFile
from .sparsity import densify

_Item = TypeVar("_Item")
_SCHEMA_VERSION = 3
# What the flatbuffers library and NumPy raise when an offset or a length is wrong.
_DAMAGE = (struct.error, IndexError, KeyError, TypeError, ValueError, OverflowError, AttributeError)
# A flatbuffer table with no fields, whose accessors give the schema's defaults.
_EMPTY_TABLE = struct.pack("<HHi", 4, 4, 4)


def read_tflite(path: Path) -> TFLiteFile:
    try:
        with path.open("rb") as stream:
            content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConversionError(f"{path} cannot be read: {cause}.") from None
    return parse_tflite(content, path.name)


def parse_tflite(content: bytes | mmap.mmap, name: str = "The model") -> TFLiteFile:
    try:
        return _Parser(content).file()
    except _DAMAGE as error:
        cause = f" ({error})" if isinstance(error, _Inconsistent) else ""
        raise ConversionError(
            f"{name} is a TFLite model that is cut off or damaged{cause}. "
            "Copy, download or export it again."
        ) from None


class _Inconsistent(ValueError):
    """Damage that can be put into words."""


class _Parser:
    def __init__(self, content: bytes | mmap.mmap) -> None:
        self._content = content
        self._model = tflite.Model.GetRootAs(content, 0)
        # Tables may share their parts, so a small damaged file could describe endless work.
        self._items_left = len(content)
        self._expansion = Folding(len(content))
        self._codes = self._list(self._model.OperatorCodes, self._model.OperatorCodesLength())

    def file(self) -> TFLiteFile:
        model = self._model
        if model.Version() != _SCHEMA_VERSION:
            raise _Inconsistent(f"its schema version is {model.Version()}")
        subgraphs = [
            self._subgraph(s) for s in self._list(model.Subgraphs, model.SubgraphsLength())
        ]
        if not subgraphs:
            raise _Inconsistent("it holds no graph")
        signatures = self._list(model.SignatureDefs, model.SignatureDefsLength())
        named = [self._signature(s, subgraphs) for s in signatures]
        return TFLiteFile(subgraphs, named, len(self._content))

    def _list(self, item: Callable[[int], _Item], length: int) -> list[_Item]:
        self._items_left -= length
        if self._items_left < 0:
            raise _Inconsistent("a list is longer than the file")
        return [item(index) for index in range(length)]

    def _subgraph(self, table: Any) -> Subgraph:
        tensors = [self._tensor(t) for t in self._list(table.Tensors, table.TensorsLength())]
        operators = self._list(table.Operators, table.OperatorsLength())
        return Subgraph(
            [self._operator(operator, tensors) for operator in operators],
            [_pick(tensors, index) for index in self._list(table.Inputs, table.InputsLength())],
            [_pick(tensors, index) for index in self._list(table.Outputs, table.OutputsLength())],
            tensors,
        )

    def _signature(self, table: Any, subgraphs: Sequence[Subgraph]) -> Signature:
        tensors = _pick(subgraphs, table.SubgraphIndex()).tensors

        def named(entries: list[Any]) -> dict[str, Tensor]:
            return {_text(entry.Name()): _pick(tensors, entry.TensorIndex()) for entry in entries}

        return Signature(
            _text(table.SignatureKey()),
            named(self._list(table.Inputs, table.InputsLength())),
            named(self._list(table.Outputs, table.OutputsLength())),
            table.SubgraphIndex(),
        )

    def _operator(self, table: Any, tensors: Sequence[Tensor]) -> Operator:
        code = _pick(self._codes, table.OpcodeIndex())
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        kind = schema.OPERATOR_NAMES.get(number, f"builtin operator {number}")
        if kind == "CUSTOM":
            kind = _text(code.CustomCode())
        if table.LargeCustomOptionsOffset() > 1:
            custom = self._span(table.LargeCustomOptionsOffset(), table.LargeCustomOptionsSize())
        else:
            custom = table.CustomOptionsAsNumpy() if table.CustomOptionsLength() else np.empty(0)
        inputs = self._list(table.Inputs, table.InputsLength())
        outputs = self._list(table.Outputs, table.OutputsLength())
        intermediates = self._list(table.Intermediates, table.IntermediatesLength())
        return Operator(
            kind,
            [None if index == -1 else _pick(tensors, index) for index in inputs],
            [_pick(tensors, index) for index in outputs],
            self._options(table, kind),
            custom.tobytes(),
            [_pick(tensors, index) for index in intermediates],
            code.Version(),
        )

    def _options(self, operator: Any, kind: str) -> dict[str, Any]:
        name = schema.options_table(kind)
        if name is None:
            return {}
        number, is_second = schema.options_number(name)
        stated = operator.BuiltinOptions2Type() if is_second else operator.BuiltinOptionsType()
        stored = operator.BuiltinOptions2() if is_second else operator.BuiltinOptions()
        table = getattr(tflite, name)()
        if stored is not None and stated == number:
            table.Init(stored.Bytes, stored.Pos)
        else:
            table.Init(_EMPTY_TABLE, 4)
        options: dict[str, Any] = {}
        for field, accessor in schema.option_fields(name).items():
            read = getattr(table, accessor)
            if hasattr(table, f"{accessor}Length"):
                options[field] = tuple(self._list(read, getattr(table, f"{accessor}Length")()))
            elif field in schema.OPTION_ENUMS:
                names = schema.enum_names(schema.OPTION_ENUMS[field])
                options[field] = names.get(read(), str(read()))
            else:
                value = read()
                options[field] = _text(value) if isinstance(value, bytes | None) else value
        return options

    def _tensor(self, table: Any) -> FileTensor:
        name = _text(table.Name())
        shape = tuple(self._list(table.Shape, table.ShapeLength()))
        signature = tuple(self._list(table.ShapeSignature, table.ShapeSignatureLength()))
        if min(shape, default=0) < 0:
            shape, signature = tuple(1 if size < 0 else size for size in shape), shape
        require_size(name, shape, 1)
        type_name = schema.TYPE_NAMES.get(table.Type(), f"type {table.Type()}")
        dtype = schema.DTYPES.get(type_name, np.dtype(_STAND_INS.get(type_name, np.int8)))
        grid = _quantization(table.Quantization(), name, shape) if dtype.kind in "iu" else None
        if grid and not all(
            np.iinfo(dtype).min <= zero <= np.iinfo(dtype).max for zero in set(grid.zero_points)
        ):
            raise _Inconsistent(f"the zero point of {name!r} lies outside {dtype}")
        data = self._constant(table, name, shape, type_name, dtype)
        if grid and (is_negative := np.signbit(table.Quantization().ScaleAsNumpy())).any():
            data = _negate_channels(name, data, grid, is_negative)
        return FileTensor(
            name,
            shape,
            dtype,
            grid,
            data,
            table.IsVariable(),
            signature if len(signature) == len(shape) and shape else None,
            "" if type_name in schema.DTYPES else type_name,
        )

    def _constant(
        self, table: Any, name: str, shape: Shape, type_name: str, dtype: DType
    ) -> Array | None:
        raw = self._buffer(table.Buffer())
        count = math.prod(shape)
        if raw.size == 0:
            return np.empty(shape, dtype) if count == 0 else None
        self._expansion.spend(name, count * dtype.itemsize)
        if type_name == "INT4":
            nibbles = np.stack([raw << 4, raw], axis=1).view(np.int8) >> 4
            values = nibbles.ravel()
        elif type_name == "BFLOAT16":
            values = (raw.view("<u2").astype(np.uint32) << 16).view(np.float32)
        elif type_name in schema.DTYPES:
            values = raw[: raw.size - raw.size % dtype.itemsize].view(dtype)
        else:
            return None
        if table.Sparsity() is not None:
            return densify(values, shape, table.Sparsity())
        if values.size < count:
            raise _Inconsistent(f"the tensor {name!r} has too few bytes for its shape")
        return values[:count].reshape(shape)

    def _buffer(self, index: int) -> Array:
        if index == 0:
            return np.empty(0, np.uint8)
        if index >= self._model.BuffersLength():
            raise _Inconsistent("a tensor names a buffer that is not there")
        buffer = self._model.Buffers(index)
        if buffer.Offset() > 1:
            return self._span(buffer.Offset(), buffer.Size())
        return np.asarray(buffer.DataAsNumpy()) if buffer.DataLength() else np.empty(0, np.uint8)

    def _span(self, offset: int, size: int) -> Array:
        """Data that lies after the flatbuffer, as it does in large models."""
        return np.frombuffer(self._content, np.uint8, size, offset)


_STAND_INS = {"BFLOAT16": np.float32, "RESOURCE": np.int32}


def _quantization(table: Any, name: str, shape: Shape) -> Quantization | None:
    if table is None or not table.ScaleLength():
        return None
    scales = table.ScaleAsNumpy()
    if not scales.any():
        return None
    # Converters give a dead channel the scale 0, which rescales just as a tiny one does.
    scales = np.where(scales == 0, np.finfo(np.float32).tiny, np.abs(scales))
    zero_points = table.ZeroPointAsNumpy() if table.ZeroPointLength() else 0
    # Old converters gave a depthwise bias its weights' axis.
    axis = 0 if len(shape) == 1 else table.QuantizedDimension()
    if scales.size > 1 and not (0 <= axis < len(shape) and shape[axis] == scales.size):
        raise _Inconsistent(f"the tensor {name!r} has {scales.size} scales for the shape {shape}")
    return Quantization.of(scales, zero_points, axis)


def _negate_channels(name: str, data: Array | None, grid: Quantization, chosen: Array) -> Array:
    """Some tools fold a negative gain into the scale. With the data negated, the bits stay."""
    if data is not None and not any(grid.zero_points):
        flags = chosen.reshape([-1 if axis == grid.axis else 1 for axis in range(data.ndim)])
        if not np.any(flags & (data == np.iinfo(data.dtype).min)):
            return np.where(flags, -data, data)
    raise _Inconsistent(f"the tensor {name!r} has a negative scale")


def _pick(items: Sequence[_Item], index: int) -> _Item:
    if not 0 <= index < len(items):
        raise _Inconsistent(f"it refers to entry {index} of {len(items)}")
    return items[index]


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
