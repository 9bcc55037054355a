"""Class names: one a line, numbered or not, or as JSON."""

from __future__ import annotations

import codecs
import json
import re
from pathlib import Path

from .files import DataFile
from .sample import DataError

_NUMBERED = re.compile(r"(\d{1,6})\s*[\s:,;]\s*(\S.*)")
_BACKGROUND = "background"
_BACKGROUND_NAMES = (_BACKGROUND, "__background__", "dummy", "???")


def read_labels(path: str | Path, *class_counts: int) -> tuple[str, ...]:
    """A name for each class of an output. A model with several outputs gives a count for each."""
    file = DataFile.read(path)
    text = decode_text(file)
    labels = tuple(_from_json(text) or _from_lines(text))
    if len(labels) in class_counts:
        return labels
    # ImageNet models and their label files each come with and without a leading background class.
    if len(labels) == 1000 and 1001 in class_counts:
        return (_BACKGROUND, *labels)
    if len(labels) - 1 in class_counts and labels[0].lower() in _BACKGROUND_NAMES:
        return labels[1:]
    counts = " or ".join(f"{count:,}" for count in sorted(set(class_counts)))
    raise DataError(
        f"{file.name} has {len(labels):,} labels, but the model has {counts} classes. "
        "Give one label a line, in the model's order."
    )


def decode_text(file: DataFile) -> str:
    file.refuse_placeholder()
    if file.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = file.content.decode("utf-16", errors="replace")
    else:
        try:
            text = file.content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = file.content.decode("cp1252", errors="replace")
    if "\0" in text:
        raise DataError(f"{file.name} is not UTF-8 text. Save it as such, with one label a line.")
    # DOS editors end a file with Ctrl-Z, and files joined with `cat` have a BOM at each seam.
    return text.removesuffix("\x1a").replace("\ufeff", "")


def _from_lines(text: str) -> list[str]:
    lines = [line.strip() for line in re.split(r"[\r\n]", text) if line.strip()]
    matches = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    by_index = {int(match[1]): match[2] for match in matches}
    return _in_order(by_index) if len(by_index) == len(lines) and 0 in by_index else lines


def _from_json(text: str) -> list[str]:
    """A list of names, or an object from index to name. Empty if the text is neither."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return []
    if isinstance(parsed, dict):
        parsed = parsed.get("id2label", parsed)
    if isinstance(parsed, list):
        return [_name(entry) for entry in parsed]
    if isinstance(parsed, dict) and parsed and all(re.fullmatch(r"\d{1,6}", key) for key in parsed):
        return _in_order({int(key): _name(entry) for key, entry in parsed.items()})
    return []


def _name(entry: object) -> str:
    """Keras lists each class as [WordNet id, name]."""
    return str(entry[-1] if isinstance(entry, list) and entry else entry)


def _in_order(by_index: dict[int, str]) -> list[str]:
    return [by_index.get(index, f"class {index}") for index in range(max(by_index) + 1)]
