"""Float recurrent cells. The final states' tensors hold the running state between rows."""

from __future__ import annotations

import numpy as np

from ...graph import GraphError, Node, Tensor
from ...graph.ops.recurrent import Activation, Gru, Lstm, Recurrent, Rnn
from ...platforms.targets import Target
from ...runtime.schema.operations import float_cells as cells
from ...runtime.schema.record import Operation
from .call import SAME_ROW, Call, Operand, Weights, lowers


@lowers(Rnn)
def lower_rnn(op: Rnn, node: Node, target: Target) -> list[Call]:
    return [_call(op, node, target, cells.RnnF32(_cell(op, node)))]


@lowers(Gru)
def lower_gru(op: Gru, node: Node, target: Target) -> list[Call]:
    return [_call(op, node, target, cells.GruF32(_cell(op, node), op.reset_after))]


@lowers(Lstm)
def lower_lstm(op: Lstm, node: Node, target: Target) -> list[Call]:
    bounds = op.cell_clamp.low, op.cell_clamp.high
    return [
        _call(op, node, target, cells.LstmF32(_cell(op, node), _activation(op.output), *bounds))
    ]


def _activation(activation: Activation) -> cells.CellActivation:
    curve, clamp = cells.CellCurve[activation.curve.name], activation.clamp
    return cells.CellActivation(curve, activation.slope, activation.offset, clamp.low, clamp.high)


def _cell(op: Recurrent, node: Node) -> cells.FloatCell:
    batch, clamp = node.output.shape[1], op.sum_clamp
    activations = _activation(op.gate), _activation(op.candidate)
    return cells.FloatCell(batch, op.reverse, clamp.low, clamp.high, *activations)


def _call(op: Recurrent, node: Node, target: Target, operation: Operation) -> Call:
    shares, weights, vectors, *initial = node.inputs
    sequence, *final = node.outputs
    steps, batch, units = sequence.shape
    if steps == 0:
        raise GraphError("its sequence is empty")

    def stepped(tensor: Tensor) -> Operand:
        return Operand(tensor, steps * batch, None if op.reverse and steps > 1 else SAME_ROW)

    table = np.concatenate([vectors.value.ravel(), weights.value.T.ravel()])
    return Call(
        node.name,
        operation,
        (stepped(shares), *map(Operand, initial)),
        (stepped(sequence), *map(Operand, final)),
        rows=steps * batch,
        channels=units,
        weights=Weights(table.astype("<f4").tobytes()),
        scratch_bytes=(op.gates + 1) * units * 4,
        macs=op.macs(node),
        cycles=(op.macs(node) + 16 * shares.size) * target.byte_cycles,
    )
