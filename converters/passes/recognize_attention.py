"""Find softmax(scale * queries . keys + mask) . values, so that the scores are never stored.

The heads are put back side by side with transposes, which `place_transposes` cancels against the
model's own. `split_projections` then removes what is left between a projection and its attention.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Graph, Node, Shape, Tensor
from ...graph.ops.attention import Attention, Heads
from ...graph.ops.binary import Binary, BinaryFunction, Select
from ...graph.ops.matmul import MatMul
from ...graph.ops.movement import Broadcast, Transpose
from ...graph.ops.normalization import Softmax
from ...graph.ops.primitive import FLOAT32
from ...graph.ops.reduction import Reduce, ReduceFunction
from ...graph.ops.reshape import Reshape
from ...graph.ops.unary import Unary, UnaryFunction
from .narrow_masks import MaskNarrower
from .rewrite import Patch, constant_factor, scalar, sweep

_ADD = Binary(BinaryFunction.ADD)
_SUB = Binary(BinaryFunction.SUB)
_MUL = Binary(BinaryFunction.MUL)
_EQUAL = Binary(BinaryFunction.EQUAL)
_IS_NAN = Unary(UnaryFunction.IS_NAN)
# A score that is replaced by this or less has no weight, just as if this were added to it.
_HIDING = -1e4
_MOST_STEPS = 12


@dataclass(frozen=True)
class _Term:
    """`node` adds or selects something, which reaches the softmax times `factor`."""

    node: Node
    # Which of its inputs holds the scores.
    place: int
    factor: float


@dataclass(frozen=True)
class _Scores:
    product: Node
    scale: float
    terms: tuple[_Term, ...]


def recognize_attention(graph: Graph) -> Graph:
    masks = MaskNarrower()

    def recognize(node: Node, patch: Patch) -> None:
        if not _is_float_product(node) or not (softmax := _softmax(node.inputs[0], patch)):
            return
        assert isinstance(softmax.op, Softmax)
        scores = _scores(softmax.inputs[0], softmax.op.beta, patch)
        if scores and scores.product.output.shape == node.inputs[0].shape:
            _fuse(node, scores, masks, patch)

    return sweep(graph, recognize)


def _is_float_product(node: Node) -> bool:
    is_variable = not any(tensor.is_constant for tensor in node.inputs)
    is_float = node.output.dtype == FLOAT32 and node.output.size > 0
    return isinstance(node.op, MatMul) and is_float and is_variable


def _private(tensor: Tensor, patch: Patch, readers: int = 1) -> Node | None:
    is_private = len(patch.source.consumers(tensor)) == readers
    return patch.producer(tensor) if is_private and tensor not in patch.source.results else None


def _keeps_matrices(node: Node) -> bool:
    return isinstance(node.op, Reshape) and node.inputs[0].shape[-2:] == node.output.shape[-2:]


def _softmax(weights: Tensor, patch: Patch) -> Node | None:
    node = _private(weights, patch)
    while node and (_keeps_matrices(node) or isinstance(node.op, Select)):
        if isinstance(node.op, Select):
            node = _before_guard(node, patch)
        else:
            node = _private(node.inputs[0], patch)
    last = len(node.output.shape) - 1 if node else 0
    is_plain = node and isinstance(node.op, Softmax) and not node.op.log and node.op.axis == last
    return node if is_plain else None


def _before_guard(select: Node, patch: Patch) -> Node | None:
    """Exporters give a query that sees no key zeros in place of NaNs, as `Attention` does."""
    condition, zero, weights = select.inputs
    if not zero.is_constant or zero.value.any() or weights.shape != select.output.shape:
        return None
    test = _private(condition, patch)
    if test and test.op == _IS_NAN and test.inputs[0] is weights:
        return _private(weights, patch, readers=2)
    softmax = _private(weights, patch)
    return softmax if softmax and _finds_hidden_rows(condition, softmax, patch) else None


def _finds_hidden_rows(condition: Tensor, softmax: Node, patch: Patch) -> bool:
    """Whether it holds just where the mask of a softmax is minus infinity for all keys."""
    masked = patch.producer(softmax.inputs[0])
    masks = masked.inputs if masked and masked.op == _ADD else ()
    if condition.is_constant:
        rows = [
            np.isneginf(each.value).all(-1, keepdims=True) for each in masks if each.is_constant
        ]
        return not condition.value.any() or any(np.array_equal(condition.value, x) for x in rows)
    test = patch.producer(condition)
    if not test or test.op != _EQUAL or scalar(test.inputs[1]) != -math.inf:
        return False
    largest = patch.made_by(test.inputs[0], Reduce)
    if not largest or largest.input not in masks:
        return False
    return largest.op == Reduce(ReduceFunction.MAX, (len(largest.input.shape) - 1,), True)


def _scores(
    tensor: Tensor, factor: float, patch: Patch, steps: int = _MOST_STEPS
) -> _Scores | None:
    """How `tensor` comes from a product, given that the softmax sees it times `factor`."""
    node = _private(tensor, patch)
    if node is None or steps == 0 or not 0 < factor < math.inf:
        return None
    if _is_float_product(node):
        return _Scores(node, factor, ())
    if _keeps_matrices(node):
        return _scores(node.inputs[0], factor, patch, steps - 1)
    if (gain := constant_factor(node)) is not None:
        return _scores(node.inputs[0], factor * gain, patch, steps - 1)
    for place in _score_places(node, factor):
        source = node.inputs[place]
        if source.shape == tensor.shape and (found := _scores(source, factor, patch, steps - 1)):
            return replace(found, terms=(*found.terms, _Term(node, place, factor)))
    return None


def _score_places(node: Node, factor: float) -> list[int]:
    if isinstance(node.op, Select):
        fills = {1: scalar(node.inputs[2]), 2: scalar(node.inputs[1])}
        return [place for place, fill in fills.items() if fill and fill * factor <= _HIDING]
    return [0, 1] if node.op == _ADD else [0] if node.op == _SUB else []


def _fuse(node: Node, scores: _Scores, masks: MaskNarrower, patch: Patch) -> None:
    first, second = scores.product.op, node.op
    assert isinstance(first, MatMul) and isinstance(second, MatMul)
    queries, keys = scores.product.inputs
    sources = (queries, keys, node.inputs[1])
    # Whether each has its tokens on the last axis.
    turned = (first.transpose_left, not first.transpose_right, second.transpose_right)
    shapes = [_by_heads(each.shape, swap) for each, swap in zip(sources, turned, strict=True)]
    batch, heads, tokens, size = shapes[0]
    leading = node.output.shape[:-2]
    is_shared = keys.shape[:-2] in (leading, (*leading[:-1], 1))
    if second.transpose_left or queries.shape[:-2] != leading or not is_shared:
        return
    if shapes[1] != shapes[2] or keys.shape[:-2] != sources[2].shape[:-2]:
        return
    inputs = [_by_tokens(each, swap, patch) for each, swap in zip(sources, turned, strict=True)]
    inputs += _mask(scores, masks, patch)
    op = Attention(Heads(heads, shapes[1][1], size), scores.scale)
    result = patch.reshape(patch.add(op, *inputs, name=node.name), (batch, tokens, heads, size))
    patch.rewrite(node, Transpose((0, 2, 1, 3)), result)


def _by_heads(shape: Shape, swap: bool = False) -> Shape:
    """[batch, heads, rows, columns]"""
    leading = (1, *shape[:-2])
    return (math.prod(leading[:-1]), leading[-1], *(shape[:-3:-1] if swap else shape[-2:]))


def _by_tokens(tensor: Tensor, swap: bool, patch: Patch) -> Tensor:
    order = (0, 3, 1, 2) if swap else (0, 2, 1, 3)
    heads = patch.reshape(tensor, _by_heads(tensor.shape))
    moved = patch.add(Transpose(order), heads, name=tensor.name)
    return patch.reshape(moved, (*moved.shape[:2], math.prod(moved.shape[2:])))


def _mask(scores: _Scores, masks: MaskNarrower, patch: Patch) -> list[Tensor]:
    """The sum of the terms, if there are any."""
    shape = _by_heads(scores.product.output.shape)
    total: list[Tensor] = []
    for term in scores.terms:
        addend = _aligned(_addend(term, masks, patch), term.node.output.shape, shape, patch)
        addend = masks.narrowed(addend, patch)
        if not addend.is_constant or addend.value.any():
            total = [masks.add(patch, _ADD, *total, addend) if total else addend]
    return total


def _addend(term: _Term, masks: MaskNarrower, patch: Patch) -> Tensor:
    node, factor = term.node, term.factor
    if isinstance(node.op, Select):
        condition, *choices = node.inputs
        choices[term.place - 1] = Tensor.constant("zero", np.zeros((), FLOAT32))
        addend = masks.add(patch, node.op, masks.narrowed(condition, patch), *choices)
    else:
        addend = masks.narrowed(node.inputs[1 - term.place], patch)
        factor = -factor if node.op == _SUB else factor
    if factor == 1:
        return addend
    return masks.add(patch, _MUL, addend, Tensor.constant("scale", np.array(factor, FLOAT32)))


def _aligned(mask: Tensor, scores: Shape, by_heads: Shape, patch: Patch) -> Tensor:
    """A mask for `scores` as one for the same scores in the shape `by_heads`."""
    shape = (1,) * (len(scores) - len(mask.shape)) + mask.shape
    if _by_heads(scores) == by_heads and _by_heads(shape)[0] in (1, by_heads[0]):
        wanted = _by_heads(shape)
    elif math.prod(shape[:-2]) == 1:
        wanted = (1, 1, *shape[-2:])
    else:
        mask = patch.move(Broadcast((*scores[:-2], *shape[-2:])), mask, None)
        wanted = (*by_heads[:2], *shape[-2:])
    if mask.is_constant:
        return Tensor.constant(mask.name, mask.value.reshape(wanted))
    return mask if mask.shape == wanted else patch.reshape(mask, wanted)
