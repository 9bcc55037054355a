"""The order of calls that keeps the fewest bytes live."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from ...graph import Tensor
from ...platforms.targets import Target
from ...runtime.schema.operations.spatial import KeepState
from ..lowering.npu import count_partitions
from ..lowering.program import Program
from .dataflow import Dataflow


def order_calls(program: Program, target: Target) -> Dataflow:
    """The best of the source's order and three depth-first ones."""
    flow = Dataflow(program, target)
    if count_partitions(program.calls):
        return flow  # Its order says what overlaps the NPU, and which calls are fallbacks.
    needs = _predecessors(flow)
    peaks = _branch_peaks(flow, needs)
    keys: list[Callable[[int], int]] = [
        lambda index: index,
        lambda index: -index,
        # Sethi and Ullman's rule: first the branch that needs most beyond what it leaves behind.
        lambda index: _written_bytes(flow, index) - peaks[index],
    ]
    orders = dict.fromkeys(_depth_first(flow, needs, key) for key in keys)
    orders.pop(tuple(range(len(flow.calls))), None)
    programs = (
        replace(program, calls=tuple(flow.calls[index] for index in order)) for order in orders
    )
    return min([flow, *(Dataflow(item, target) for item in programs)], key=_crowding)


def _written_bytes(flow: Dataflow, index: int) -> int:
    return sum(buffer.size for buffer in flow.writes[index])


def _crowding(flow: Dataflow) -> tuple[int, int]:
    loads = [
        flow.live_before[index] + _written_bytes(flow, index) for index in range(len(flow.calls))
    ]
    return max(loads, default=0), sum(loads)


def _predecessors(flow: Dataflow) -> list[list[int]]:
    needs = []
    writer: dict[Tensor, int] = {}
    for index, call in enumerate(flow.calls):
        touched = (operand.tensor for operand in (*call.inputs, *call.outputs))
        needs.append(sorted({writer[tensor] for tensor in touched if tensor in writer}))
        writer.update({operand.tensor: index for operand in call.outputs})
    return needs


def _branch_peaks(flow: Dataflow, needs: list[list[int]]) -> list[int]:
    peaks: list[int] = []
    for index, before in enumerate(needs):
        own = _written_bytes(flow, index) + sum(buffer.size for buffer, _ in flow.reads[index])
        peaks.append(max([own, *(peaks[other] for other in before)]))
    return peaks


def _depth_first(
    flow: Dataflow, needs: list[list[int]], key: Callable[[int], int]
) -> tuple[int, ...]:
    """Each call after what it needs. Copies of state stay last, in their order."""
    indices = range(len(flow.calls))
    # A copy that other calls follow is an ordinary step.
    last = takewhile(lambda at: isinstance(flow.calls[at].operation, KeepState), reversed(indices))
    copies = sorted(last)
    done = dict.fromkeys(copies)
    needed = {other for index in indices if index not in done for other in needs[index]}
    order = []
    stack = [index for index in reversed(indices) if index not in needed]
    while stack:
        waiting = [other for other in needs[stack[-1]] if other not in done]
        if waiting and stack[-1] not in done:
            stack.append(min(waiting, key=key))
        elif (index := stack.pop()) not in done:
            done[index] = None
            order.append(index)
    return (*order, *copies)
