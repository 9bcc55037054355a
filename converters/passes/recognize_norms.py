"""Find layer and RMS norms over trailing axes where an exporter has spelled them out.

`fold_affine` then gives them their gain and bias.
"""

from __future__ import annotations

from ...graph import Graph, Node, Tensor
from ...graph.ops.binary import Binary, BinaryFunction
from ...graph.ops.normalization import Norm, NormKind
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.reduction import Reduce, ReduceFunction
from ...graph.ops.unary import Unary, UnaryFunction
from .rewrite import Patch, Step, scalar, sweep

_ADD = Binary(BinaryFunction.ADD)
_SUB = Binary(BinaryFunction.SUB)
_SQUARED_DIFFERENCE = Binary(BinaryFunction.SQUARED_DIFFERENCE)


def recognize_norms(graph: Graph) -> Graph:
    return sweep(graph, _recognize)


def _recognize(node: Node, patch: Patch) -> None:
    if node.output.dtype != FLOAT32:
        return
    if node.op == Binary(BinaryFunction.DIV):
        root, pairings = Unary(UnaryFunction.SQRT), [node.inputs]
    elif node.op == Binary(BinaryFunction.MUL):
        root, pairings = Unary(UnaryFunction.RSQRT), [node.inputs, node.inputs[::-1]]
    else:
        return
    for values, factor in pairings:
        guarded = _operands(factor, root, patch)
        terms = guarded and _operands(guarded[0], _ADD, patch)
        if not terms or (epsilon := scalar(terms[1])) is None:
            continue
        mean = _trailing_mean(terms[0], patch)
        if mean and _is_square_of(mean.input, values, patch) and values.shape == node.output.shape:
            axis = min(mean.op.axes)
            uncentred = _before_centring(values, mean.op, patch)
            kind = NormKind.LAYER if uncentred else NormKind.RMS
            patch.rewrite(node, Norm(kind, axis, epsilon), uncentred or values)
            return


def _operands(tensor: Tensor, op: Unary | Binary, patch: Patch) -> tuple[Tensor, ...] | None:
    node = patch.producer(tensor)
    return node.inputs if node and node.op == op else None


def _trailing_mean(tensor: Tensor, patch: Patch) -> Step[Reduce] | None:
    mean = patch.made_by(tensor, Reduce)
    if not (mean and mean.op.function is ReduceFunction.MEAN and mean.op.keep_dims):
        return None
    is_trailing = mean.op.axes and set(tensor.shape[min(mean.op.axes) :]) == {1}
    return mean if is_trailing else None


def _is_square_of(square: Tensor, values: Tensor, patch: Patch) -> bool:
    if difference := _operands(square, _SQUARED_DIFFERENCE, patch):
        return difference == _operands(values, _SUB, patch)
    return _operands(square, Unary(UnaryFunction.SQUARE), patch) == (values,)


def _before_centring(values: Tensor, reduction: Reduce, patch: Patch) -> Tensor | None:
    operands = _operands(values, _SUB, patch)
    mean = _trailing_mean(operands[1], patch) if operands else None
    if operands and mean and mean.input is operands[0] and mean.op == reduction:
        return operands[0]
    return None
