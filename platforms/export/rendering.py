"""The templates of exported and emulated firmware."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

_WORDS_IN_A_LINE = 4


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


def _c_words(data: bytes | memoryview) -> str:
    """An initializer of little-endian 64-bit words, which compile faster than bytes."""
    padded = bytes(data).ljust(max(-(-len(data) // 8), 1) * 8, b"\0")
    words = [f"0x{word:016x}," for word in np.frombuffer(padded, "<u8").tolist()]
    starts = range(0, len(words), _WORDS_IN_A_LINE)
    return "\n".join("    " + " ".join(words[i : i + _WORDS_IN_A_LINE]) for i in starts)


def _c_string(text: str) -> str:
    """A literal that is safe in a comment too, whatever a model calls its tensors."""
    plain = set(range(32, 127)) - set(b'"\\?*')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"c_words": _c_words, "c_string": _c_string}
    return environment
