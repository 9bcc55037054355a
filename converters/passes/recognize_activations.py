"""Find GELU, swish and hard-swish where an exporter has spelled them out.

Exporters have dozens of spellings, so a run of elementwise nodes is known by its values at many
points, not by its structure.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ...graph import Array, Graph, Node, Tensor
from ...graph.ops.binary import Binary
from ...graph.ops.clamp import NO_CLAMP
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.unary import Clip, Unary, UnaryFunction
from .rewrite import Patch, scalar, sweep

_ACTIVATIONS = (
    Unary(UnaryFunction.HARD_SIGMOID, 1 / 6, 0.5),
    Unary(UnaryFunction.HARD_SWISH),
    Unary(UnaryFunction.SWISH),
    Unary(UnaryFunction.SWISH, 1.702),
    Unary(UnaryFunction.GELU_TANH),
    Unary(UnaryFunction.GELU),
)
_TAIL = np.geomspace(8, 1e12, 48)
_POINTS = np.concatenate([-_TAIL[::-1], np.linspace(-8, 8, 257), _TAIL])
# Wide enough for constants of five digits; a tenth of the gap between the two GELUs.
_TOLERANCE = 5e-5
_LONGEST_SPELLING = 12

# A tensor's values where each earlier tensor, on which alone it depends, holds `_POINTS`.
Curves = dict[Tensor, Array]


def recognize_activations(graph: Graph) -> Graph:
    curves: dict[Tensor, Curves] = {}
    bent: set[Tensor] = set()

    def recognize(node: Node, patch: Patch) -> None:
        if not _is_float_elementwise(node):
            return
        curves[node.output] = _trace(node, curves)
        if _bends(node) or bent.intersection(node.inputs):
            bent.add(node.output)
        if node.output in bent and isinstance(node.op, Binary):
            for origin, values in curves[node.output].items():
                if activation := _activation_with(values):
                    patch.rewrite(node, activation, origin)
                    return

    with np.errstate(all="ignore"):
        return sweep(graph, recognize)


def _is_float_elementwise(node: Node) -> bool:
    is_float = all(tensor.dtype == FLOAT32 for tensor in (*node.inputs, *node.outputs))
    return is_float and isinstance(node.op, Unary | Clip | Binary)


def _bends(node: Node) -> bool:
    return not isinstance(node.op, Binary) or node.op.clamp != NO_CLAMP


def _trace(node: Node, curves: dict[Tensor, Curves]) -> Curves:
    assert isinstance(node.op, Unary | Clip | Binary)
    known = {
        tensor: curves.get(tensor, {}) | {tensor: _POINTS}
        for tensor in node.inputs
        if scalar(tensor) is None
    }
    first = next(iter(known.values()), {})
    origins = [origin for origin in first if all(origin in each for each in known.values())]
    traced = {}
    for origin in origins[-_LONGEST_SPELLING:]:
        operands = [
            known[tensor][origin] if tensor in known else tensor.value.ravel().astype(np.float64)
            for tensor in node.inputs
        ]
        traced[origin] = node.op.compute(operands)[0]
    return traced


def _activation_with(values: Array) -> Unary | None:
    # All of them vanish far below zero, which rules most curves out at a glance.
    if not abs(values[0]) <= _TOLERANCE:
        return None
    for activation in _ACTIVATIONS:
        if np.allclose(values, _curve(activation), rtol=_TOLERANCE, atol=_TOLERANCE):
            return activation
    return None


@cache
def _curve(activation: Unary) -> Array:
    return activation.compute([_POINTS])[0]
