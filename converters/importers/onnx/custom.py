"""Nodes that the application computes itself, given a shape rule."""

from __future__ import annotations

from collections.abc import Sequence

from flatbuffers import flexbuffers
from onnx import AttributeProto, helper

from ....graph import GraphError, Tensor
from ....graph.ops.custom import Custom
from ..options import ShapeRule
from .emitter import Emitter
from .reading import computing_dtype
from .source_node import SourceNode

_PLAIN_ATTRIBUTES = frozenset({"INT", "INTS", "FLOAT", "FLOATS", "STRING", "STRINGS"})


def translate_custom(
    node: SourceNode, emit: Emitter, name: str, rule: ShapeRule, element_types: Sequence[int]
) -> tuple[Tensor, ...]:
    """An output whose type the file does not state takes the first input's."""
    inputs = [tensor for tensor in map(node.optional, range(len(node.values))) if tensor]
    dtypes = [computing_dtype(each) if each else node.data.dtype for each in element_types]
    return emit.add_all(Custom.of(name, rule(inputs), dtypes, _options(node)), *inputs)


def _options(node: SourceNode) -> bytes:
    """The attributes as a FlexBuffers map, which is what a TFLite custom operator gets."""
    values: dict[str, object] = {}
    for name, attribute in node.attributes.items():
        if AttributeProto.AttributeType.Name(attribute.type) not in _PLAIN_ATTRIBUTES:
            raise GraphError(f"the attribute {name} must hold numbers or text")
        if attribute.type == AttributeProto.STRING:
            values[name] = node.text(name)
        elif attribute.type == AttributeProto.STRINGS:
            values[name] = node.texts(name, ())
        else:
            values[name] = helper.get_attribute_value(attribute)
    return bytes(flexbuffers.Dumps(values)) if values else b""
