"""Variables, branches and loops. Subgraphs are inlined, so that the graph stays static."""

from __future__ import annotations

from collections.abc import Sequence

from ....graph import Tensor
from ....graph.ops.binary import Select
from .call import Call, UnsupportedError
from .rules import rule


@rule("VAR_HANDLE")
def _variable_handle(call: Call) -> Tensor:
    return call.draft.variables.handle(call.operator)


@rule("READ_VARIABLE", note="a variable becomes state, or a constant if nothing assigns it")
def _read_variable(call: Call) -> Tensor:
    return call.draft.variables.read(call[0], like=call.declared)


@rule("ASSIGN_VARIABLE")
def _assign_variable(call: Call) -> Sequence[Tensor]:
    call.draft.variables.assign(call[0], call[1])
    return []


@rule("CALL_ONCE", note="run on conversion; `reset` returns to its values")
def _call_once(call: Call) -> Sequence[Tensor]:
    call.draft.variables.is_initializing = True
    try:
        return call.inline(call.option("init_subgraph_index"), [])
    finally:
        call.draft.variables.is_initializing = False


@rule("STABLEHLO_COMPOSITE", note="by its decomposition")
def _composite(call: Call) -> Sequence[Tensor]:
    return call.inline(call.option("decomposition_subgraph_index"), call.inputs)


@rule("IF", note="on a run-time condition both branches run, and may not assign variables")
def _if(call: Call) -> Sequence[Tensor]:
    condition, *inputs = call.inputs
    branches = [call.option("then_subgraph_index"), call.option("else_subgraph_index")]
    if condition.is_constant:
        return call.inline(branches[0 if condition.value.item() else 1], inputs)
    assignments = call.draft.variables.assignments
    pairs = list(zip(*(call.inline(branch, inputs) for branch in branches), strict=True))
    if call.draft.variables.assignments != assignments:
        raise UnsupportedError("whose branches assign variables")
    if any(taken.shape != other.shape for taken, other in pairs):
        raise UnsupportedError("whose branches give different shapes")
    scalar = call.reshape(condition)
    return [call.result(Select(), scalar, *pair, index=index) for index, pair in enumerate(pairs)]


@rule("WHILE", note="unrolled, so the number of turns may not depend on the data")
def _while(call: Call) -> Sequence[Tensor]:
    values = call.inputs
    while True:
        (goes_on,) = call.inline(call.option("cond_subgraph_index"), values)
        if not goes_on.is_constant:
            raise UnsupportedError("whose number of turns depends on the data")
        if not goes_on.value.item():
            return values
        values = call.inline(call.option("body_subgraph_index"), values)
