"""Read an ONNX file and the tensors that it holds or points to."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto, SparseTensorProto, TensorProto, helper, numpy_helper

from ....graph import Array, DType, GraphError
from ....runtime.errors import ConversionError
from ...limits import Folding

FLOAT = np.dtype(np.float32)

# Only DequantizeLinear reads these.
SUB_BYTE_TYPES = frozenset({"int4", "uint4", "int2", "uint2"})

# Every float type is computed in float32.
_DTYPES: dict[int, type] = {
    TensorProto.FLOAT: np.float32,
    TensorProto.FLOAT16: np.float32,
    TensorProto.BFLOAT16: np.float32,
    TensorProto.DOUBLE: np.float32,
    TensorProto.BOOL: np.bool_,
    TensorProto.INT8: np.int8,
    TensorProto.INT16: np.int16,
    TensorProto.INT32: np.int32,
    TensorProto.INT64: np.int64,
    TensorProto.UINT8: np.uint8,
    TensorProto.UINT16: np.uint16,
    TensorProto.UINT32: np.uint32,
    TensorProto.UINT64: np.uint64,
}


def type_name(element_type: int) -> str:
    if element_type not in TensorProto.DataType.values():
        return f"number {element_type}"
    return str(TensorProto.DataType.Name(element_type)).lower()


def computing_dtype(element_type: int) -> DType:
    if element_type not in _DTYPES:
        raise GraphError(f"the type {type_name(element_type)} is not supported")
    return np.dtype(_DTYPES[element_type])


def read_model(path: Path) -> ModelProto:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise ConversionError(f"cannot read {path}: {error.strerror}") from None
    except (DecodeError, UnicodeDecodeError):
        raise damaged(path, "it is cut short or is not ONNX") from None
    if not model.graph.output or not model.opset_import:
        raise damaged(path, "it has no outputs or no operator set")
    # protobuf gives bytes for a name that is not UTF-8.
    if not all(isinstance(value.name, str) for value in (*model.graph.input, *model.graph.output)):
        raise damaged(path, "the name of an input or output is not text")
    return model


def damaged(path: Path, cause: str) -> ConversionError:
    return ConversionError(f"{path.name} is damaged: {cause}. Download or export it again.")


class TensorReader:
    """Decodes tensors. External data must lie in the model's folder, or below it."""

    def __init__(self, model_path: Path) -> None:
        self._model_path = model_path
        self.folding = Folding(model_path.stat().st_size)
        self._data_files: set[Path] = set()

    def read(self, proto: TensorProto | SparseTensorProto) -> Array:
        if isinstance(proto, SparseTensorProto):
            return self._densified(proto)
        is_sub_byte = type_name(proto.data_type) in SUB_BYTE_TYPES
        dtype = None if is_sub_byte else computing_dtype(proto.data_type)
        if min(proto.dims, default=0) < 0:
            raise damaged(self._model_path, f"the tensor {proto.name!r} has a negative size")
        if proto.data_location == TensorProto.EXTERNAL:
            raw = self._external_bytes(proto)
            proto = TensorProto(
                name=proto.name, dims=proto.dims, data_type=proto.data_type, raw_data=raw
            )
        try:
            stored = numpy_helper.to_array(proto)
        except (ValueError, TypeError, OverflowError):
            cause = f"the data of {proto.name!r} does not fill its shape"
            raise damaged(self._model_path, cause) from None
        with np.errstate(over="ignore"):
            return stored if dtype is None else stored.astype(dtype, copy=False)

    def _densified(self, proto: SparseTensorProto) -> Array:
        values, indices = self.read(proto.values), self.read(proto.indices)
        self.folding.spend(proto.values.name, math.prod(map(abs, proto.dims)) * values.itemsize)
        dense = np.zeros(tuple(proto.dims), values.dtype)
        if indices.ndim == 1:
            dense.flat[indices] = values
        else:
            dense[tuple(indices.T)] = values
        return dense

    def _external_bytes(self, proto: TensorProto) -> bytes:
        entries = {entry.key: entry.value for entry in proto.external_data}
        path = self._external_path(entries.get("location", ""))
        itemsize = helper.tensor_dtype_to_np_dtype(proto.data_type).itemsize
        try:
            offset = int(entries.get("offset", 0))
            length = int(entries.get("length", math.prod(proto.dims) * itemsize))
        except ValueError:
            raise damaged(self._model_path, f"the place of {proto.name!r} is no number") from None
        try:
            if min(offset, length) < 0 or offset + length > path.stat().st_size:
                raise damaged(path, f"it ends before the weights {proto.name!r} do")
            if path not in self._data_files:
                self._data_files.add(path)
                self.folding.credit(path.stat().st_size)
            self.folding.spend(proto.name, length)
            with path.open("rb") as file:
                file.seek(offset)
                return file.read(length)
        except OSError as error:
            raise ConversionError(f"cannot read {path}: {error.strerror}") from None

    def _external_path(self, location: str) -> Path:
        model = self._model_path
        path = (model.parent / location).resolve()
        # A download cache links both files to one store, so the model's real folder counts too.
        folders = (model.parent.resolve(), model.resolve().parent)
        escapes = Path(location).is_absolute() or ".." in Path(location).parts
        if escapes or not any(path.is_relative_to(folder) for folder in folders):
            raise ConversionError(
                f"{model.name} keeps weights in {location!r}, outside its own folder, which is "
                "never read. Save the model again with its data beside it."
            )
        if not path.is_file():
            raise ConversionError(
                f"{model.name} keeps its weights in {location!r}, which is missing. "
                f"Put that file in {folders[0]}."
            )
        return path
