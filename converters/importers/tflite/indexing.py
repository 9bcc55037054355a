"""Gathers, scatters and segments."""

from __future__ import annotations

import numpy as np

from ....graph import Tensor
from ....graph.ops.binary import Binary, BinaryFunction, Select
from ....graph.ops.clamp import Clamp
from ....graph.ops.conversion import Cast
from ....graph.ops.indexing import Gather, GatherElements, GatherND, ScatterND
from ....graph.ops.movement import Broadcast
from ....graph.ops.primitive import BOOL, FLOAT32, with_axis
from ....graph.ops.unary import Clip
from .call import Call, resolve_axis
from .rules import rule
from .shapes import zeros

_SEGMENT_FUNCTIONS = {
    "UNSORTED_SEGMENT_MAX": BinaryFunction.MAX,
    "UNSORTED_SEGMENT_MIN": BinaryFunction.MIN,
    "UNSORTED_SEGMENT_PROD": BinaryFunction.MUL,
    "UNSORTED_SEGMENT_SUM": BinaryFunction.ADD,
}


def _indices(call: Call, index: int) -> Tensor:
    """Old converters give even indices a scale."""
    return call.draft.relabel(call[index], None, call[index].name)


@rule("GATHER", moves=True)
def _gather(call: Call) -> Tensor:
    data, indices = call[0], _indices(call, 1)
    batch_dims = call.option("batch_dims")
    batch_dims += len(indices.shape) if batch_dims < 0 else 0
    op = Gather(resolve_axis(call.option("axis"), len(data.shape)), batch_dims)
    return call.result(op, data, indices)


@rule("GATHER_ND", moves=True)
def _gather_nd(call: Call) -> Tensor:
    return call.result(GatherND(), call[0], _indices(call, 1))


@rule("EMBEDDING_LOOKUP")
def _embedding_lookup(call: Call) -> Tensor:
    """A quantized table stays so, and only the rows that are looked up become float."""
    indices, table = _indices(call, 0), call[1]
    grid = table.quantization
    if grid is None or call.declared.dtype != FLOAT32:
        return call.result(Gather(), table, indices)
    if grid.axis not in (None, 0) or any(grid.zero_points) or not table.is_constant:
        return call.result(Gather(), call.real(table), indices)
    signed = table.value.view(np.int8) if table.dtype == np.uint8 else table.value
    rows = call.add(Cast(FLOAT32), call.add(Gather(), Tensor.constant(table.name, signed), indices))
    scales = call.literal(np.reshape(grid.scales, (-1, *[1] * (len(table.shape) - 1))))
    if grid.axis == 0:
        scales = call.add(Gather(), scales, indices)
    return call.result(Binary(BinaryFunction.MUL), rows, scales)


@rule("ONE_HOT", note="constant depth")
def _one_hot(call: Call) -> Tensor:
    indices = _indices(call, 0)
    rank = len(indices.shape) + 1
    axis = resolve_axis(call.option("axis"), rank)
    call.reserve(call.integer(1, "a depth"))
    classes = np.arange(call.integer(1, "a depth")).reshape(with_axis((1,) * rank, axis, -1))
    raised = call.reshape(indices, *indices.shape[:axis], 1, *indices.shape[axis:])
    is_hot = call.binary(BinaryFunction.EQUAL, raised, classes)
    return call.result(Select(), is_hot, call.reshape(call[2]), call.reshape(call[3]))


@rule("SCATTER_ND", note="constant shape")
def _scatter_nd(call: Call) -> Tensor:
    blank = zeros(call, call.integers(2, "a shape"), like=call[1])
    join = BinaryFunction.OR if call[1].dtype == BOOL else BinaryFunction.ADD
    return call.result(ScatterND(reduction=join), blank, _indices(call, 0), call[1])


@rule("SPARSE_TO_DENSE", note="constant shape")
def _sparse_to_dense(call: Call) -> Tensor:
    shape = call.integers(1, "a shape")
    indices = call.reshape(_indices(call, 0), -1, len(shape))
    values = call.add(Broadcast(indices.shape[:1]), call[2])
    blank = call.add(Broadcast(shape), call.reshape(call[3]))
    return call.result(ScatterND(), blank, indices, values)


