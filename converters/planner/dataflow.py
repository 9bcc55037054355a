"""Who writes and reads each buffer of a program, and how many bytes are live between calls."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate
from operator import itemgetter

from ...graph import Tensor
from ...platforms.targets import Target
from ...runtime.schema.record import round_up
from ..lowering.call import Call, Operand
from ..lowering.program import Program


@dataclass(eq=False)
class Buffer:
    """A tensor in RAM. `born` and `dies` are call indices; ports reach past both ends."""

    tensor: Tensor
    size: int
    born: int
    dies: int
    written: Operand | None = None
    readers: list[tuple[int, Operand]] = field(default_factory=list)

    def first_reader_from(self, index: int) -> int:
        """Its place in `readers`, which are in order. A batch can have thousands."""
        return bisect_left(self.readers, index, key=itemgetter(0))


class Dataflow:
    def __init__(self, program: Program, target: Target) -> None:
        self.program = program
        self.target = target
        self.calls = program.calls
        self._states = {state.current for state in program.states}
        self.buffers: dict[Tensor, Buffer] = {}
        for port in program.inputs:
            if port.streamed_rows is None:
                self._buffer(port.buffer, born=-1)
        self._link_outputs()
        self.reads = [self._link_inputs(index) for index in range(len(self.calls))]
        for port in program.outputs:
            if self._in_ram(port.buffer):
                self._buffer(port.buffer, born=-1).dies = len(self.calls)
        self.writes = [
            [self.buffers[item.tensor] for item in call.outputs if self._in_ram(item.tensor)]
            for call in self.calls
        ]
        self.cycles = [self._cycles(call) for call in self.calls]
        self.live_before = self._live_bytes()
        weights = (
            self.aligned(len(call.weights.data)) if call.weights else 0 for call in self.calls
        )
        self._weights_before = [0, *accumulate(weights)]

    def weight_bytes(self, start: int, end: int) -> int:
        return self._weights_before[end] - self._weights_before[start]

    def aligned(self, size: int) -> int:
        return round_up(size, self.target.alignment)

    def _in_ram(self, tensor: Tensor) -> bool:
        return not tensor.is_constant and tensor not in self._states

    def _buffer(self, tensor: Tensor, born: int) -> Buffer:
        if tensor not in self.buffers:
            self.buffers[tensor] = Buffer(tensor, self.aligned(tensor.nbytes), born, born)
        return self.buffers[tensor]

    def _link_outputs(self) -> None:
        for index, call in enumerate(self.calls):
            for operand in call.outputs:
                if self._in_ram(operand.tensor):
                    buffer = self._buffer(operand.tensor, index)
                    # Several calls may fill one tensor; it is then never a ring.
                    buffer.written = operand if buffer.born == index else None
                    buffer.dies = index

    def _link_inputs(self, index: int) -> list[tuple[Buffer, Operand]]:
        links = []
        for operand in self.calls[index].inputs:
            if self._in_ram(operand.tensor):
                buffer = self._buffer(operand.tensor, born=-1)
                buffer.readers.append((index, operand))
                buffer.dies = max(buffer.dies, index)
                links.append((buffer, operand))
        return links

    def _cycles(self, call: Call) -> float:
        if call.cycles is not None:
            return call.cycles
        touched = sum(operand.tensor.nbytes for operand in (*call.inputs, *call.outputs))
        return (touched + call.macs) * self.target.byte_cycles

    def _live_bytes(self) -> list[int]:
        """For each call, and for the end: the bytes that are live as it starts."""
        changes = [0] * (len(self.calls) + 2)
        for buffer in self.buffers.values():
            changes[buffer.born + 1] += buffer.size
            changes[max(buffer.dies, 0) + 1] -= buffer.size
        return list(accumulate(changes))[:-1]
