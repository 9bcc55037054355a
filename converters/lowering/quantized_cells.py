"""The quantized LSTM and SVDF. Zero points are folded into their biases."""

from __future__ import annotations

import numpy as np

from ...graph import Array, GraphError, Node
from ...graph.fixed_point import Rescale
from ...graph.ops import sigmoid16
from ...graph.ops.integer_lstm import IntegerLstm
from ...graph.ops.integer_svdf import IntegerSvdf
from ...platforms.targets import Target
from ...runtime.schema.operations.quantized_cells import LstmI8, SvdfI8
from ...runtime.schema.operations.spatial import Scale
from .call import Call, Operand, Weights, lowers


@lowers(IntegerLstm)
def lower_integer_lstm(op: IntegerLstm, node: Node, target: Target) -> list[Call]:
    sequence, weights, recurrent, bias, hidden, cell = node.inputs
    own = op.arithmetic(node)
    steps, batch, depth = sequence.shape
    operation = LstmI8(
        steps,
        batch,
        depth,
        hidden.shape[1],
        _gate_scales(own.inputs),
        _gate_scales(own.recurrent),
        _scale(own.keep),
        _scale(own.admit),
        _scale(own.emit),
        own.tanh_multiplier,
        own.tanh_shift,
        *own.cell_range,
        hidden.grid.zero_point,
    )
    biases = [
        bias.value + _offsets(weights.value, sequence.grid.zero_point),
        _offsets(recurrent.value, hidden.grid.zero_point),
    ]
    table = _table(
        sigmoid16.TABLE,
        np.stack(biases, axis=1).astype(np.int32),
        np.concatenate([weights.value, recurrent.value], axis=1),
    )
    inputs = tuple(map(Operand, (sequence, hidden, cell)))
    outputs = tuple(map(Operand, node.outputs))
    macs = op.macs(node)
    cycles = macs * target.byte_cycles
    return [Call(node.name, operation, inputs, outputs, weights=table, macs=macs, cycles=cycles)]


@lowers(IntegerSvdf)
def lower_integer_svdf(op: IntegerSvdf, node: Node, target: Target) -> list[Call]:
    source, feature_weights, time_weights, bias, past = node.inputs
    batch, filters, memory = past.shape
    operation = SvdfI8(
        batch,
        source.shape[1],
        bias.size,
        filters // bias.size,
        memory,
        _scale(op.feature_rescale(node)),
        _scale(op.output_rescale(node)),
        past.grid.zero_point,
        node.output.grid.zero_point,
        past.dtype.itemsize,
    )
    biases = [
        bias.value + _offsets(time_weights.value.reshape(bias.size, -1), past.grid.zero_point),
        _offsets(feature_weights.value, source.grid.zero_point),
    ]
    table = _table(
        np.concatenate(biases).astype(np.int32), time_weights.value, feature_weights.value
    )
    inputs, outputs = (Operand(source), Operand(past)), tuple(map(Operand, node.outputs))
    macs = op.macs(node)
    cycles = macs * target.byte_cycles
    return [Call(node.name, operation, inputs, outputs, weights=table, macs=macs, cycles=cycles)]


def _offsets(weights: Array, zero_point: int) -> Array:
    return np.asarray(-zero_point * weights.sum(axis=1, dtype=np.int64))


def _table(*parts: Array) -> Weights:
    return Weights(b"".join(part.tobytes() for part in parts))


def _scale(rescale: Rescale) -> Scale:
    return Scale(int(rescale.multiplier), int(rescale.shift))


def _gate_scales(rescale: Rescale) -> tuple[Scale, ...]:
    gates = np.stack([rescale.multiplier, rescale.shift], axis=1).reshape(4, -1, 2)
    if np.any(gates != gates[:, :1]):
        raise GraphError("a quantized LSTM needs one weight scale for each gate")
    return tuple(Scale(*gate[0].tolist()) for gate in gates)
