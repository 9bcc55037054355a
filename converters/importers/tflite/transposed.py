"""Transposed convolutions: the builtin one, and MediaPipe's custom one."""

from __future__ import annotations

import struct

from ....graph import Builder, GraphError, Tensor
from ....graph.ops.reshape import Reshape
from ....graph.ops.window import require_nhwc
from ..transposed_convolution import Spread, TransposedConv
from .call import Call
from .filters import bias_for, weights_for
from .rules import rule
from .windows import slide

# MediaPipe's options are a C struct: the padding, then the strides across and down.
_MEDIAPIPE_OPTIONS = struct.Struct("<3i")
_MEDIAPIPE_SAME = 1
_MOST_PHASES = 64 * 64


@rule("TRANSPOSE_CONV", note="constant weights and output shape")
def _transposed_convolution(call: Call) -> Tensor:
    _, height, width, _ = call.integers(0, "an output shape")
    _, rows, columns, _ = require_nhwc(call[1].shape)
    # It undoes the convolution that would lead from its output to its input.
    down = slide(call, height, rows, call.option("stride_h"))
    across = slide(call, width, columns, call.option("stride_w"))
    spreads = Spread(height, down.stride, down.before), Spread(width, across.stride, across.before)
    return _build(call, TransposedConv(*spreads, clamp=call.clamp), call[2], bias_index=3)


@rule("Convolution2DTransposeBias", note="MediaPipe's custom operator")
def _mediapipe_transposed_convolution(call: Call) -> Tensor:
    options = call.operator.custom_options
    if len(options) < _MEDIAPIPE_OPTIONS.size:
        raise GraphError("its options cannot be read")
    padding, across, down = _MEDIAPIPE_OPTIONS.unpack_from(options)

    def spread(axis: int, stride: int) -> Spread:
        length, size = require_nhwc(call[0].shape)[axis], require_nhwc(call[1].shape)[axis]
        cropped = max(size - (length - 1) % stride - 1, 0) if padding == _MEDIAPIPE_SAME else 0
        return Spread((length - 1) * stride + size - cropped, stride, cropped // 2)

    return _build(call, TransposedConv(spread(1, down), spread(2, across)), call[0], bias_index=2)


def _build(call: Call, recipe: TransposedConv, image: Tensor, bias_index: int) -> Tensor:
    weights = weights_for(call, image, 1)
    if recipe.rows.stride * recipe.columns.stride > _MOST_PHASES:
        raise GraphError(
            f"the strides {recipe.rows.stride} and {recipe.columns.stride} are too long"
        )
    bias = bias_for(call, image, bias_index, weights.shape[0])
    builder = Builder()
    grid = call.declared.quantization
    result = recipe.build(builder, image, weights, bias, name=call.name, quantization=grid)
    call.draft.extend(builder.nodes)
    return call.result(Reshape(result.shape), result)
