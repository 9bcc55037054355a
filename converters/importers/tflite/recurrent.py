"""Recurrent layers and SVDF, whose variable tensors become the graph's state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....graph import Array, Builder, Quantization, Tensor
from ....graph.ops.binary import Binary, BinaryFunction
from ....graph.ops.clamp import NO_CLAMP, Clamp
from ....graph.ops.integer_lstm import IntegerLstm
from ....graph.ops.integer_svdf import IntegerSvdf
from ....graph.ops.movement import Concat, Transpose
from ....graph.ops.primitive import FLOAT32
from ....graph.ops.recurrent import TANH, Activation, Curve, Lstm, Rnn
from ....graph.ops.reduction import Reduce, ReduceFunction
from ..recurrent_layer import RecurrentLayer
from .call import Call, UnsupportedError
from .filters import bias_for, float_dense
from .rules import rule
from .unrolled_lstm import Projection, UnrolledLstm


@dataclass(frozen=True)
class _LstmInputs:
    """Where one direction's tensors lie among the inputs. Its weights follow `first` in order."""

    first: int
    hidden: int
    reverse: bool = False
    # Those of layer norm, which only one-way layers can have.
    gains: range = range(0)

    @property
    def input_weights(self) -> range:
        return range(self.first, self.first + 4)

    @property
    def recurrent_weights(self) -> range:
        return range(self.first + 4, self.first + 8)

    @property
    def peepholes(self) -> range:
        return range(self.first + 8, self.first + 11)

    @property
    def biases(self) -> range:
        return range(self.first + 11, self.first + 15)

    @property
    def projection(self) -> int:
        return self.first + 15


def _has(call: Call, index: int) -> bool:
    return call.optional(index) is not None and call[index].size > 0


def _activation(call: Call) -> Activation:
    is_tanh = call.option("fused_activation_function") == "TANH"
    return TANH if is_tanh else Activation(Curve.LINEAR, clamp=call.clamp)


def _swap_time(call: Call, sequence: Tensor) -> Tensor:
    """Between the operator's order of axes and [steps, batch, depth]."""
    if call.operator.options.get("time_major", True):
        return sequence
    outer, inner, depth = sequence.shape
    if 1 in (outer, inner):
        return call.reshape(sequence, inner, outer, depth)
    return call.add(Transpose((1, 0, 2)), sequence)


def _steps(call: Call) -> Tensor:
    source = call[0]
    if "SEQUENCE" in call.kind:
        return _swap_time(call, source)
    return call.reshape(source, 1, -1, source.shape[-1])


def _layer_output(call: Call, sequence: Tensor) -> Tensor:
    if "SEQUENCE" in call.kind:
        return _swap_time(call, sequence)
    return call.reshape(sequence, *sequence.shape[1:])


def _both_directions(call: Call, forward: Tensor, backward: Tensor) -> Sequence[Tensor]:
    outputs = [_layer_output(call, sequence) for sequence in (forward, backward)]
    return [call.result(Concat(2), *outputs)] if call.option("merge_outputs") else outputs


def _keep(call: Call, index: int, value: Tensor) -> None:
    variable = call.operator.inputs[index]
    assert variable is not None
    call.draft.variables.assign(variable, call.reshape(value, *call[index].shape))


def _real_constant(call: Call, index: int) -> Array:
    call.constant(index, "weights")
    return call.real_weights(index).value


@rule(
    "LSTM",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    note="integer cells: no projection, layer norm, peepholes or coupled gates",
)
def _lstm(call: Call) -> Tensor:
    if call.operator.options.get("kernel_type", "FULL") != "FULL":
        raise UnsupportedError("with the basic kernel")
    at = _LstmInputs(first=1, hidden=18, gains=range(20, 24) if _has(call, 21) else range(0))
    return _layer_output(call, _lstm_direction(call, at))


@rule("BIDIRECTIONAL_SEQUENCE_LSTM", note="float32 activations; no auxiliary input")
def _bidirectional_lstm(call: Call) -> Sequence[Tensor]:
    if _has(call, 39):
        raise UnsupportedError("with an auxiliary input")
    forward = _lstm_direction(call, _LstmInputs(first=1, hidden=35))
    backward = _lstm_direction(call, _LstmInputs(first=18, hidden=37, reverse=True))
    return _both_directions(call, forward, backward)


def _lstm_direction(call: Call, at: _LstmInputs) -> Tensor:
    steps = _steps(call)
    states = [call.reshape(call[at.hidden + index], steps.shape[1], -1) for index in (0, 1)]
    cell = _float_lstm if steps.dtype == FLOAT32 else _integer_lstm
    sequence, *finals = cell(call, at, steps, states)
    for index, final in enumerate(finals):
        _keep(call, at.hidden + index, final)
    return sequence


