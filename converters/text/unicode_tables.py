"""The facts about Unicode that a tokenizer needs, so that the C library holds none."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...runtime.errors import ConversionError
from ...runtime.schema.text import CharacterRange
from .patterns import Unsupported

Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Composition:
    """The tables of Normalization Form C, apart from Hangul, which is arithmetic."""

    classes: Sequence[Triple] = ()
    decompositions: Sequence[Triple] = ()
    compositions: Sequence[Triple] = ()


def character_ranges(sets: Sequence[str]) -> list[CharacterRange]:
    """`sets` are regular expressions for one character."""
    members = np.zeros(sys.maxunicode + 1, np.uint32)
    for bit, expression in enumerate(sets):
        for first, end in _runs(expression):
            members[first:end] |= np.uint32(1 << bit)
    starts = [0, *np.flatnonzero(np.diff(members)) + 1]
    return [CharacterRange(int(start), int(members[start])) for start in starts]


@cache
def _runs(expression: str) -> list[tuple[int, int]]:
    try:
        import regex
    except ImportError:
        raise ConversionError("A tokenizer needs `pip install 'picoinfer[llm]'`.") from None
    everything = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes()
    try:
        matches = regex.finditer(f"{expression}+", everything.decode("utf-32-le", "surrogatepass"))
    except regex.error:
        raise Unsupported(f"the character class {expression!r}") from None
    return [match.span() for match in matches]


@cache
def composition() -> Composition:
    classes, decompositions, compositions = [], [], []
    for point in range(sys.maxunicode + 1):
        character = chr(point)
        if order := unicodedata.combining(character):
            classes.append((point, 0, order))
        parts = unicodedata.decomposition(character)
        if parts and not parts.startswith("<"):
            first, second, *_ = (int(part, 16) for part in [*parts.split(), "0"])
            decompositions.append((point, first, second))
            if unicodedata.is_normalized("NFC", character):
                compositions.append((first, second, point))
    return Composition(classes, decompositions, compositions)
