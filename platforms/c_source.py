"""Reading the project's own C with no compiler: what a file includes, defines and uses.

This leans on clang-format's layout, in which a definition starts in the first column.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"|\.incbin \\"([^"]+)\\"', re.MULTILINE)
_MACRO = re.compile(r"^#\s*define\s+(\w+)\(([^)]*)\)(.*)$", re.MULTILINE)
_MACRO_CALL = re.compile(r"^([A-Z][A-Z0-9_]*)\(((?:[^()]|\([^()]*\))*)\)", re.MULTILINE)
_DEFINITION = re.compile(
    r"^(?!static|PINF_INLINE|PINF_NOINLINE|typedef)[A-Za-z_][^;={}#\n]*?\b(pinf_\w+)"
    r"(?:\([^;{}]*\)\s*\{|(?:\[[^\]]*\])*\s*=)",
    re.MULTILINE,
)
_PROTOTYPE = re.compile(r"^[A-Za-z_][^;={}#]*;|\bpinf_(?:check|compute) \w+;", re.MULTILINE)
_NAME = re.compile(r"\bpinf_\w+")


@dataclass(frozen=True)
class Symbols:
    """Names that start with `pinf_`. `used` errs on the side of too many."""

    defined: frozenset[str]
    used: frozenset[str]


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text.replace("\\\n", " "))


def included_files(source: Path, search: Sequence[Path] = ()) -> list[Path]:
    """Every file that `source` includes in quotes, directly or not."""
    found = [source.resolve()]
    for path in found:
        if path.suffix == ".bin":
            continue
        for match in _INCLUDE.finditer(path.read_text(errors="replace")):
            places = (folder / (match[1] or match[2]) for folder in (path.parent, *search))
            header = next((place.resolve() for place in places if place.is_file()), None)
            if header and header not in found:
                found.append(header)
    return found[1:]


def symbols_of(source: Path) -> Symbols:
    texts = [path.read_text() for path in (*included_files(source), source)]
    return _symbols("\n".join(texts))


@lru_cache(maxsize=512)
def _symbols(text: str) -> Symbols:
    text = without_comments(text)
    macros = {match[1]: match for match in _MACRO.finditer(text)}
    text = "\n".join([text, *_expansions(text, macros)])
    used = _NAME.findall(_PROTOTYPE.sub("", text))
    return Symbols(frozenset(_DEFINITION.findall(text)), frozenset(used))


def _expansions(text: str, macros: dict[str, re.Match[str]]) -> Iterator[str]:
    """What the macros called in the first column expand to: they may define functions."""
    for call in _MACRO_CALL.finditer(text):
        if macro := macros.get(call[1]):
            body = macro[3]
            for parameter, value in zip(macro[2].split(","), call[2].split(","), strict=False):
                body = value.strip().join(re.split(rf"\b{re.escape(parameter.strip())}\b", body))
            body = re.sub(r"\s*##\s*", "", body.strip())
            body = re.sub(r"(\}|^[A-Z_0-9]+\([^)]*\))\s+", "\\1\n", body)
            yield body
            yield from _expansions(body, {k: v for k, v in macros.items() if k != call[1]})