def _float_lstm(
    call: Call, at: _LstmInputs, steps: Tensor, states: Sequence[Tensor]
) -> Sequence[Tensor]:
    def stacked(indices: range, sign: int = -1) -> Array:
        rest = [_real_constant(call, index) for index in indices[1:]]
        # A coupled input gate is 1 - sigmoid(forget), which is sigmoid(-forget).
        first = _real_constant(call, indices[0]) if _has(call, indices[0]) else sign * rest[0]
        return np.concatenate([first, *rest])

    peepholes = stacked(at.peepholes).reshape(3, -1) if _has(call, at.peepholes[1]) else None
    curve, clamp = _activation(call), _clip(call.option("cell_clip"))
    op = Lstm(reverse=at.reverse, candidate=curve, output=curve, cell_clamp=clamp)
    weights = stacked(at.input_weights), stacked(at.recurrent_weights), stacked(at.biases)
    if at.gains or _has(call, at.projection):
        gains = stacked(at.gains, sign=1) if at.gains else None
        layer = UnrolledLstm(op, *weights, peepholes, gains, _projection(call, at.projection))
        return layer.build(call, steps, states)
    return _build(call, RecurrentLayer(op, *weights, peepholes), steps, states)


def _clip(limit: float) -> Clamp:
    return Clamp(-limit, limit) if limit > 0 else NO_CLAMP


def _projection(call: Call, index: int) -> Projection | None:
    if not _has(call, index):
        return None
    weights = _real_constant(call, index)
    bias = _real_constant(call, index + 1) if _has(call, index + 1) else np.zeros(len(weights))
    return Projection(weights, bias, _clip(call.option("proj_clip")))


def _build(
    call: Call, layer: RecurrentLayer, steps: Tensor, states: Sequence[Tensor]
) -> Sequence[Tensor]:
    builder = Builder()
    outputs = layer.build(builder, steps, states, name=f"{call.name}/cell")
    call.draft.extend(builder.nodes)
    return outputs


def _integer_lstm(
    call: Call, at: _LstmInputs, steps: Tensor, states: Sequence[Tensor]
) -> Sequence[Tensor]:
    if not _has(call, at.first) or _has(call, at.peepholes[1]) or at.reverse:
        raise UnsupportedError("on integers with peepholes, coupled gates or two directions")
    if at.gains or _has(call, at.projection):
        raise UnsupportedError("on integers with a projection or layer norm")
    if call.option("fused_activation_function") != "TANH":
        raise UnsupportedError("on integers with an activation other than tanh")

    def stacked(indices: range) -> Tensor:
        gates = [call.constant(index, "weights") for index in indices]
        scales = [np.broadcast_to(gate.grid.scales, gate.shape[:1]) for gate in gates]
        grid = Quantization.of(np.concatenate(scales))
        return Tensor.constant(gates[0].name, np.concatenate([gate.value for gate in gates]), grid)

    biases = np.concatenate([call.constant(index, "a bias").value for index in at.biases])
    weights = [stacked(at.input_weights), stacked(at.recurrent_weights)]
    op = IntegerLstm(call.option("cell_clip"))
    inputs = [steps, *weights, call.literal(biases, biases.dtype), *states]
    return call.add_all(op, *inputs, like=[states[0], *states])


@rule("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", note="float32 activations")
def _rnn(call: Call) -> Tensor:
    return _layer_output(call, _rnn_direction(call, 1, reverse=False))


@rule("BIDIRECTIONAL_SEQUENCE_RNN", note="float32 activations; no auxiliary input")
def _bidirectional_rnn(call: Call) -> Sequence[Tensor]:
    if _has(call, 9):
        raise UnsupportedError("with an auxiliary input")
    forward = _rnn_direction(call, 1, reverse=False)
    return _both_directions(call, forward, _rnn_direction(call, 5, reverse=True))


def _rnn_direction(call: Call, first: int, reverse: bool) -> Tensor:
    weights = (_real_constant(call, first + index) for index in range(3))
    op = Rnn(reverse=reverse, candidate=_activation(call))
    sequence, final = _build(call, RecurrentLayer(op, *weights), _steps(call), [call[first + 3]])
    _keep(call, first + 3, final)
    return sequence


@rule("SVDF")
def _svdf(call: Call) -> Tensor:
    """Each filter keeps its last few features. A unit sums `rank` filters over that memory."""
    source = call[0]
    filters, memory = call[2].shape
    batch, units = source.shape[0], filters // call.option("rank")
    past = call.reshape(call[4], batch, filters, memory)
    bias = bias_for(call, source, 3, units)
    if source.dtype != FLOAT32:
        weights = [call.constant(index, "weights") for index in (1, 2)]
        like = [call.declared, past]
        result, recent = call.add_all(IntegerSvdf(), source, *weights, bias, past, like=like)
        _keep(call, 4, recent)
        return result
    feature_weights, time_weights = (call.literal(_real_constant(call, index)) for index in (1, 2))
    features = float_dense(call, source, feature_weights, call.literal(np.zeros(filters)))
    recent = call.reshape(features, batch, filters, 1)
    if memory > 1:
        recent = call.add(Concat(2), call.slice(past, 2, range(1, memory)), recent)
    _keep(call, 4, recent)
    weighted = call.reshape(call.binary(BinaryFunction.MUL, recent, time_weights), batch, units, -1)
    sums = call.add(Reduce(ReduceFunction.SUM, (2,)), weighted)
    return call.result(Binary(BinaryFunction.ADD, call.clamp), sums, bias)
