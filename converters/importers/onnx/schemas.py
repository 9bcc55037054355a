"""What ONNX's own operator schemas say about a node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from onnx import (
    AttributeProto,
    FunctionProto,
    NodeProto,
    OperatorSetIdProto,
    TypeProto,
    defs,
    helper,
)
from onnx.shape_inference import InferenceError

from ....graph import GraphError, Tensor
from .source_node import SourceNode

# Before 7, operators broadcast by other rules.
OLDEST_OPSET = 7
NEWEST_OPSET = 29
_KINDS = {"f": "float", "i": "int", "u": "int", "b": "bool"}


def opsets(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}


def opset_of(node: NodeProto, versions: Mapping[str, int]) -> int:
    if _domain(node.domain) == "" and "" not in versions:
        raise GraphError("the model names no version of the default operator set")
    return versions.get(_domain(node.domain), 1)


def full_name(node: NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node.domain) else str(node.op_type)


def default_attributes(node: NodeProto, opset: int) -> dict[str, AttributeProto]:
    """Also refuses a version, or a count of inputs, that the translations were not written for."""
    schema = _schema(node, opset)
    if schema is None:
        return {}
    if schema.since_version > NEWEST_OPSET or opset > max(NEWEST_OPSET, defs.onnx_opset_version()):
        raise GraphError(f"opset {opset} is too new: export with opset {NEWEST_OPSET} or older")
    if opset < OLDEST_OPSET and _schema(node, OLDEST_OPSET).since_version > opset:
        raise GraphError(f"opset {opset} is too old: raise it with onnx.version_converter")
    if len(node.input) > schema.max_input:
        raise GraphError(f"it has {len(node.input)} inputs, but takes at most {schema.max_input}")
    stated = {name: attribute.default_value for name, attribute in schema.attributes.items()}
    return {name: default for name, default in stated.items() if default.type}


def require_suitable_data(node: NodeProto, data: object) -> None:
    """Whether the first input is real, whole or bool must suit the operator's newest version."""
    if isinstance(data, Tensor) and data.dtype.kind in _KINDS:
        allowed = _data_types(node.op_type, _domain(node.domain))
        if allowed and _KINDS[data.dtype.kind] not in allowed:
            raise GraphError(f"ONNX does not define it for {data.dtype}")


@cache
def _data_types(name: str, domain: str) -> str:
    try:
        return " ".join(
            each for stated in defs.get_schema(name, domain).inputs[:1] for each in stated.types
        )
    except defs.SchemaError:
        return ""


def same_value(attribute: AttributeProto, default: AttributeProto | None) -> bool:
    if default is None or attribute.type != default.type:
        return False
    return bool(helper.get_attribute_value(attribute) == helper.get_attribute_value(default))


def definition(node: NodeProto, source: SourceNode) -> FunctionProto:
    """The function that defines an operator by simpler ones."""
    schema = _schema(node, source.opset)
    if schema is None:
        raise GraphError(f"the installed onnx package does not define it in opset {source.opset}")
    for name in source.attributes.keys() - schema.attributes.keys():
        raise GraphError(f"the attribute {name} is not supported")
    body = _serialized_definition(schema, node, source)
    if not body:
        raise GraphError("ONNX defines no result for these inputs and attributes")
    function: FunctionProto = FunctionProto.FromString(body)
    return function


def _serialized_definition(schema: Any, node: NodeProto, source: SourceNode) -> bytes:
    if not schema.has_context_dependent_function:
        version = _nearest(schema.function_opset_versions, source.opset)
        return bytes(schema.get_function_with_opset_version(version))
    resolved = NodeProto(
        op_type=node.op_type,
        input=[
            name if value is not None else ""
            for name, value in zip(node.input, source.values, strict=True)
        ],
        output=node.output,
        attribute=source.attributes.values(),
    )
    types = [
        helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        if isinstance(value, Tensor)
        else TypeProto()
        for value in source.values
    ]
    try:
        body = schema.get_context_dependent_function_with_opset_version(
            _nearest(schema.context_dependent_function_opset_versions, source.opset),
            resolved.SerializeToString(),
            [each.SerializeToString() for each in types],
        )
    except (RuntimeError, InferenceError):
        return b""
    return bytes(body)


def _nearest(versions: Sequence[int], opset: int) -> int:
    return max((version for version in versions if version <= opset), default=min(versions))


def _schema(node: NodeProto, opset: int) -> Any:
    try:
        return defs.get_schema(node.op_type, opset, _domain(node.domain))
    except defs.SchemaError:
        return None


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name
