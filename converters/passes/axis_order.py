"""Arithmetic on orders of axes. A tensor held in `order` is stored as `transpose(order)` of it."""

from __future__ import annotations

from dataclasses import dataclass

from ...graph import Shape

Order = tuple[int, ...]

CHANNELS_LAST: Order = (0, 2, 3, 1)


def natural(rank: int) -> Order:
    return tuple(range(rank))


def permuted(values: tuple[int, ...], order: Order) -> tuple[int, ...]:
    return tuple(values[axis] for axis in order)


def inverse(order: Order) -> Order:
    return tuple(order.index(axis) for axis in range(len(order)))


def same_bytes(shape: Shape, first: Order, second: Order) -> bool:
    """Whether two orders differ only in where they put axes of length 1."""
    return _long_axes(shape, first) == _long_axes(shape, second)


def through_reshape(order: Order, shape: Shape, new_shape: Shape) -> Order | None:
    """The order in which the same stored bytes hold the reshaped tensor.

    There is none where the reshape merges axes that are not stored one after the other.
    """
    if 0 in shape:
        return natural(len(new_shape))
    stored = _long_axes(shape, order)
    runs = sorted(_runs(shape, new_shape), key=lambda run: stored.index(run.old[0]))
    if [axis for run in runs for axis in run.old] != stored:
        return None
    result = [axis for run in runs for axis in run.new]
    for axis, length in enumerate(new_shape):
        if length == 1:
            result.insert(result.index(axis - 1) + 1 if axis else 0, axis)
    return tuple(result)


@dataclass(frozen=True)
class _Run:
    """Neighbouring axes before a reshape, and the axes that they become."""

    old: list[int]
    new: list[int]


def _runs(shape: Shape, new_shape: Shape) -> list[_Run]:
    new_axes = iter(_long_axes(new_shape, natural(len(new_shape))))
    runs: list[_Run] = []
    old_size = new_size = 1
    for axis in _long_axes(shape, natural(len(shape))):
        if old_size == new_size:
            runs.append(_Run([], []))
        runs[-1].old.append(axis)
        old_size *= shape[axis]
        while new_size < old_size:
            runs[-1].new.append(next(new_axes))
            new_size *= new_shape[runs[-1].new[-1]]
    return runs


def _long_axes(shape: Shape, order: Order) -> list[int]:
    return [axis for axis in order if shape[axis] != 1]
