"""The table of operators that the importer knows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....graph import Tensor
from .call import Call

Translate = Callable[[Call], Tensor | Sequence[Tensor]]


@dataclass(frozen=True)
class Rule:
    translate: Translate
    # Limits, for the table of operators in the manual.
    note: str = ""
    # An operator that only moves elements serves complex tensors too, a part at a time.
    moves: bool = False
    # The rule gets each complex input as two: its real and its imaginary part.
    takes_complex: bool = False


RULES: dict[str, Rule] = {}


def rule(
    *kinds: str, note: str = "", moves: bool = False, takes_complex: bool = False
) -> Callable[[Translate], Translate]:
    def register(translate: Translate) -> Translate:
        RULES.update(dict.fromkeys(kinds, Rule(translate, note, moves, takes_complex)))
        return translate

    return register
