"""The tokens and merges of a `tokenizer.json`, as bytes and numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...runtime.schema.text import AddedOption, AddedToken, TextFormat
from .patterns import Unsupported
from .splitting import SPACE_MARK

_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
# Byte-level vocabularies spell each byte as a printable character.
_BYTE_OF = {chr(byte): byte for byte in _VISIBLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(_HIDDEN)
}
_ADDED_OPTIONS = {
    "special": AddedOption.SPECIAL,
    "lstrip": AddedOption.STRIP_LEFT,
    "rstrip": AddedOption.STRIP_RIGHT,
}


@dataclass(frozen=True)
class Merge:
    left: int
    right: int
    result: int


@dataclass(frozen=True)
class Vocabulary:
    texts: list[bytes]
    numbers: dict[str, int]
    byte_tokens: list[int]
    merges: list[Merge]
    added: list[AddedToken]
    # Tokens that are looked up by their bytes: whole words, or characters.
    findable: list[int]
    keeps_whole_words: bool


def vocabulary_of(source: dict[str, Any], by_characters: bool) -> Vocabulary:
    model, added = source["model"], source.get("added_tokens") or []
    _check(model, added, by_characters)
    spellings: dict[str, int] = model["vocab"]
    numbers = spellings | {token["content"]: token["id"] for token in added}
    if not all(0 <= number < 1 << TextFormat.KEY_BITS for number in numbers.values()):
        raise Unsupported(f"token numbers outside {TextFormat.KEY_BITS} bits")

    byte_names = {f"<0x{byte:02X}>": byte for byte in range(256)} if by_characters else _BYTE_OF
    texts = [b""] * (max([*spellings.values(), *numbers.values()]) + 1)
    byte_tokens = [int(TextFormat.NO_TOKEN)] * 256
    for spelling, number in spellings.items():
        texts[number] = _bytes_of(spelling, by_characters)
        if spelling in byte_names:
            texts[number] = bytes([byte_names[spelling]])
            byte_tokens[byte_names[spelling]] = number
    for token in added:
        texts[token["id"]] = token["content"].encode()
    if max(map(len, texts)) > TextFormat.MAX_TOKEN_BYTES:
        raise Unsupported(f"a token of more than {TextFormat.MAX_TOKEN_BYTES} bytes")
    if TextFormat.NO_TOKEN in byte_tokens and (by_characters or model.get("unk_token")):
        raise Unsupported("an unknown token in place of some bytes")

    whole_words = bool(model.get("ignore_merges"))
    findable = [
        number
        for spelling, number in spellings.items()
        if (whole_words or (by_characters and len(spelling) == 1))
        and texts[number] == _bytes_of(spelling, by_characters)
    ]
    return Vocabulary(
        texts=texts,
        numbers=numbers,
        byte_tokens=byte_tokens,
        merges=[_merge(pair, spellings) for pair in model["merges"]],
        added=[_added(token) for token in added if token["content"]],
        findable=findable,
        keeps_whole_words=whole_words,
    )


def _check(model: dict[str, Any], added: list[dict[str, Any]], by_characters: bool) -> None:
    if model.get("type", "BPE") != "BPE":
        raise Unsupported(f"a {model['type']} model")
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model.get(option):
            raise Unsupported(f"the option {option}")
    if by_characters and not model.get("byte_fallback"):
        raise Unsupported("no byte_fallback")
    if any(token.get("single_word") for token in added):
        raise Unsupported("an added token with single_word")


def _bytes_of(spelling: str, by_characters: bool) -> bytes:
    if by_characters:
        return spelling.replace(SPACE_MARK, " ").encode()
    try:
        return bytes(_BYTE_OF[character] for character in spelling)
    except KeyError:
        return spelling.encode()


def _merge(pair: str | list[str], spellings: dict[str, int]) -> Merge:
    left, right = pair.split(" ") if isinstance(pair, str) else pair
    return Merge(spellings[left], spellings[right], spellings[left + right])


def _added(token: dict[str, Any]) -> AddedToken:
    options = sum(bit for name, bit in _ADDED_OPTIONS.items() if token.get(name))
    return AddedToken(token["id"], options)
