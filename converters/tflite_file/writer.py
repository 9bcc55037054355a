"""Write records as a .tflite."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import ArrayLike, DTypeLike

from ...graph import Quantization, Tensor
from . import schema
from .records import FileTensor, Operator, Signature, Subgraph

_DATA_ALIGNMENT = 16
_LARGEST_OLD_CODE = 127
_VECTOR_OPTION_TYPES = {"boundaries": np.float32, "composite_attributes": np.uint8}


def write_tflite(*subgraphs: Subgraph, signatures: Sequence[Signature] = ()) -> bytes:
    """The bytes of a model whose first subgraph is the one that runs."""
    return _Writer().model(subgraphs, signatures)


def _tensor_indices(subgraph: Subgraph) -> dict[Tensor, int]:
    tensors: list[Tensor | None] = [*subgraph.tensors, *subgraph.inputs]
    for operator in subgraph.operators:
        tensors += [*operator.inputs, *operator.outputs, *operator.intermediates]
    distinct = dict.fromkeys(tensor for tensor in (*tensors, *subgraph.outputs) if tensor)
    return {tensor: index for index, tensor in enumerate(distinct)}


class _Writer:
    """Each method writes one table or vector, and gives its offset."""

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()
        self._buffers = [self._table("Buffer")]
        self._codes: dict[tuple[str, int], int] = {}

    def model(self, subgraphs: Sequence[Subgraph], signatures: Sequence[Signature]) -> bytes:
        graphs = self._tables([self._subgraph(subgraph) for subgraph in subgraphs])
        entries = [self._signature(entry, subgraphs[entry.subgraph]) for entry in signatures]
        root = self._table(
            "Model",
            Version=3,
            Subgraphs=graphs,
            OperatorCodes=self._tables([self._code(*code) for code in self._codes]),
            Buffers=self._tables(self._buffers),
            SignatureDefs=self._tables(entries),
            Description=self._builder.CreateString("picoinfer"),
        )
        self._builder.Finish(root, schema.IDENTIFIER)
        return bytes(self._builder.Output())

    def _subgraph(self, subgraph: Subgraph) -> int:
        indices = _tensor_indices(subgraph)
        return self._table(
            "SubGraph",
            Tensors=self._tables([self._tensor(tensor) for tensor in indices]),
            Inputs=self._references(subgraph.inputs, indices),
            Outputs=self._references(subgraph.outputs, indices),
            Operators=self._tables([self._operator(each, indices) for each in subgraph.operators]),
        )

    def _signature(self, signature: Signature, subgraph: Subgraph) -> int:
        indices = _tensor_indices(subgraph)

        def entries(named: Mapping[str, Tensor]) -> int:
            names = [(self._builder.CreateString(name), indices[named[name]]) for name in named]
            return self._tables([self._table("TensorMap", Name=n, TensorIndex=i) for n, i in names])

        return self._table(
            "SignatureDef",
            Inputs=entries(signature.inputs),
            Outputs=entries(signature.outputs),
            SignatureKey=self._builder.CreateString(signature.key),
            SubgraphIndex=signature.subgraph,
        )

    def _code(self, kind: str, version: int) -> int:
        is_custom = kind not in schema.BUILTIN_CODES
        number = schema.BUILTIN_CODES["CUSTOM" if is_custom else kind]
        return self._table(
            "OperatorCode",
            DeprecatedBuiltinCode=min(number, _LARGEST_OLD_CODE),
            BuiltinCode=number,
            CustomCode=self._builder.CreateString(kind) if is_custom else None,
            Version=version,
        )

    def _operator(self, operator: Operator, indices: Mapping[Tensor, int]) -> int:
        fields = {}
        if table := schema.options_table(operator.kind):
            number, is_second = schema.options_number(table)
            union = "BuiltinOptions2" if is_second else "BuiltinOptions"
            fields = {f"{union}Type": number, union: self._options(table, operator.options)}
        elif operator.options:
            raise ValueError(f"{operator.kind} takes no builtin options")
        if operator.custom_options:
            fields["CustomOptions"] = self._bytes(operator.custom_options)
        return self._table(
            "Operator",
            OpcodeIndex=self._codes.setdefault((operator.kind, operator.version), len(self._codes)),
            Inputs=self._references(operator.inputs, indices),
            Outputs=self._references(operator.outputs, indices),
            Intermediates=self._references(operator.intermediates, indices),
            **fields,
        )

    def _options(self, table: str, options: Mapping[str, Any]) -> int:
        accessors = schema.option_fields(table)
        fields = {}
        for name, value in options.items():
            if name not in accessors:
                raise ValueError(f"{table} has no field {name!r}, only {', '.join(accessors)}")
            if name in schema.OPTION_ENUMS:
                value = getattr(schema.OPTION_ENUMS[name], value)
            elif isinstance(value, str):
                value = self._builder.CreateString(value)
            elif isinstance(value, Sequence):
                value = self._numbers(value, _VECTOR_OPTION_TYPES.get(name, np.int32))
            fields[accessors[name]] = value
        return self._table(table, **fields)

    def _tensor(self, tensor: Tensor) -> int:
        if not isinstance(tensor, FileTensor):
            tensor = FileTensor(**vars(tensor))
        type_name = tensor.special_type or tensor.dtype.name.upper()
        if tensor.data is not None:
            self._buffers.append(self._table("Buffer", Data=self._bytes(_stored_bytes(tensor))))
        return self._table(
            "Tensor",
            Name=self._builder.CreateString(tensor.name),
            Shape=self._numbers(tensor.shape, np.int32),
            ShapeSignature=self._numbers(tensor.signature, np.int32) if tensor.signature else None,
            Type=getattr(tflite.TensorType, type_name),
            Buffer=len(self._buffers) - 1 if tensor.is_constant else 0,
            Quantization=self._quantization(tensor.quantization) if tensor.quantization else None,
            IsVariable=tensor.is_variable,
        )

    def _quantization(self, quantization: Quantization) -> int:
        return self._table(
            "QuantizationParameters",
            Scale=self._numbers(quantization.scales, np.float32),
            ZeroPoint=self._numbers(quantization.zero_points, np.int64),
            QuantizedDimension=quantization.axis,
        )

    def _table(self, name: str, /, **fields: Any) -> int:
        getattr(tflite, f"{name}Start")(self._builder)
        for field, value in fields.items():
            if value is not None:
                getattr(tflite, f"{name}Add{field}")(self._builder, value)
        return int(self._builder.EndObject())

    def _tables(self, offsets: Sequence[int]) -> int:
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())

    def _references(self, tensors: Sequence[Tensor | None], indices: Mapping[Tensor, int]) -> int:
        return self._numbers([indices[tensor] if tensor else -1 for tensor in tensors], np.int32)

    def _numbers(self, values: ArrayLike, dtype: DTypeLike) -> int:
        return int(self._builder.CreateNumpyVector(np.array(values, dtype)))

    def _bytes(self, data: bytes) -> int:
        self._builder.Prep(_DATA_ALIGNMENT, len(data))
        return int(self._builder.CreateByteVector(data))


def _stored_bytes(tensor: FileTensor) -> bytes:
    if tensor.special_type == "INT4":
        nibbles = np.pad(tensor.value.ravel(), (0, tensor.size % 2)).astype(np.uint8) & 15
        return bytes((nibbles[::2] | nibbles[1::2] << 4).tobytes())
    if tensor.special_type == "BFLOAT16":
        return bytes((tensor.value.view(np.uint32) >> 16).astype("<u2").tobytes())
    return tensor.value.tobytes()
