"""Spectra, non-maximum suppression and custom operators."""

from __future__ import annotations

import numpy as np

from ...graph import GraphError, Node, Tensor
from ...graph.ops.custom import Custom
from ...graph.ops.fourier import RealFft
from ...graph.ops.suppression import SuppressOverlaps
from ...platforms.targets import Target
from ...runtime.schema.container import ElementType, Format, Split
from ...runtime.schema.operations import special
from .call import SAME_ROW, Call, Operand, Weights, lowers


@lowers(RealFft)
def lower_real_fft(op: RealFft, node: Node, target: Target) -> list[Call]:
    signal = node.inputs[0]
    length = signal.shape[-1]
    rows = signal.size // length
    turns = np.exp(-2j * np.pi * np.arange(length // 2) / length).astype(np.complex64)
    call = Call(
        node.name,
        special.RealFftF32(length),
        (Operand(signal, rows, SAME_ROW),),
        tuple(Operand(part, rows, SAME_ROW) for part in node.outputs),
        rows,
        split=Split.ROWS,
        weights=Weights(turns.tobytes()),
        cycles=signal.nbytes * length.bit_length() * target.byte_cycles,
    )
    return [call]


@lowers(SuppressOverlaps)
def lower_suppression(op: SuppressOverlaps, node: Node, target: Target) -> list[Call]:
    scores = node.inputs[1]
    boxes, classes = scores.shape
    operation = special.SuppressF32(
        boxes, classes, op.count, op.count_per_class, op.lowest_score, op.most_overlap
    )
    inputs, outputs = tuple(map(Operand, node.inputs)), tuple(map(Operand, node.outputs))
    cycles = op.count * scores.nbytes * target.byte_cycles
    return [Call(node.name, operation, inputs, outputs, cycles=cycles)]


@lowers(Custom)
def lower_custom(op: Custom, node: Node, target: Target) -> list[Call]:
    name = op.name.encode()
    tensors = (*node.inputs, *node.outputs)
    if len(name) >= special.CUSTOM_NAME_BYTES or 0 in name:
        raise GraphError(f"the name {op.name!r} must fit in {special.CUSTOM_NAME_BYTES - 1} bytes")
    if len(tensors) > Format.MAX_OPERANDS:
        raise GraphError(
            f"{op.name!r} may have {int(Format.MAX_OPERANDS)} inputs and outputs at most"
        )
    operation = special.Custom(tuple(map(_custom_operand, tensors)), len(op.options), tuple(name))
    inputs, outputs = tuple(map(Operand, node.inputs)), tuple(map(Operand, node.outputs))
    options = Weights(op.options) if op.options else None
    return [Call(node.name, operation, inputs, outputs, weights=options)]


def _custom_operand(tensor: Tensor) -> special.CustomOperand:
    kind = ElementType.__members__.get(tensor.dtype.name.upper())
    if kind is None or len(tensor.shape) > special.CUSTOM_RANK:
        raise GraphError(f"a custom operator cannot take {tensor.dtype} of shape {tensor.shape}")
    grid = tensor.quantization
    scale, zero_point = (grid.scale, grid.zero_point) if grid else (0.0, 0)
    return special.CustomOperand(tensor.shape, scale, zero_point, kind, len(tensor.shape))
