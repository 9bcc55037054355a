"""Walk a graph's nodes, entering subgraphs and functions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
)

from ....graph import GraphError, Tensor
from ...limits import require_few_operators, require_shallow
from ..options import ShapeRule
from . import schemas
from .custom import translate_custom
from .emitter import Emitter
from .operators import OPERATORS
from .ordering import names_read, running_order, subgraphs
from .reading import SUB_BYTE_TYPES, TensorReader
from .refusals import Refusals
from .source_node import SourceNode, Value

# Nodes that are visited for each operator allowed, since much of an export folds away.
_VISITS_PER_OPERATOR = 2
# What NumPy and unpacking raise when a node's inputs and attributes contradict each other.
_MALFORMED = (ArithmeticError, LookupError, MemoryError, TypeError, ValueError)


class Blocked(Exception):
    """A value comes from a node that was refused already."""


# Initializers are decoded when they are first read.
_Entry = Value | TensorProto | SparseTensorProto | Blocked


@dataclass(frozen=True)
class _Scope:
    values: ChainMap[str, _Entry]
    opsets: Mapping[str, int]
    # Inside a function, the attributes of the node that called it.
    arguments: Mapping[str, AttributeProto]
    prefix: str = ""
    depth: int = 0
    # Inside ONNX's definition of an operator, a refusal is that operator's.
    is_expansion: bool = False


class Translator:
    def __init__(
        self, model: ModelProto, reader: TensorReader, custom_ops: Mapping[str, ShapeRule]
    ) -> None:
        self.emit = Emitter(reader.folding)
        self.refusals = Refusals()
        # The source's name for each tensor that has one.
        self.names: dict[Tensor, str] = {}
        self._model = model
        self._node_count = 0
        self._reader = reader
        self._custom_ops = custom_ops
        self._functions = {
            (each.domain, each.name, each.overload): each for each in model.functions
        }
        self._unchecked_functions = dict(self._functions)

    def run(self, inputs: Mapping[str, Tensor]) -> list[Value]:
        scope = _Scope(ChainMap(), schemas.opsets(self._model.opset_import), {})
        return self._run_graph(self._model.graph, inputs, scope)

    def _run_graph(
        self, graph: GraphProto, inputs: Mapping[str, Value], outer: _Scope
    ) -> list[Value]:
        own: dict[str, _Entry] = {data.name: data for data in graph.initializer}
        own.update((data.values.name, data) for data in graph.sparse_initializer)
        own.update(inputs)
        scope = replace(outer, values=outer.values.new_child(own))
        return self._run_nodes(graph.node, [value.name for value in graph.output], scope)

    def _run_nodes(
        self, nodes: Sequence[NodeProto], outputs: Sequence[str], scope: _Scope
    ) -> list[Value]:
        require_shallow(scope.depth)
        ordered = running_order(nodes, outputs)
        self._node_count += len(ordered) + 1
        require_few_operators(self._node_count // _VISITS_PER_OPERATOR)
        used = {name for node in ordered for name in names_read(node)}.union(outputs)
        for node in ordered:
            results: Iterable[_Entry] = [Blocked()] * len(node.output)
            try:
                results = self._run_node(node, [name in used for name in node.output], scope)
            except Blocked:
                self._refuse_unsupported(node, scope.prefix)
            except _MALFORMED as error:
                if scope.is_expansion:
                    raise
                cause = str(error) if isinstance(error, GraphError) else "the node is malformed"
                self.refusals.add(schemas.full_name(node), scope.prefix + _label(node), cause)
            scope.values.update(zip(node.output, results, strict=False))
        return [self._look_up(name, scope) for name in outputs]

    def _look_up(self, name: str, scope: _Scope) -> Value:
        if not name:
            return None
        holder = next((values for values in scope.values.maps if name in values), None)
        if holder is None:
            raise GraphError(f"nothing computes {name!r}")
        entry = holder[name]
        if isinstance(entry, Blocked):
            raise Blocked
        if isinstance(entry, TensorProto | SparseTensorProto):
            entry = holder[name] = Tensor.constant(str(name), self._reader.read(entry))
        return entry

    def _run_node(self, node: NodeProto, wanted: Sequence[bool], scope: _Scope) -> Sequence[Value]:
        name = schemas.full_name(node)
        function = self._functions.get((node.domain, node.op_type, node.overload))
        if function is None and not self._is_known(node):
            if scope.is_expansion:
                raise GraphError(f"it needs {name}, which is not supported")
            raise Blocked
        inner = replace(scope, prefix=f"{scope.prefix}{_label(node)}/", depth=scope.depth + 1)
        if not scope.is_expansion:
            self.emit.stem = scope.prefix + _label(node)
        source = SourceNode(
            node.op_type,
            scope.prefix + _label(node),
            schemas.opset_of(node, scope.opsets),
            [self._look_up(name, scope) for name in node.input],
            wanted,
            _attributes(node, scope.arguments),
            self._reader,
            lambda graph, values: self._run_graph(graph, _bound(graph, values), inner),
        )
        results: Sequence[Value]
        if custom := self._custom_name(node):
            types = [self._stated_type(output) for output in node.output]
            results = translate_custom(source, self.emit, custom, self._custom_ops[custom], types)
        elif function is not None and (node.domain or name not in OPERATORS):
            results = self._call(function, source, {}, inner)
        else:
            results = self._translate(node, source, inner)
        if any(wanted[len(results) :]):
            raise GraphError(f"its output {node.output[len(results)]!r} is not supported")
        for output, result in zip(node.output, results, strict=False):
            if isinstance(result, Tensor) and output and not scope.is_expansion:
                self.names.setdefault(result, scope.prefix + output)
        return results

    def _custom_name(self, node: NodeProto) -> str | None:
        names = (schemas.full_name(node), node.op_type)
        return next((name for name in names if name in self._custom_ops), None)

    def _is_known(self, node: NodeProto) -> bool:
        return schemas.full_name(node) in OPERATORS or self._custom_name(node) is not None

    def _stated_type(self, name: str) -> int:
        stated = (*self._model.graph.value_info, *self._model.graph.output)
        return next((each.type.tensor_type.elem_type for each in stated if each.name == name), 0)

    def _translate(self, node: NodeProto, source: SourceNode, inner: _Scope) -> Sequence[Value]:
        operator = OPERATORS[schemas.full_name(node)]
        defaults = schemas.default_attributes(node, source.opset)
        if source.values and not inner.is_expansion:
            schemas.require_suitable_data(node, source.values[0])
        if node.op_type != "DequantizeLinear":
            _refuse_sub_byte_types(source.values)
        if not operator.sees_grids:
            source = replace(source, values=[self._plain(value) for value in source.values])
        if operator.translate is None:
            body = schemas.definition(node, source)
            return self._call(body, source, defaults, replace(inner, is_expansion=True))
        results = operator.translate(source, self.emit)
        for attribute in source.unread():
            if not schemas.same_value(attribute, defaults.get(attribute.name)):
                raise GraphError(f"the attribute {attribute.name} is not supported")
        return [results] if isinstance(results, Tensor) else results

    def _plain(self, value: Value) -> Value:
        return self.emit.with_grid(value, None) if isinstance(value, Tensor) else value

    def _call(
        self,
        function: FunctionProto,
        source: SourceNode,
        defaults: Mapping[str, AttributeProto],
        inner: _Scope,
    ) -> Sequence[Value]:
        values: dict[str, _Entry] = dict.fromkeys(function.input)
        values.update(zip(function.input, source.values, strict=False))
        own_defaults = {attribute.name: attribute for attribute in function.attribute_proto}
        scope = replace(
            inner,
            values=ChainMap(values),
            opsets={**inner.opsets, **schemas.opsets(function.opset_import)},
            arguments={**defaults, **own_defaults, **source.attributes},
        )
        outputs = [
            name if source.wants(index) else "" for index, name in enumerate(function.output)
        ]
        return self._run_nodes(function.node, outputs, scope)

    def _refuse_unsupported(self, node: NodeProto, prefix: str) -> None:
        """Without its inputs' shapes, a node can still be checked by name."""
        name, key = schemas.full_name(node), (node.domain, node.op_type, node.overload)
        inner_nodes = [inner for graph in subgraphs(node) for inner in graph.node]
        if key not in self._functions and not self._is_known(node):
            self.refusals.add_unsupported(name, prefix + _label(node))
        elif key in self._unchecked_functions:
            inner_nodes.extend(self._unchecked_functions.pop(key).node)
        for inner in inner_nodes:
            self._refuse_unsupported(inner, f"{prefix}{_label(node)}/")


def _label(node: NodeProto) -> str:
    return str(node.name or next(filter(None, node.output), node.op_type))


def _attributes(
    node: NodeProto, arguments: Mapping[str, AttributeProto]
) -> dict[str, AttributeProto]:
    attributes = {}
    for attribute in node.attribute:
        if not attribute.ref_attr_name:
            attributes[attribute.name] = attribute
        elif attribute.ref_attr_name in arguments:
            attributes[attribute.name] = renamed = AttributeProto()
            renamed.CopyFrom(arguments[attribute.ref_attr_name])
            renamed.name = attribute.name
    return attributes


def _bound(graph: GraphProto, values: Sequence[Value]) -> dict[str, Value]:
    if len(graph.input) < len(values):
        raise GraphError(f"its subgraph takes {len(graph.input)} inputs, not {len(values)}")
    return {formal.name: value for formal, value in zip(graph.input, values, strict=False)}


def _refuse_sub_byte_types(values: Iterable[Value]) -> None:
    for value in values:
        if isinstance(value, Tensor) and value.dtype.name in SUB_BYTE_TYPES:
            raise GraphError(f"the type {value.dtype.name} is supported only for stored weights")
