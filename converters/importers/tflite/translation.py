"""Walk a model's operators, apply their rules, and collect whatever cannot be converted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....graph import GraphError, Tensor
from ....graph.ops.custom import Custom
from ....graph.ops.primitive import FLOAT32
from ...limits import Folding, require_few_operators, require_shallow
from ...tflite_file import FileTensor, Operator, TFLiteFile
from ..options import ImportOptions
from .call import Call, Draft, UnsupportedError
from .rules import RULES, Rule
from .variables import Variables

# What a rule raises when a file gives it operands that make no sense.
_MALFORMED = (ValueError, IndexError, KeyError, TypeError, ArithmeticError, MemoryError)


@dataclass(frozen=True)
class Problem:
    kind: str
    node: str
    detail: str = ""
    is_invalid: bool = False


# From a subgraph's tensors to the graph's. A complex tensor has two real parts.
_Scope = dict[Tensor, Sequence[Tensor]]


class Translation:
    def __init__(self, file: TFLiteFile, options: ImportOptions) -> None:
        folding = Folding(file.size)
        self.draft = Draft(Variables(file.subgraphs, folding), folding)
        self.problems: dict[Operator, Problem] = {}
        self._file = file
        self._options = options
        self._operator_count = 0
        self._depth = 0
        # Stand-ins for the outputs of failed operators. What fails on them is only an echo.
        self._guesses: set[Tensor] = set()

    def inline(self, index: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        if not 0 <= index < len(self._file.subgraphs):
            raise GraphError(f"subgraph {index} is missing")
        require_shallow(self._depth)
        subgraph = self._file.subgraphs[index]
        scope: _Scope = {own: [given] for own, given in zip(subgraph.inputs, inputs, strict=True)}
        self._operator_count += len(subgraph.operators) + 1
        require_few_operators(self._operator_count)
        self._depth += 1
        try:
            for operator in subgraph.operators:
                self._step(operator, scope)
        finally:
            self._depth -= 1
        return [self._parts(tensor, scope)[0] for tensor in subgraph.outputs]

    def _step(self, operator: Operator, scope: _Scope) -> None:
        read = [part for tensor in operator.inputs if tensor for part in scope.get(tensor, ())]
        is_guess = not self._guesses.isdisjoint(read)
        node = operator.outputs[0].name if operator.outputs else operator.kind
        try:
            self._translate(operator, scope)
        except _MALFORMED as error:
            if not is_guess or not self._find_rule(operator):
                self.problems[operator] = _problem(operator.kind, node, error)
            is_guess = True
            for tensor in operator.outputs:
                scope[tensor] = [_plain(part) for part in _declared_parts(tensor)]
        if is_guess:
            self._guesses.update(part for tensor in operator.outputs for part in scope[tensor])

    def _find_rule(self, operator: Operator) -> Rule | None:
        if operator.kind in self._options.custom_ops:
            return Rule(self._custom)
        return RULES.get(operator.kind)

    def _translate(self, operator: Operator, scope: _Scope) -> None:
        rule = self._find_rule(operator)
        if rule is None:
            raise UnsupportedError("")
        for tensor in operator.outputs:
            require_supported_type(tensor, is_inner=True)
        operands: list[Sequence[Tensor | None]] = [
            self._parts(tensor, scope) if tensor else [None] for tensor in operator.inputs
        ]
        declared = [part for tensor in operator.outputs for part in _declared_parts(tensor)]
        if rule.takes_complex or all(len(parts) == 1 for parts in operands):
            flat = [part for parts in operands for part in parts]
            results = self._apply(rule, replace(operator, outputs=declared), flat)
        elif rule.moves and len(declared) == 2:
            results = []
            for side in (0, -1):
                half = replace(operator, outputs=[declared[side]])
                results += self._apply(rule, half, [parts[side] for parts in operands])
        else:
            raise UnsupportedError("on complex numbers")
        for tensor in operator.outputs:
            count = len(_declared_parts(tensor))
            scope[tensor], results = results[:count], results[count:]

    def _apply(
        self, rule: Rule, operator: Operator, operands: Sequence[Tensor | None]
    ) -> list[Tensor]:
        with np.errstate(all="ignore"):
            given = rule.translate(Call(operator, operands, self.draft, self.inline))
        results = [given] if isinstance(given, Tensor) else given
        if len(results) != len(operator.outputs):
            raise GraphError(f"it has {len(operator.outputs)} outputs, not {len(results)}")
        labelled = []
        for result, declared in zip(results, operator.outputs, strict=True):
            if result.dtype != declared.dtype:
                raise UnsupportedError(f"that turns {result.dtype} into {declared.dtype}")
            labelled.append(self.draft.relabel(result, declared.quantization, declared.name))
        return labelled

    def _parts(self, tensor: Tensor, scope: _Scope) -> Sequence[Tensor]:
        if tensor in scope:
            return scope[tensor]
        if isinstance(tensor, FileTensor) and tensor.is_variable:
            return [self.draft.variables.read(tensor, like=tensor)]
        if tensor.data is None:
            require_supported_type(tensor)
            raise GraphError(f"{tensor.name!r} is read before anything writes it")
        values = [tensor.data.real, tensor.data.imag] if tensor.dtype.kind == "c" else [tensor.data]
        if tensor.dtype.kind in "fc":
            with np.errstate(all="ignore"):
                values = [part.astype(FLOAT32, copy=False) for part in values]
        scope[tensor] = [Tensor.constant(tensor.name, part, tensor.quantization) for part in values]
        return scope[tensor]

    def _custom(self, call: Call) -> Sequence[Tensor]:
        inputs = [tensor for tensor in call.operands if tensor]
        shapes = self._options.custom_ops[call.kind](inputs)
        declared = call.operator.outputs
        dtypes = tuple(tensor.dtype for tensor in declared)
        op = Custom.of(call.kind, shapes, dtypes, call.operator.custom_options)
        return call.add_all(op, *inputs, like=declared, name=call.name)


def require_supported_type(tensor: Tensor, *, is_inner: bool = False) -> None:
    """Inside a graph, float16 is held as float32 and complex64 as two of them."""
    special = tensor.special_type if isinstance(tensor, FileTensor) else ""
    if special not in ("", "RESOURCE"):
        raise UnsupportedError(f"on {special.lower()} tensors")
    is_held = is_inner and tensor.dtype in (np.float16, np.complex64)
    if tensor.dtype.kind in "fc" and tensor.dtype != FLOAT32 and not is_held:
        raise UnsupportedError(f"on {tensor.dtype} tensors")


def _declared_parts(tensor: Tensor) -> list[Tensor]:
    if tensor.dtype == np.float16:
        return [Tensor(tensor.name, tensor.shape, FLOAT32)]
    if tensor.dtype.kind != "c":
        return [tensor]
    return [Tensor(f"{tensor.name}/{part}", tensor.shape, FLOAT32) for part in ("real", "imag")]


def _plain(tensor: Tensor) -> Tensor:
    return Tensor(tensor.name, tensor.shape, tensor.dtype, tensor.quantization)


def _problem(kind: str, node: str, error: Exception) -> Problem:
    if isinstance(error, UnsupportedError):
        return Problem(kind, node, str(error))
    detail = (
        str(error) if isinstance(error, GraphError) else f"its operands do not suit it ({error})"
    )
    return Problem(kind, node, detail, is_invalid=True)
