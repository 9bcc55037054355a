"""How a `tokenizer.json` prepares text and cuts it into words."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ...runtime.schema.text import TextPrefix
from .patterns import Patterns, Unsupported

# SentencePiece's stand-in for a space. We store the space itself.
SPACE_MARK = "\u2581"

_GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_PREFIXES = {
    "never": TextPrefix.NEVER,
    "always": TextPrefix.UNLESS_SPACE,
    "first": TextPrefix.FIRST_UNLESS_SPACE,
}


@dataclass
class Splitting:
    patterns: Patterns = field(default_factory=Patterns)
    prefix: TextPrefix = TextPrefix.NEVER
    composes: bool = False
    by_bytes: bool = False
    by_characters: bool = False


def splitting_of(source: dict[str, Any]) -> Splitting:
    splitting = Splitting()
    for normalizer in parts_of(source.get("normalizer"), "normalizers"):
        _add_normalizer(splitting, normalizer)
    for splitter in parts_of(source.get("pre_tokenizer"), "pretokenizers"):
        _add_splitter(splitting, splitter)
    if splitting.by_bytes == splitting.by_characters:
        raise Unsupported("neither byte-level nor SentencePiece's kind of words")
    return splitting


def parts_of(component: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    """A component alone, or the members of a sequence."""
    if component is None:
        return []
    if component["type"] != "Sequence":
        return [component]
    return [part for member in component[key] for part in parts_of(member, key)]


def _add_normalizer(splitting: Splitting, normalizer: dict[str, Any]) -> None:
    if normalizer["type"] == "NFC":
        splitting.composes = True
    elif normalizer == {"type": "Prepend", "prepend": SPACE_MARK}:
        splitting.prefix = TextPrefix.ALWAYS
    elif normalizer == {"type": "Replace", "pattern": {"String": " "}, "content": SPACE_MARK}:
        splitting.by_characters = True
    else:
        raise Unsupported(f"the normalizer {normalizer['type']}")


def _add_splitter(splitting: Splitting, splitter: dict[str, Any]) -> None:
    kind = splitter["type"]
    if splitting.by_bytes or splitting.by_characters:
        raise Unsupported(f"the pre-tokenizer {kind} after the text is remapped")
    if kind == "ByteLevel":
        _add_byte_level(splitting, splitter)
    elif kind == "Metaspace" and splitter["replacement"] == SPACE_MARK:
        _add_metaspace(splitting, splitter)
    elif kind == "Digits":
        splitting.patterns.add(r"\p{N}" if splitter["individual_digits"] else r"\p{N}+")
    elif kind == "Split" and splitter["behavior"] == "Isolated":
        pattern = splitter["pattern"]
        splitting.patterns.add(pattern.get("Regex") or re.escape(pattern["String"]))
    else:
        raise Unsupported(f"the pre-tokenizer {kind} {splitter.get('behavior', '')}".rstrip())


def _add_byte_level(splitting: Splitting, splitter: dict[str, Any]) -> None:
    splitting.by_bytes = True
    if splitter.get("add_prefix_space"):
        _set_prefix(splitting, TextPrefix.UNLESS_SPACE)
    if splitter.get("use_regex", True):
        splitting.patterns.add(_GPT2_WORDS)


def _add_metaspace(splitting: Splitting, splitter: dict[str, Any]) -> None:
    splitting.by_characters = True
    if splitter.get("add_prefix_space", True):
        _set_prefix(splitting, _PREFIXES[splitter.get("prepend_scheme", "always")])
    if splitter.get("split", True):
        splitting.patterns.add(" [^ ]*")


def _set_prefix(splitting: Splitting, prefix: TextPrefix) -> None:
    if splitting.patterns.starts and prefix != TextPrefix.NEVER:
        raise Unsupported("a space before every word")
    splitting.prefix = prefix
