"""A graph as a list of kernel calls on buffers. Reshapes become names for the same buffer."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ...graph import Graph, GraphError, Node, State, Tensor
from ...graph.ops.reshape import Reshape
from ...platforms.targets import Target
from ...runtime import ConversionError
from ...runtime.schema.container import Format
from ...runtime.schema.operations.npu import NpuStart, NpuWait
from ...runtime.schema.operations.spatial import KeepState, ReadInput
from ..limits import require_size
from .call import RULES, SAME_ROW, Call, Operand, natural_rows

# Layer names only label reports and messages, and files for microcontrollers are tight.
_LONGEST_NAME = 48


@dataclass(frozen=True)
class Port:
    """An input or output as the user sees it, and the tensor whose bytes it is."""

    tensor: Tensor
    buffer: Tensor
    # For an input that arrives by callback.
    streamed_rows: int | None = None
    # A run's length shortens it.
    per_token: bool = False


@dataclass(frozen=True)
class Program:
    calls: tuple[Call, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    states: tuple[State, ...]
    macs: int


def lower(graph: Graph, target: Target, *, stream_input: bool = False) -> Program:
    caches = {state.following: state.current for state in graph.states if state.is_cache}
    buffers = _reshape_sources(graph, caches)
    calls = [_on_buffers(call, buffers) for call in _lower_nodes(graph.nodes, target)]
    outputs = [Port(tensor, buffers.get(tensor, tensor)) for tensor in graph.outputs]
    outputs = _update_states(graph.states, buffers, outputs, calls)
    inputs = [Port(tensor, tensor) for tensor in graph.inputs]
    if stream_input:
        inputs = [_stream(index, port, calls) for index, port in enumerate(inputs)]
    return Program(tuple(calls), tuple(inputs), tuple(outputs), graph.states, graph.macs)


@cache
def _load_rules() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")


def _reshape_sources(graph: Graph, caches: dict[Tensor, Tensor]) -> dict[Tensor, Tensor]:
    sources = dict(caches)
    for node in graph.nodes:
        if isinstance(node.op, Reshape):
            sources[node.output] = sources.get(node.inputs[0], node.inputs[0])
    return sources


def _lower_nodes(nodes: Sequence[Node], target: Target) -> Iterator[Call]:
    _load_rules()
    refusals = []
    for node in nodes:
        if isinstance(node.op, Reshape) or not any(tensor.size for tensor in node.outputs):
            continue
        try:
            yield from _lower_node(node, target)
        except GraphError as error:
            refusals.append(f"  {node.label}: {error}")
    if refusals:
        raise ConversionError("These operators are not supported:\n" + "\n".join(refusals))


def _lower_node(node: Node, target: Target) -> list[Call]:
    rule = RULES.get(type(node.op))
    if rule is None:
        raise GraphError("it has no kernel")
    for tensor in (*node.outputs, *node.inputs[:1]):
        require_size(tensor.name, tensor.shape, tensor.dtype.itemsize)
    calls = rule(node.op, node, target)
    kernels = (call for call in calls if not isinstance(call.operation, NpuStart | NpuWait))
    if any(len(call.inputs) + len(call.outputs) > Format.MAX_OPERANDS for call in kernels):
        raise GraphError(f"a kernel takes at most {Format.MAX_OPERANDS} inputs and outputs")
    return calls


def short_name(name: str) -> str:
    """TFLite joins the names of fused nodes with semicolons; the first says enough."""
    first = name.partition(";")[0] or name
    return first if len(first) <= _LONGEST_NAME else "..." + first[3 - _LONGEST_NAME :]


def _on_buffers(call: Call, buffers: dict[Tensor, Tensor]) -> Call:
    inputs, outputs = (
        tuple(replace(item, tensor=buffers.get(item.tensor, item.tensor)) for item in operands)
        for operands in (call.inputs, call.outputs)
    )
    return replace(call, name=short_name(call.name), inputs=inputs, outputs=outputs)


def _copy(source: Tensor, destination: Tensor) -> Call:
    return Call(destination.name, KeepState(), (Operand(source),), (Operand(destination),))


def _update_states(
    states: Sequence[State], buffers: dict[Tensor, Tensor], outputs: list[Port], calls: list[Call]
) -> list[Port]:
    """Append the copies into the state. What is still wanted of the old state is saved first."""
    states = [state for state in states if not state.is_cache]
    old = {state.current for state in states}

    def saved(tensor: Tensor) -> Tensor:
        if tensor not in old:
            return tensor
        copy = replace(tensor)
        calls.append(_copy(tensor, copy))
        return copy

    outputs = [replace(port, buffer=saved(port.buffer)) for port in outputs]
    sources = [saved(buffers.get(state.following, state.following)) for state in states]
    calls.extend(
        _copy(source, state.current) for source, state in zip(sources, states, strict=True)
    )
    return outputs


def _stream(index: int, port: Port, calls: list[Call]) -> Port:
    """Fetch an input just before its first reader, in that reader's rows.

    Of further inputs, only those that are read by rows are streamed.
    """
    readers = (
        (position, operand)
        for position, call in enumerate(calls)
        for operand in call.inputs
        if operand.tensor is port.buffer
    )
    position, operand = next(readers, (0, Operand(port.buffer)))
    by_rows = operand.reach is not None and operand.rows > 1
    if port.buffer.size == 0 or (index > 0 and not by_rows):
        return port
    rows = operand.rows if by_rows else natural_rows(port.tensor.shape)
    ring = Operand(port.buffer, rows, SAME_ROW)
    calls.insert(position, Call(port.tensor.name, ReadInput(index), (), (ring,), rows, cycles=0))
    return replace(port, streamed_rows=rows)
