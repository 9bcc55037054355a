"""Find layer and RMS norms over trailing axes where an exporter has spelled them out.

`fold_affine` then gives them their gain and bias.
"""

from __future__ import annotations

from dataclasses import dataclass

from ...graph import Graph, Node, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.normalization import Norm, NormKind
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.reduction import Reduce, ReduceFunction
from ...graph.ops.unary import Unary, UnaryFunction
from .rewrite import Patch, Step, scalar, sweep

_ADD = Binary(BinaryFunction.ADD)
_SUB = Binary(BinaryFunction.SUB)
_MUL = Binary(BinaryFunction.MUL)
_DIV = Binary(BinaryFunction.DIV)
_SQUARED_DIFFERENCE = Binary(BinaryFunction.SQUARED_DIFFERENCE)
_SQUARE = Unary(UnaryFunction.SQUARE)
_SQRT = Unary(UnaryFunction.SQRT)
_RSQRT = Unary(UnaryFunction.RSQRT)

Operands = tuple[Tensor, ...]


@dataclass(frozen=True)
class _Spread:
    """The root of mean((values - centre) ** 2) + epsilon. An RMS norm has no centre."""

    values: Tensor
    centre: Tensor | None
    norm: Norm


def recognize_norms(graph: Graph) -> Graph:
    return sweep(graph, _recognize)


def _recognize(node: Node, patch: Patch) -> None:
    if node.output.dtype != FLOAT32:
        return
    if node.op == _DIV:
        _as_quotient(node, node.inputs, _SQRT, patch)
    elif node.op == _MUL:
        if not _as_quotient(node, node.inputs, _RSQRT, patch):
            _as_quotient(node, node.inputs[::-1], _RSQRT, patch)
    elif node.op == _ADD and not _as_scale_and_shift(node, node.inputs, patch):
        _as_scale_and_shift(node, node.inputs[::-1], patch)


def _as_quotient(node: Node, operands: Operands, root: Unary, patch: Patch) -> bool:
    """PyTorch's form: (x - mean) / spread."""
    dividend, factor = operands
    spread = _spread(factor, root, patch)
    if spread is None:
        return False
    if spread.centre:
        matches = _operands(dividend, _SUB, patch) == (spread.values, spread.centre)
    else:
        matches = dividend is spread.values
    if matches:
        patch.rewrite(node, spread.norm, spread.values)
    return matches


def _as_scale_and_shift(node: Node, terms: Operands, patch: Patch) -> bool:
    """TensorFlow's form: x * factor + (bias - mean * factor), where factor = gain / spread."""
    shift = _operands(terms[1], _SUB, patch)
    for values, factor in _both_ways(_operands(terms[0], _MUL, patch)):
        reciprocal, *gain = _operands(factor, _MUL, patch) or (factor,)
        spread = _spread(reciprocal, _RSQRT, patch)
        if not (shift and spread and spread.values is values):
            continue
        if (spread.centre, factor) in _both_ways(_operands(shift[1], _MUL, patch)):
            normal = patch.add(spread.norm, values, name=node.name)
            scaled = patch.add(_MUL, normal, *gain, name=node.name) if gain else normal
            patch.rewrite(node, _ADD, scaled, shift[0])
            return True
    return False


def _spread(tensor: Tensor, root: Unary, patch: Patch) -> _Spread | None:
    guarded = _operands(tensor, root, patch)
    terms = guarded and _operands(guarded[0], _ADD, patch)
    if not terms or (epsilon := scalar(terms[1])) is None or terms[0].shape != tensor.shape:
        return None
    mean = _trailing_mean(terms[0], patch)
    if mean is None:
        return None
    axis = min(mean.op.axes)
    squared = _operands(mean.input, _SQUARE, patch)
    difference = _operands(mean.input, _SQUARED_DIFFERENCE, patch)
    if squared:
        difference = _operands(squared[0], _SUB, patch)
    centre = _trailing_mean(difference[1], patch) if difference else None
    if centre and centre.op == mean.op and centre.input is difference[0]:
        return _Spread(centre.input, centre.node.output, Norm(NormKind.LAYER, axis, epsilon))
    return _Spread(squared[0], None, Norm(NormKind.RMS, axis, epsilon)) if squared else None


def _trailing_mean(tensor: Tensor, patch: Patch) -> Step[Reduce] | None:
    mean = patch.made_by(tensor, Reduce)
    if not (mean and mean.op.function is ReduceFunction.MEAN and mean.op.keep_dims):
        return None
    is_trailing = mean.op.axes and set(tensor.shape[min(mean.op.axes) :]) == {1}
    return mean if is_trailing else None


def _operands(tensor: Tensor, op: Unary | Binary, patch: Patch) -> Operands:
    node = patch.producer(tensor)
    return node.inputs if node and node.op == op else ()


def _both_ways(operands: Operands) -> list[Operands]:
    return [operands, operands[::-1]] if operands else []
