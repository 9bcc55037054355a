"""Functions of one or two elements, and changes of grid."""

from __future__ import annotations

import numpy as np

from .....graph import Quantization, Tensor
from .....graph.ops.binary import COMPARISONS, Binary, BinaryFunction, Select
from .....graph.ops.conversion import Convert
from .....graph.ops.primitive import BOOL, INT8, INT16
from .....graph.ops.unary import Clip, Unary, UnaryFunction
from .draft import Draft, NoEquivalentError, require, translates

_U, _B = UnaryFunction, BinaryFunction
# TFLite fixes the output's grid for these.
_SATURATING = {
    (_U.SIGMOID, INT8): ("LOGISTIC", Quantization.of(2**-8, -128)),
    (_U.SIGMOID, INT16): ("LOGISTIC", Quantization.of(2**-15)),
    (_U.TANH, INT8): ("TANH", Quantization.of(2**-7)),
    (_U.TANH, INT16): ("TANH", Quantization.of(2**-15)),
}
_EIGHT_BIT = (_U.ELU, _U.EXP, _U.HARD_SWISH, _U.LOG, _U.RSQRT)
_LOGICAL = {_B.AND: "LOGICAL_AND", _B.OR: "LOGICAL_OR", _B.XOR: "NOT_EQUAL"}
_EXTREMES = {_B.MAX: "MAXIMUM", _B.MIN: "MINIMUM"}


@translates(Unary)
def _unary(draft: Draft, op: Unary) -> Tensor:
    source, function = draft.source, op.function
    if function is _U.NOT and source.dtype == BOOL:
        return draft.add("LOGICAL_NOT", source)
    require_signed(draft)
    if (function, source.dtype) in _SATURATING:
        kind, grid = _SATURATING[function, source.dtype]
        require_grid(draft, kind, grid)
        return draft.add(kind, source)
    if function is _U.NEG:
        minus_one = Tensor.constant("sign", np.array([-1], source.dtype), Quantization.of(1))
        return draft.add("MUL", source, minus_one)
    if function is _U.ABS:
        return draft.add("ABS", source)
    if function is _U.LEAKY_RELU:
        return draft.add("LEAKY_RELU", source, alpha=op.alpha)
    if source.dtype == INT8 and function in (_U.GELU, _U.GELU_TANH):
        return draft.add("GELU", source, approximate=function is _U.GELU_TANH)
    if source.dtype == INT8 and function in _EIGHT_BIT and op == Unary(function):
        return draft.add(function.name, source)
    raise NoEquivalentError(f"TFLite has no such {source.dtype} {function.name.lower()}")


@translates(Clip)
def _clip(draft: Draft, op: Clip) -> Tensor:
    require_signed(draft)
    source = draft.source
    moved = source if source.grid == draft.output.grid else draft.add("QUANTIZE", source)
    return draft.clamped(moved, op.clamp)


@translates(Convert)
def _convert(draft: Draft, op: Convert) -> Tensor:
    types = {tensor.dtype.name for tensor in (draft.source, draft.output)}
    is_known = types in ({"int8"}, {"int16"}, {"int8", "int16"}, {"int8", "uint8"})
    require(is_known, f"TFLite does not convert {draft.source.dtype} to {draft.output.dtype}")
    return draft.add("QUANTIZE", draft.source)


@translates(Binary)
def _binary(draft: Draft, op: Binary) -> Tensor:
    (left, right), function = draft.node.inputs, op.function
    if left.dtype == BOOL and function in _LOGICAL:
        return draft.add(_LOGICAL[function], left, right)
    if function in COMPARISONS:
        is_narrow = left.dtype == INT8 and left.quantization and right.quantization
        require(
            is_narrow and max(left.grid.scale, right.grid.scale) < 1, "it needs finer int8 grids"
        )
        return draft.add(function.name, left, right)
    require_signed(draft)
    if function in (_B.ADD, _B.SUB, _B.MUL):
        # The general arithmetic, even for 16 bits with scales that are powers of two.
        options = {} if function is _B.MUL else {"pot_scale_int16": False}
        return draft.add_clamped(function.name, left, right, clamp=op.clamp, **options)
    if function in _EXTREMES:
        require(left.grid == right.grid == draft.output.grid, "TFLite needs one grid for it")
        return draft.clamped(draft.add(_EXTREMES[function], left, right), op.clamp)
    is_known = function is _B.SQUARED_DIFFERENCE or (function is _B.PRELU and left.dtype == INT8)
    require(is_known, f"the NPU has no exact {left.dtype} {function.name.lower()}")
    return draft.clamped(draft.add(function.name, left, right), op.clamp)


@translates(Select)
def _select(draft: Draft, op: Select) -> Tensor:
    require(draft.output.quantization, "it is not quantized")
    return draft.add("SELECT_V2", *draft.node.inputs)


def require_signed(draft: Draft) -> None:
    tensors = (*draft.node.inputs, draft.output)
    require(all(tensor.quantization for tensor in tensors), "it is not quantized")
    types = {tensor.dtype for tensor in tensors}
    require(types in ({INT8}, {INT16}), "TFLite needs all its tensors int8, or all int16")


def require_grid(draft: Draft, kind: str, grid: Quantization) -> None:
    require(
        draft.output.grid == grid,
        f"TFLite's {kind} needs an output scale of 1/{round(1 / grid.scale)} "
        f"and a zero point of {grid.zero_point}",
    )
