"""Branches and loops, which are resolved or unrolled at convert time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .....graph import GraphError, Tensor
from ..emitter import Emitter
from ..source_node import SourceNode, Value, resolve_axis
from .table import operator

_MOST_STEPS = 4096


@operator(
    "If", limits="if the inputs decide the condition, both branches run and must agree in shape"
)
def branch(node: SourceNode, emit: Emitter) -> Sequence[Value]:
    condition = emit.reshape(node.data, ())
    branches = node.graph("then_branch"), node.graph("else_branch")
    if condition.data is not None:
        return node.run_subgraph(branches[0 if condition.data else 1], [])
    chosen, otherwise = (_tensors(node.run_subgraph(graph, [])) for graph in branches)
    if [tensor.shape for tensor in chosen] != [tensor.shape for tensor in otherwise]:
        raise GraphError(
            "the model's inputs decide its condition, and its branches differ in shape"
        )
    emit.note(f"Both branches of {node.label!r} run, as the model's inputs decide its condition.")
    return [
        emit.select(condition, emit.with_grid(first, None), emit.with_grid(second, None))
        for first, second in zip(chosen, otherwise, strict=True)
    ]


@operator("Loop", limits=f"unrolled: a constant number of steps, at most {_MOST_STEPS:,}")
def loop(node: SourceNode, emit: Emitter) -> Sequence[Value]:
    body, limit = node.graph("body"), node.optional_constant(0, "trip count")
    is_conditional = node.optional(1) is not None
    condition = node.optional(1) or emit.constant(True)
    carried = list(node.values[2:])
    steps: list[list[Tensor]] = []
    while (limit is None or len(steps) < limit.item()) and (
        not is_conditional or _holds(condition)
    ):
        _require_few(len(steps) + 1)
        counter = emit.constant(len(steps), np.int64)
        results = node.run_subgraph(body, [counter, condition, *carried])
        condition, carried = _tensors(results[:1])[0], results[1 : 1 + len(carried)]
        steps.append(_tensors(results[1 + len(carried) :]))
    return [*carried, *(emit.stack(parts, 0) for parts in zip(*steps, strict=True))]


@operator("Scan", limits=f"unrolled: at most {_MOST_STEPS:,} steps; opset 9 or later")
def scan(node: SourceNode, emit: Emitter) -> Sequence[Value]:
    if node.opset < 9:
        raise GraphError("opset 8 is too old: raise it with onnx.version_converter")
    body, count = node.graph("body"), node.integer("num_scan_inputs")
    carried, sources = node.tensors[:-count], node.tensors[-count:]
    stated = zip(node.integers("scan_input_axes", [0] * count), sources, strict=True)
    axes = [resolve_axis(axis, len(source.shape)) for axis, source in stated]
    length = sources[0].shape[axes[0]]
    _require_few(length)
    backwards = node.integers("scan_input_directions", [0] * count)
    steps = []
    for step in range(length):
        items = [
            emit.take(source, axis, length - 1 - step if backward else step)
            for source, axis, backward in zip(sources, axes, backwards, strict=True)
        ]
        results = _tensors(node.run_subgraph(body, [*carried, *items]))
        carried = results[: len(carried)]
        steps.append(results[len(carried) :])
    return [*carried, *_scan_outputs(node, emit, list(zip(*steps, strict=True)))]


def _scan_outputs(
    node: SourceNode, emit: Emitter, outputs: Sequence[Sequence[Tensor]]
) -> list[Tensor]:
    axes = node.integers("scan_output_axes", [0] * len(outputs))
    backwards = node.integers("scan_output_directions", [0] * len(outputs))
    return [
        emit.stack(parts[::-1] if backward else parts, resolve_axis(axis, len(parts[0].shape) + 1))
        for parts, axis, backward in zip(outputs, axes, backwards, strict=True)
    ]


def _holds(condition: Tensor) -> bool:
    if condition.data is None:
        raise GraphError("its condition must be constant, but the model's inputs decide it")
    return bool(condition.data.item())


def _require_few(steps: int) -> None:
    if steps > _MOST_STEPS:
        raise GraphError(f"it takes more than {_MOST_STEPS:,} steps, too many to unroll")


def _tensors(values: Sequence[Value]) -> list[Tensor]:
    tensors = [value for value in values if isinstance(value, Tensor)]
    if len(tensors) < len(values):
        raise GraphError("its subgraph must give tensors here, not sequences or optionals")
    return tensors
