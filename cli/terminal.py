"""Everything that commands print. Text from a model file is never markup or a control code."""

from __future__ import annotations

import json
import math
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

# Controls, format characters (which can reverse text), surrogates and line separators.
_UNPRINTABLE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_PIPE_WIDTH = 1000
_GAP = 2
_SHORTEST_NAME = 8
_BAR_ENDS = " ▏▎▍▌▋▊▉"


def printable(text: str) -> str:
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in _UNPRINTABLE else character
        for character in text
    )


def shortened(name: str, length: int = 40) -> str:
    """Keeps the last numbered part of a path, such as `block_3`, which tells layers apart."""
    if len(name) <= length:
        return name
    numbered = [match.span() for match in re.finditer(r"[^/]*[_.]\d+", name)]
    start, end = numbered[-1] if numbered else (len(name), len(name))
    room = length - len("..")
    if start >= len(name) - room:
        return f"..{name[-room:]}"
    first = max(start, end - room)
    return f"{name[first : first + room]}.."


def format_bytes(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    return f"{count / 1024:,.1f} KiB" if count < 1024**2 else f"{count / 1024**2:,.2f} MiB"


def format_count(count: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count:.0f}"


def format_seconds(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def format_decibels(ratio: float) -> str:
    return "exact" if ratio == math.inf else f"{ratio:.1f} dB"


def format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def bar(share: float, width: int = 20) -> str:
    """A bar whose full length stands for 1."""
    eighths = round(min(max(share, 0), 1) * width * 8) if math.isfinite(share) else 0
    if not (sys.stdout.encoding or "").lower().startswith("utf"):
        return "#" * round(eighths / 8)
    return ("█" * (eighths // 8) + _BAR_ENDS[eighths % 8]).rstrip()


def print_json(report: Mapping[str, object]) -> None:
    """JSON has no NaN or infinity, so those become null."""
    finite = json.loads(json.dumps(report), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


def print_error(message: str) -> None:
    lines = "\n".join(printable(line) for line in message.split("\n"))
    print(f"picoinfer: error: {lines}", file=sys.stderr)


def print_warning(message: object, *_: object) -> None:
    """Fits `warnings.showwarning`."""
    print(f"picoinfer: warning: {printable(str(message))}", file=sys.stderr)


def print_line(text: str = "", style: str = "") -> None:
    _show(_text(text, style), wrap=False)


def print_heading(text: str) -> None:
    print_line()
    print_line(text, "bold")


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    """Labels and their values, aligned."""
    from rich.table import Table

    table = Table(box=None, show_header=False, padding=(0, 0, 0, _GAP))
    table.add_column(style="cyan", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts:
        table.add_row(_text(label), _text(value))
    _show(table)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A header that starts with `>` aligns its column to the right.

    One that starts with `~` holds names, which are shortened until the table fits the terminal.
    """
    from rich.table import Table

    cells = [[printable(cell) for cell in row] for row in rows]
    name_length = _room_for_names(headers, cells)
    table = Table(box=None, show_header=any(headers), header_style="cyan", padding=(0, 0, 0, _GAP))
    for header in headers:
        if header.startswith(">"):
            table.add_column(header[1:], justify="right", no_wrap=True)
        else:
            table.add_column(header.removeprefix("~"), overflow="fold")
    for row in cells:
        fitted = (
            shortened(cell, name_length) if header.startswith("~") else cell
            for header, cell in zip(headers, row, strict=True)
        )
        table.add_row(*map(_text, fitted))
    _show(table)


def _room_for_names(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    taken = sum(
        0 if header.startswith("~") else max(map(len, (header.removeprefix(">"), *column)))
        for header, *column in zip(headers, *rows, strict=True)
    )
    return max(_width() - taken - _GAP * len(headers), _SHORTEST_NAME)


def _width() -> int:
    """In a pipe nothing is folded, so that grep finds whole names."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH


def _text(text: str, style: str = "") -> Text:
    from rich.text import Text

    return Text(printable(text), style)


def _show(content: RenderableType, *, wrap: bool = True) -> None:
    from rich.console import Console

    sys.stdout.flush()  # Or else rich would meet a closed pipe, and exit with status 1.
    console = Console(width=_width(), highlight=False)
    with console.capture() as captured:
        console.print(content, soft_wrap=not wrap)
    for line in captured.get().splitlines():
        print(line.rstrip())