@rule("SEGMENT_SUM", note="constant segments")
def _segment_sum(call: Call) -> Tensor:
    count = max(call.integers(1, "segments"), default=-1) + 1
    blank = zeros(call, (count, *call[0].shape[1:]), like=call[0])
    indices = call.reshape(_indices(call, 1), -1, 1)
    return call.result(ScatterND(reduction=BinaryFunction.ADD), blank, indices, call[0])


@rule(*_SEGMENT_FUNCTIONS, note="constant number of segments")
def _unsorted_segment(call: Call) -> Tensor:
    data, segments = call[0], _indices(call, 1)
    function = _SEGMENT_FUNCTIONS[call.kind]
    limits = np.finfo(FLOAT32) if data.dtype == FLOAT32 else np.iinfo(data.dtype)
    extremes = {BinaryFunction.MAX: limits.min, BinaryFunction.MIN: limits.max}
    identity = call.literal(extremes.get(function, function is BinaryFunction.MUL), data.dtype)
    # A negative segment is dropped: it goes to a spare row at the end.
    count = call.integer(2, "a number of segments")
    blank = call.add(Broadcast((count + 1, *data.shape[len(segments.shape) :])), identity)
    indices = call.reshape(call.add(Clip(Clamp(-1)), segments), *segments.shape, 1)
    joined = call.add(ScatterND(reduction=function), blank, indices, data)
    return call.slice(joined, 0, range(count))


@rule("DYNAMIC_UPDATE_SLICE")
def _dynamic_update_slice(call: Call) -> Tensor:
    data, update, starts = call[0], call[1], _indices(call, 2)
    room = np.subtract(data.shape, update.shape)
    if not room.any():
        return update
    # Whole trailing axes are copied together, so only the axes before them need coordinates.
    rank = int(np.flatnonzero(room)[-1]) + 1
    lowered = call.binary(BinaryFunction.MIN, call.slice(starts, 0, range(rank)), room[:rank])
    call.reserve(rank, *update.shape[:rank])
    offsets = np.moveaxis(np.indices(update.shape[:rank]), 0, -1)
    indices = call.binary(BinaryFunction.ADD, call.binary(BinaryFunction.MAX, lowered, 0), offsets)
    return call.result(ScatterND(), data, indices, update)


@rule("REVERSE_SEQUENCE")
def _reverse_sequence(call: Call) -> Tensor:
    data = call[0]
    ones = (1,) * len(data.shape)
    axis, batch_axis = (
        resolve_axis(call.option(key), len(ones)) for key in ("seq_dim", "batch_dim")
    )
    lengths = call.reshape(_indices(call, 1), *with_axis(ones, batch_axis, -1))
    call.reserve(data.shape[axis])
    steps = np.arange(data.shape[axis]).reshape(with_axis(ones, axis, -1))
    mirrored = call.binary(BinaryFunction.SUB, lengths, steps + 1)
    is_inside = call.binary(BinaryFunction.GREATER, lengths, steps)
    sources = call.add(Select(), is_inside, mirrored, call.literal(steps, lengths.dtype))
    return call.result(GatherElements(axis), data, call.add(Broadcast(data.shape), sources))


@rule("MATRIX_DIAG")
def _matrix_diag(call: Call) -> Tensor:
    diagonal = call[0]
    column = call.reshape(diagonal, *diagonal.shape, 1)
    call.reserve(diagonal.shape[-1], diagonal.shape[-1])
    on_diagonal = call.literal(np.eye(diagonal.shape[-1]), BOOL)
    return call.result(Select(), on_diagonal, column, zeros(call, (), like=diagonal))


@rule("MATRIX_SET_DIAG")
def _matrix_set_diag(call: Call) -> Tensor:
    matrices, diagonal = call[0], call[1]
    rows, columns = matrices.shape[-2:]
    shape = (*diagonal.shape, 1) if rows <= columns else (*diagonal.shape[:-1], 1, columns)
    call.reserve(rows, columns)
    on_diagonal = call.literal(np.eye(rows, columns), BOOL)
    return call.result(Select(), on_diagonal, call.reshape(diagonal, *shape), matrices)


@rule("WHERE", note="on constants only, since the result's shape depends on the data")
def _where(call: Call) -> Tensor:
    return call.literal(np.argwhere(call.constant(0, "a condition").value), call.declared.dtype)
