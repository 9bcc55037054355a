"""A bundle as programs on one state, with the calls that a run's length shortens marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Bundle, Entry, GraphError, State, Tensor
from ...graph.bundle import holds_tokens, span_tensor
from ...platforms.targets import Target
from ...runtime.library import checksum
from ..blob import same_bytes
from .call import SAME_ROW, Call, Operand, Weights
from .program import Port, Program, lower

_MOST_TOKEN_ROWS = 255


@dataclass(frozen=True)
class EntryProgram:
    name: str
    max_length: int
    program: Program


def lower_entries(bundle: Bundle, target: Target) -> list[EntryProgram]:
    """The span is the first state. Calls with equal weights get one `Weights` object."""
    span = span_tensor()
    states = (State(span, span, np.zeros(2, np.int32)), *bundle.entries[0].graph.states)
    known: dict[tuple[int, ...], Weights] = {}
    entries = []
    for entry in bundle.entries:
        program = _on_states(entry, lower(entry.graph, target), states)
        calls = tuple(_with_shared_weights(call, known) for call in program.calls)
        program = _shortened(entry, replace(program, calls=calls), span)
        entries.append(EntryProgram(entry.name, entry.max_length, program))
    return entries


def _on_states(entry: Entry, program: Program, states: Sequence[State]) -> Program:
    """Every other buffer becomes the entry's own, even if graphs have tensors in common."""
    own = (entry.span, *(state.current for state in program.states))
    buffers = dict(zip(own, (state.current for state in states), strict=True))

    def buffer(tensor: Tensor) -> Tensor:
        return tensor if tensor.is_constant else buffers.setdefault(tensor, replace(tensor))

    def operands(items: Sequence[Operand]) -> tuple[Operand, ...]:
        return tuple(replace(item, tensor=buffer(item.tensor)) for item in items)

    def ports(items: Sequence[Port]) -> tuple[Port, ...]:
        return tuple(replace(item, buffer=buffer(item.buffer)) for item in items)

    calls = tuple(
        replace(call, inputs=operands(call.inputs), outputs=operands(call.outputs))
        for call in program.calls
    )
    inputs, outputs = ports(program.inputs[:-1]), ports(program.outputs)
    return replace(program, calls=calls, inputs=inputs, outputs=outputs, states=tuple(states))


def _with_shared_weights(call: Call, known: dict[tuple[int, ...], Weights]) -> Call:
    if (own := call.weights) is None:
        return call
    key = (len(own.data), checksum(own.data), own.panel_channels, own.depth_group, own.bits)
    first = known.setdefault(key, own)
    return replace(call, weights=first) if same_bytes(first.data, own.data) else call


def _shortened(entry: Entry, program: Program, span: Tensor) -> Program:
    """Follow the token axis from the inputs on."""
    count = entry.max_length
    tokens = {port.buffer for port in program.inputs} if count > 1 else set()
    states = {state.current for state in program.states}

    def marked() -> Iterator[Call]:
        for call in program.calls:
            reads = [item for item in call.inputs if item.tensor in tokens]
            writes = [item for item in call.outputs if item.tensor not in states]
            if reads and _goes_by_token(call, reads + writes, count):
                call = replace(call, token_rows=call.rows // count)
            elif reads and not any(item.tensor is span for item in call.inputs):
                raise GraphError(
                    f"{call.name!r} in {entry.name!r} does not work token by token, "
                    "so a run's length cannot shorten it"
                )
            tokens.update(item.tensor for item in writes if reads and item.rows % count == 0)
            yield call

    def ports(items: Sequence[Port]) -> tuple[Port, ...]:
        return tuple(
            replace(item, per_token=item.buffer in tokens and holds_tokens(item.tensor, count))
            for item in items
        )

    calls = tuple(marked())
    inputs, outputs = ports(program.inputs), ports(program.outputs)
    return replace(program, calls=calls, inputs=inputs, outputs=outputs)


def _goes_by_token(call: Call, operands: Sequence[Operand], count: int) -> bool:
    whole_tokens = call.rows % count == 0 and call.rows // count <= _MOST_TOKEN_ROWS
    return whole_tokens and all(
        item.reach == SAME_ROW and item.rows == call.rows for item in operands
    )
