"""Compiling the regular expressions that split text to steps that the C tokenizer follows."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from ...runtime.schema.text import PatternStep, StepKind, TextFormat

_CHARACTER = re.compile(
    r"\\[pP]\{[^}]*\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[sSdDrntf]|\\[^0-9A-Za-z]"
    r"|\[\^?(?:\\.|[^\]\[\\])+\]|[^\\\[()|?*+{^$]",
    re.DOTALL,
)
_GROUP = re.compile(r"\((?:\?i?:|(?!\?))")
_COUNT = re.compile(r"[?*+]|\{(\d{1,6})(,?)(\d{0,6})\}")
_UNBOUNDED = 0xFFFFFFFF
_MAX_SETS = 32
_MAX_LENGTH = 4096


class Unsupported(Exception):
    """Names what a tokenizer has that ours lacks."""


@dataclass
class Patterns:
    """The steps of several patterns, and the expression of each set of characters."""

    steps: list[PatternStep] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    sets: list[str] = field(default_factory=lambda: [r"\s"])

    def add(self, pattern: str) -> None:
        self.starts.append(len(self.steps))
        _Compiler(self, pattern).compile()
        if len(self.starts) > TextFormat.MAX_SPLITS:
            raise Unsupported(f"more than {TextFormat.MAX_SPLITS} splitting patterns")


class _Compiler:
    def __init__(self, patterns: Patterns, pattern: str) -> None:
        self._steps = patterns.steps
        self._sets = patterns.sets
        self._pattern = pattern
        self._at = 0

    def compile(self) -> None:
        self._require(len(self._pattern) <= _MAX_LENGTH)
        self._alternatives(any_case=False)
        self._require(self._at == len(self._pattern))
        self._emit(PatternStep(StepKind.ACCEPT))

    def _alternatives(self, any_case: bool) -> None:
        exits = []
        while True:
            fork = self._emit(PatternStep(StepKind.FORK))
            while self._pattern[self._at : self._at + 1] not in ("", "|", ")"):
                self._item(any_case)
            if not self._skip("|"):
                break
            exits.append(self._emit(PatternStep(StepKind.JUMP)))
            self._aim(fork)
        self._steps[fork] = PatternStep(StepKind.JUMP, fork + 1)
        for jump in exits:
            self._aim(jump)

    def _item(self, any_case: bool) -> None:
        if self._skip("(?!"):
            self._emit(PatternStep(StepKind.NOT_AHEAD, set=self._set(any_case)))
            self._require(self._skip(")"))
        elif group := self._take(_GROUP):
            self._group(any_case or "i" in group[0])
        else:
            characters = self._set(any_case)
            least, most = self._count()
            self._emit(PatternStep(StepKind.REPEAT, set=characters, least=least, most=most))

    def _group(self, any_case: bool) -> None:
        entry = self._emit(PatternStep(StepKind.JUMP, len(self._steps) + 1))
        self._alternatives(any_case)
        self._require(self._skip(")"))
        if self._skip("?"):
            self._steps[entry] = PatternStep(StepKind.FORK, len(self._steps))

    def _set(self, any_case: bool) -> int:
        found = self._take(_CHARACTER)
        self._require(found is not None)
        assert found
        expression = f"(?i:{found[0]})" if any_case else found[0]
        if expression not in self._sets:
            self._sets.append(expression)
        self._require(len(self._sets) <= _MAX_SETS)
        return 1 << self._sets.index(expression)

    def _count(self) -> tuple[int, int]:
        found = self._take(_COUNT)
        if not found:
            return 1, 1
        if not found[1]:
            return {"?": (0, 1), "*": (0, _UNBOUNDED), "+": (1, _UNBOUNDED)}[found[0]]
        least = int(found[1])
        return least, (int(found[3] or _UNBOUNDED) if found[2] else least)

    def _emit(self, step: PatternStep) -> int:
        self._steps.append(step)
        self._require(len(self._steps) <= TextFormat.MAX_STEPS)
        return len(self._steps) - 1

    def _aim(self, index: int) -> None:
        """Points a step at the next one to be emitted."""
        self._steps[index] = replace(self._steps[index], target=len(self._steps))

    def _take(self, syntax: re.Pattern[str]) -> re.Match[str] | None:
        found = syntax.match(self._pattern, self._at)
        self._at = found.end() if found else self._at
        return found

    def _skip(self, text: str) -> bool:
        return self._take(re.compile(re.escape(text))) is not None

    def _require(self, holds: bool) -> None:
        if not holds:
            raise Unsupported(f"the pattern {self._pattern[:200]!r} (at character {self._at})")
