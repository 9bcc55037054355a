"""From a file to a graph: the inputs, the nodes, and the outputs under their own names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto

from ....graph import DType, Graph, GraphError, Node, Tensor
from ....graph.ops.conversion import Cast
from ....graph.ops.reshape import Reshape
from ....runtime.errors import ConversionError
from ...limits import require_size
from ..options import ImportOptions
from .emitter import Emitter
from .reading import TensorReader, computing_dtype, damaged, read_model, type_name
from .shapes import bind_shapes
from .source_node import Value
from .translator import Blocked, Translator


def translate_model(path: Path, options: ImportOptions) -> Graph:
    model = read_model(path)
    translator = Translator(model, TensorReader(path), options.custom_ops)
    emit = translator.emit
    inputs = _inputs(model.graph, options, emit)
    results: list[Value] = []
    try:
        with np.errstate(all="ignore"):
            results = translator.run(inputs)
    except Blocked:
        pass
    except GraphError as error:
        translator.refusals.raise_any(path.name)
        raise damaged(path, str(error)) from None
    translator.refusals.raise_any(path.name)
    outputs = [
        _output(value, result, emit)
        for value, result in zip(model.graph.output, results, strict=True)
    ]
    graph = replace(emit.graph(inputs.values(), outputs), notes=tuple(emit.notes)).pruned()
    return _renamed(_with_input_grids(graph), translator.names)


def _inputs(graph: GraphProto, options: ImportOptions, emit: Emitter) -> dict[str, Tensor]:
    # Old exporters list the weights among the inputs.
    weights = {data.name for data in graph.initializer}
    weights.update(data.values.name for data in graph.sparse_initializer)
    values = [value for value in graph.input if value.name not in weights]
    options.require_known_inputs([value.name for value in values])
    dtypes = {value.name: _edge_dtype(value, "input", emit) for value in values}
    bound = bind_shapes(values, options.shapes)
    for note in bound.notes:
        emit.note(note)
    for name, dtype in dtypes.items():
        require_size(name, bound.shapes[name], dtype.itemsize)
    return {name: Tensor(name, bound.shapes[name], dtype) for name, dtype in dtypes.items()}


def _edge_dtype(value: ValueInfoProto, role: str, emit: Emitter) -> DType:
    if not value.type.HasField("tensor_type"):
        raise _not_a_tensor(value, role)
    element_type = value.type.tensor_type.elem_type
    if element_type == TensorProto.FLOAT16:
        emit.note(f"The float16 {role} {value.name!r} is float32 here.")
    try:
        if element_type not in (TensorProto.DOUBLE, TensorProto.BFLOAT16):
            return computing_dtype(element_type)
    except GraphError:
        pass
    raise ConversionError(
        f"The {role} {value.name!r} has the type {type_name(element_type)}, which is not "
        "supported. Export the model with float32, integer or bool inputs and outputs."
    )


def _not_a_tensor(value: ValueInfoProto, role: str) -> ConversionError:
    return ConversionError(
        f"The {role} {value.name!r} is a sequence, map or optional, which is not supported. "
        "Export the model with plain tensors as its inputs and outputs."
    )


def _output(value: ValueInfoProto, result: Value, emit: Emitter) -> Tensor:
    """A tensor of the output's own, as the result may be a constant, an input or another output."""
    if not isinstance(result, Tensor):
        raise _not_a_tensor(value, "output")
    if value.type.tensor_type.elem_type:
        _edge_dtype(value, "output", emit)
    output = replace(result, name=value.name, data=None)
    return emit.write(Reshape(result.shape), result, output=output)


def _with_input_grids(graph: Graph) -> Graph:
    """An integer input that is only ever read on one grid carries that grid itself."""
    swaps: dict[Tensor, Tensor] = {}
    for tensor in graph.inputs:
        readers = graph.consumers(tensor)
        grids = {node.output.quantization for node in readers}
        if len(grids) != 1 or any(node.op != Cast(tensor.dtype) for node in readers):
            continue
        swaps[tensor] = replace(tensor, quantization=grids.pop())
        swaps.update((node.output, swaps[tensor]) for node in readers)
    return _swapped(graph, [node for node in graph.nodes if node.output not in swaps], swaps)


def _renamed(graph: Graph, names: Mapping[Tensor, str]) -> Graph:
    """Tensors take their names in the source, and a result that is free to be an output is one."""
    swaps = {
        tensor: replace(tensor, name=names[tensor])
        for node in graph.nodes
        for tensor in node.outputs
        if tensor in names
    }
    claimed: dict[Tensor, Node] = {}
    for node in graph.nodes:
        if node.output in graph.results and graph.producer(node.inputs[0]):
            claimed.setdefault(node.inputs[0], node)
    swaps.update((result, node.output) for result, node in claimed.items())
    spare = set(claimed.values())
    return _swapped(graph, [node for node in graph.nodes if node not in spare], swaps)


def _swapped(graph: Graph, nodes: Sequence[Node], swaps: Mapping[Tensor, Tensor]) -> Graph:
    def swap(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return tuple(swaps.get(tensor, tensor) for tensor in tensors)

    rewired = (
        replace(node, inputs=swap(node.inputs), outputs=swap(node.outputs)) for node in nodes
    )
    return replace(graph, nodes=tuple(rewired), inputs=swap(graph.inputs))
