"""Nested loops over strided operands, for copies and for broadcasting."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...graph import GraphError, Node, Shape, Tensor
from ...runtime.schema.container import Format, Split
from ...runtime.schema.operations import walks
from ...runtime.schema.record import Operation
from .call import SAME_ROW, Call, Operand, Reach, natural_rows
from .primitive import row_axes

_ROW_LOOPS = 2
_INNER_LOOPS = Format.MAX_RANK - _ROW_LOOPS
_SHORT_LOOP = 16
_LONG_LOOP = 256


@dataclass(frozen=True)
class View:
    """A position in the loops is at byte offset + sum(position * steps) of the tensor."""

    tensor: Tensor
    steps: tuple[int, ...]
    offset: int = 0

    @classmethod
    def dense(cls, tensor: Tensor) -> View:
        shape, size = tensor.shape, tensor.dtype.itemsize
        return cls(tensor, tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @classmethod
    def broadcast(cls, tensor: Tensor, shape: Shape) -> View:
        own = zip(cls.dense(tensor).steps, tensor.shape, strict=True)
        missing = (0,) * (len(shape) - len(tensor.shape))
        return cls(tensor, missing + tuple(step if length > 1 else 0 for step, length in own))


@dataclass(frozen=True)
class Loop:
    """`steps` has one for each view."""

    length: int
    steps: tuple[int, ...]


@dataclass(frozen=True)
class Walk:
    """The last view is the output's."""

    views: tuple[View, ...]
    row_loops: tuple[Loop, ...]
    inner_loops: tuple[Loop, ...]
    # In a copy, the bytes that are moved at each position.
    run_bytes: int = 0

    @classmethod
    def over(cls, shape: Shape, rows: int, views: Sequence[View]) -> Walk:
        """Loop over `shape`, whose first `rows` axes count the call's rows."""
        loops = [
            Loop(length, tuple(view.steps[axis] for view in views))
            for axis, length in enumerate(shape)
        ]
        once = [Loop(1, (0,) * len(views))] * (_ROW_LOOPS - rows)
        return cls(tuple(views), (*once, *loops[:rows]), _merged(loops[rows:]))

    @classmethod
    def broadcasting(cls, node: Node) -> Walk:
        """The last loop is dense in the output, and dense or still in each input."""
        output = node.output
        views = [View.broadcast(tensor, output.shape) for tensor in (*node.inputs, output)]
        walk = cls.over(output.shape, row_axes(output), views)
        dense = Loop(1, tuple(view.tensor.dtype.itemsize for view in views))
        return replace(walk, inner_loops=walk.inner_loops or (dense,))

    def with_longer_lines(self) -> Walk:
        """Repeat a per-channel constant over several pixels, so that vector loops run longer."""
        if len(self.inner_loops) < 2:
            return self
        *outer, pixels, channels = self.inner_loops
        counts = range(2, _LONG_LOOP // channels.length + 1)
        count = max((each for each in counts if pixels.length % each == 0), default=1)
        views = []
        for view, step, channel_step in zip(self.views, pixels.steps, channels.steps, strict=True):
            tensor = view.tensor
            if step == channel_step * channels.length:
                views.append(view)
            elif step == 0 and tensor.is_constant and tensor.size == channels.length:
                repeated = np.tile(tensor.value.ravel(), count)
                views.append(replace(view, tensor=Tensor.constant(tensor.name, repeated)))
            else:
                return self
        groups = Loop(pixels.length // count, tuple(step * count for step in pixels.steps))
        line = Loop(channels.length * count, channels.steps)
        return replace(self, views=tuple(views), inner_loops=(*outer, groups, line))

    def in_runs(self) -> Walk:
        """For a copy: move what lies together at once, and loop innermost over a long axis."""
        size = self.views[0].tensor.dtype.itemsize
        loops = list(_merged(sorted(self.inner_loops, key=lambda loop: -loop.steps[-1])))
        if loops and loops[-1].steps == (size, size):
            size *= loops.pop().length
        if loops and loops[-1].length < _SHORT_LOOP:
            longest = max(range(len(loops)), key=lambda index: loops[index].length)
            loops.append(loops.pop(longest))
        return replace(self, inner_loops=tuple(loops), run_bytes=size)

    @property
    def rows(self) -> int:
        return math.prod(loop.length for loop in self.row_loops)

    def reach(self, index: int) -> Reach | None:
        """How a view follows the call's rows, if each of them stays in one row of its own."""
        view = self.views[index]
        rows = natural_rows(view.tensor.shape)
        row_bytes = view.tensor.nbytes // rows
        moving = _merged([Loop(loop.length, (loop.steps[index],)) for loop in self.row_loops])
        if len(moving) != 1:
            return None
        stride, rest = divmod(moving[0].steps[0], row_bytes)
        first, offset = divmod(view.offset, row_bytes)
        travels = [(loop.length - 1) * loop.steps[index] for loop in self.inner_loops]
        lowest = offset + sum(travel for travel in travels if travel < 0)
        highest = offset + sum(travel for travel in travels if travel > 0)
        if rest or stride < 1 or lowest < 0 or highest + max(self.run_bytes, 1) > row_bytes:
            return None
        reach = Reach(1, stride, -first)
        is_output = index == len(self.views) - 1
        return None if is_output and (reach != SAME_ROW or rows != self.rows) else reach

    def loops(self) -> walks.Loops:
        return walks.Loops(tuple(loop.length for loop in self._all_loops()))

    def strides(self) -> tuple[walks.Strides, ...]:
        return tuple(self._strides(index) for index in range(len(self.views)))

    def call(
        self,
        name: str,
        operation: Operation,
        *,
        in_place: bool = False,
        cycles: float | None = None,
    ) -> Call:
        *inputs, output = (self._operand(index) for index in range(len(self.views)))
        # A broadcast input of a wider type can have the output's length by chance.
        alike = all(
            each.tensor.size == output.tensor.size
            for each in inputs
            if each.tensor.nbytes == output.tensor.nbytes
        )
        return Call(
            name,
            operation,
            tuple(inputs),
            (output,),
            self.rows,
            split=Split.ROWS,
            in_place=in_place and alike,
            cycles=cycles,
        )

    def _all_loops(self) -> list[Loop]:
        spare = _INNER_LOOPS - len(self.inner_loops)
        if spare < 0:
            raise GraphError(f"it needs more than {_INNER_LOOPS} nested loops for one row")
        return [*self.row_loops, *[Loop(1, (0,) * len(self.views))] * spare, *self.inner_loops]

    def _operand(self, index: int) -> Operand:
        tensor, reach = self.views[index].tensor, self.reach(index)
        return Operand(tensor, natural_rows(tensor.shape), reach) if reach else Operand(tensor)

    def _strides(self, index: int) -> walks.Strides:
        operand, offset = self._operand(index), self.views[index].offset
        steps = tuple(loop.steps[index] for loop in self._all_loops())
        if operand.reach is None:
            return walks.Strides(0, 0, offset, steps)
        first, offset = divmod(offset, operand.row_bytes)
        inner = (0,) * _ROW_LOOPS + steps[_ROW_LOOPS:]
        return walks.Strides(first, operand.reach.stride, offset, inner)


def _merged(loops: Sequence[Loop]) -> tuple[Loop, ...]:
    """Drop loops of one turn, and join neighbours that step as one."""
    merged: list[Loop] = []
    for loop in loops:
        if loop.length == 1:
            continue
        if merged and merged[-1].steps == tuple(step * loop.length for step in loop.steps):
            merged[-1] = Loop(merged[-1].length * loop.length, loop.steps)
        else:
            merged.append(loop)
    return tuple(merged)
