"""What the files beside a tokenizer say about prompts and replies."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..importers.hf.settings import Settings
from .splitting import parts_of
from .vocabulary import Vocabulary


@dataclass(frozen=True)
class TextSettings:
    opening: list[int]
    stops: list[int]
    chat_template: str | None
    # Such as `bos_token`, for the template.
    named_tokens: dict[str, str]


def read_json(path: Path) -> dict[str, Any]:
    """A missing file is an empty object."""
    return dict(Settings.read(path).values) if path.exists() else {}


def read_settings(folder: Path, source: dict[str, Any], vocabulary: Vocabulary) -> TextSettings:
    config = read_json(folder / "special_tokens_map.json")
    config |= read_json(folder / "tokenizer_config.json")
    named = {
        name: value["content"] if isinstance(value, dict) else value
        for name, value in config.items()
        if name.endswith("_token") and isinstance(value, str | dict)
    }
    stops = {vocabulary.numbers.get(named.get("eos_token", ""), -1)}
    for name in ("config.json", "generation_config.json"):
        listed = read_json(folder / name).get("eos_token_id")
        stops.update(listed if isinstance(listed, list) else [listed] if listed is not None else [])
    known = range(len(vocabulary.texts))
    opening = _opening(source)
    if not all(token in known for token in opening):
        raise ValueError("a prompt opens with a token that is not in the vocabulary")
    return TextSettings(
        opening, sorted(stop for stop in stops if stop in known), _template(folder, config), named
    )


def _opening(source: dict[str, Any]) -> list[int]:
    """Tokens that would follow the text are left out, since a prompt is to be continued."""
    return [
        token
        for processor in parts_of(source.get("post_processor"), "processors")
        if processor["type"] == "TemplateProcessing"
        for item in takewhile(lambda item: "SpecialToken" in item, processor["single"])
        for token in processor["special_tokens"][item["SpecialToken"]["id"]]["ids"]
    ]


def _template(folder: Path, config: dict[str, Any]) -> str | None:
    if (path := folder / "chat_template.jinja").exists():
        return path.read_text(encoding="utf-8-sig")
    template = config.get("chat_template")
    if isinstance(template, list):
        template = {item["name"]: item["template"] for item in template}.get("default")
    return template if isinstance(template, str) else None
