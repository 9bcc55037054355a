"""Variable tensors and resource variables, which both become the graph's state."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....graph import Array, GraphError, State, Tensor
from ...limits import Folding
from ...tflite_file import Operator, Subgraph


@dataclass
class _Variable:
    initial: Array | None = None
    # The value as a run begins, made when it is first read; and the value last assigned.
    current: Tensor | None = None
    latest: Tensor | None = None


class Variables:
    """A variable is known by its own tensor in the file, or by the handle of its resource."""

    def __init__(self, subgraphs: Sequence[Subgraph], folding: Folding) -> None:
        self._folding = folding
        self._variables: dict[Tensor, _Variable] = {}
        self._handles: dict[Hashable, Tensor] = {}
        self._assigned = set(_assigned_resources(subgraphs))
        self._frozen: set[Tensor] = set()
        self.is_initializing = False
        self.assignments = 0

    @property
    def handles(self) -> Iterable[Tensor]:
        return self._handles.values()

    def handle(self, operator: Operator) -> Tensor:
        key = _resource_key(operator)
        if key not in self._handles:
            name = operator.options["shared_name"] or operator.outputs[0].name
            self._handles[key] = Tensor(name, (), operator.outputs[0].dtype)
            if not self._assigned & {key, None}:
                self._frozen.add(self._handles[key])
        return self._handles[key]

    def read(self, key: Tensor, like: Tensor) -> Tensor:
        variable = self._variables.setdefault(key, _Variable())
        if variable.latest is not None:
            return variable.latest
        if variable.initial is None:
            zero = like.grid.zero_point if like.quantization else 0
            self._folding.spend(key.name, like.nbytes)
            variable.initial = np.full(like.shape, zero, like.dtype)
        initial = variable.initial
        if self.is_initializing or key in self._frozen:
            return Tensor.constant(key.name, initial, like.quantization)
        variable.current = Tensor(key.name, initial.shape, initial.dtype, like.quantization)
        variable.latest = variable.current
        return variable.current

    def assign(self, key: Tensor, value: Tensor) -> None:
        variable = self._variables.setdefault(key, _Variable())
        if self.is_initializing:
            variable.initial = value.value
            return
        current = variable.current
        if current and (current.shape, current.dtype) != (value.shape, value.dtype):
            raise GraphError(f"the variable {key.name!r} changes its shape or type")
        variable.latest = value
        self.assignments += 1

    def states(self) -> list[State]:
        return [
            State(variable.current, variable.latest, variable.initial)
            for variable in self._variables.values()
            if variable.current and variable.latest and variable.initial is not None
        ]


def _resource_key(operator: Operator) -> Hashable:
    name = operator.options["shared_name"]
    return (operator.options["container"], name) if name else operator.outputs[0]


def _assigned_resources(subgraphs: Sequence[Subgraph]) -> Iterator[Hashable]:
    """Those that change after initialization, with `None` for a handle that cannot be traced."""
    operators = [operator for subgraph in subgraphs for operator in subgraph.operators]
    setups = {each.options["init_subgraph_index"] for each in operators if each.kind == "CALL_ONCE"}
    keys: dict[Tensor | None, Hashable] = {
        handle: _resource_key(operator)
        for operator in operators
        if operator.kind == "VAR_HANDLE"
        for handle in operator.outputs
    }
    for index, subgraph in enumerate(subgraphs):
        for operator in subgraph.operators:
            if operator.kind == "ASSIGN_VARIABLE" and operator.inputs and index not in setups:
                yield keys.get(operator.inputs[0])
