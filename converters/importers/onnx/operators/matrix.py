"""Matrix products. With constant weights each is a 1x1 convolution, a row to an image row."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .....graph import GraphError, Tensor
from .....graph.ops.convolution import Conv
from .....graph.ops.matmul import MatMul
from .....graph.ops.reduction import ReduceFunction
from ..emitter import Emitter
from ..reading import FLOAT
from ..source_node import SourceNode
from .table import expanded, operator

expanded("Attention", "GroupedMatMul", "RotaryEmbedding")
expanded("LinearAttention", limits="unrolled over the sequence")


@operator("MatMul")
def matmul(node: SourceNode, emit: Emitter) -> Tensor:
    return multiply(emit, *node.tensors)


def multiply(emit: Emitter, left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """As NumPy's matmul, then plus `bias`."""
    if len(right.shape) == 1:
        result = emit.reshape(multiply(emit, left, emit.insert_axis(right, 1)), left.shape[:-1])
    elif left.shape[-1] == right.shape[-2] == 0:
        emit.reserve(*left.shape[:-1], *right.shape[:-2], right.shape[-1])
        result = emit.constant(np.zeros(left.shape) @ np.zeros(right.shape), left.dtype)
    elif len(right.shape) == 2 and right.is_constant and right.dtype == FLOAT and right.size:
        columns = right.shape[1]
        if bias is not None and bias.is_constant and bias.size == columns in bias.shape[-1:]:
            return _fully_connected(emit, left, right, emit.reshape(bias, (columns,)))
        result = _fully_connected(emit, left, right, emit.filled((columns,), 0, FLOAT))
    elif len(left.shape) == 1:
        product = emit.add(MatMul(), emit.insert_axis(left, 0), right)
        result = emit.reshape(product, (*right.shape[:-2], right.shape[-1]))
    else:
        result = emit.add(MatMul(), left, right)
    return result if bias is None else emit.plus(result, bias)


def _fully_connected(emit: Emitter, rows: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    depth, columns = weights.shape
    if rows.shape[-1] != depth or rows.dtype != FLOAT:
        raise GraphError(f"matrices of shapes {rows.shape} and {weights.shape} do not multiply")
    image = emit.reshape(rows, (1, math.prod(rows.shape[:-1]), 1, depth))
    filters = emit.reshape(emit.transpose(weights, (1, 0)), (columns, 1, 1, depth))
    if image.size == 0:
        return emit.filled((*rows.shape[:-1], columns), 0, FLOAT)
    return emit.reshape(emit.add(Conv(), image, filters, bias), (*rows.shape[:-1], columns))


@operator("Gemm")
def gemm(node: SourceNode, emit: Emitter) -> Tensor:
    left, right, bias = node.data, node.input(1), node.optional(2)
    alpha, beta = node.number("alpha", 1.0), node.number("beta", 1.0)
    if left.dtype != FLOAT and not (alpha.is_integer() and beta.is_integer()):
        raise GraphError("a fractional alpha or beta is not supported with integers")
    if node.flag("transA") and node.rank > 1:
        left = emit.move_axis(left, -1, -2)
    if node.flag("transB"):
        right = emit.transpose(right, (1, 0))
    if bias is not None and beta != 1:
        bias = emit.times(bias, beta) if beta else None
    return multiply(emit, left, right if alpha == 1 else emit.times(right, alpha), bias)


@dataclass(frozen=True)
class _Term:
    """An operand of Einsum, with a letter for each axis."""

    tensor: Tensor
    letters: str

    def length(self, letters: str) -> int:
        return math.prod(self.tensor.shape[self.letters.index(letter)] for letter in letters)

    def arranged(self, emit: Emitter, letters: str) -> Tensor:
        return emit.transpose(self.tensor, map(self.letters.index, letters))


@operator("Einsum")
def einsum(node: SourceNode, emit: Emitter) -> Tensor:
    terms, output = _parsed(node.text("equation").replace(" ", ""), node.tensors)
    terms = [_diagonal(emit, term) for term in terms]
    result = terms[0]
    for index, term in enumerate(terms[1:], 2):
        later = output + "".join(each.letters for each in terms[index:])
        left = _summed(emit, result, later + term.letters)
        result = _contracted(emit, left, _summed(emit, term, later + left.letters), later)
    return _summed(emit, result, output).arranged(emit, output)


def _parsed(equation: str, tensors: Sequence[Tensor]) -> tuple[list[_Term], str]:
    """Digits stand in for the axes under an ellipsis."""
    inputs, arrow, output = equation.partition("->")
    terms, widest = [], 0
    for letters, tensor in zip(inputs.split(","), tensors, strict=True):
        hidden = len(tensor.shape) - len(letters.replace("...", ""))
        terms.append(_Term(tensor, letters.replace("...", "0123456789"[:hidden][::-1])))
        widest = max(widest, hidden)
        if len(terms[-1].letters) != len(tensor.shape):
            raise GraphError(f"the equation {equation!r} does not suit the shape {tensor.shape}")
    if not arrow:
        counts = Counter(filter(str.isalpha, inputs))
        output = "..." + "".join(sorted(letter for letter in counts if counts[letter] == 1))
    return terms, output.replace("...", "0123456789"[:widest][::-1])


def _diagonal(emit: Emitter, term: _Term) -> _Term:
    for letter in dict.fromkeys(term.letters):
        count = term.letters.count(letter)
        if count > 1:
            size, rest = term.length(letter), term.letters.replace(letter, "")
            order = sorted(range(len(term.letters)), key=lambda axis: term.letters[axis] == letter)
            moved = emit.transpose(term.tensor, order)
            flat = emit.reshape(moved, (*moved.shape[: len(rest)], size**count))
            kept = range(0, size**count, sum(size**power for power in range(count)))
            term = _Term(emit.slice_along(flat, len(rest), kept), rest + letter)
    return term


def _summed(emit: Emitter, term: _Term, needed: str) -> _Term:
    axes = [axis for axis, letter in enumerate(term.letters) if letter not in needed]
    kept = "".join(letter for letter in term.letters if letter in needed)
    total = emit.reduce(ReduceFunction.SUM, term.tensor, axes)
    return _Term(emit.reshape(total, map(term.length, kept)), kept)


def _contracted(emit: Emitter, left: _Term, right: _Term, needed: str) -> _Term:
    shared = [letter for letter in left.letters if letter in right.letters]
    batch = "".join(letter for letter in shared if letter in needed)
    depth = "".join(letter for letter in shared if letter not in needed)
    rows = "".join(letter for letter in left.letters if letter not in shared)
    columns = "".join(letter for letter in right.letters if letter not in shared)

    def matrices(term: _Term, first: str, second: str) -> Tensor:
        shape = (*map(term.length, batch), term.length(first), term.length(second))
        return emit.reshape(term.arranged(emit, batch + first + second), shape)

    product = multiply(emit, matrices(left, rows, depth), matrices(right, depth, columns))
    shape = (*product.shape[:-2], *map(left.length, rows), *map(right.length, columns))
    return _Term(emit.reshape(product, shape), batch + rows + columns)
