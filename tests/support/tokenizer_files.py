"""Tokenizers of the kinds that Llama-family models have, learned from a little text."""

import json
import random
from collections import Counter
from functools import cache
from itertools import pairwise

from tokenizers import Tokenizer

PASSAGES = (
    "The quick brown fox's den isn't here; they'll say I'M SURE WE'VE been.\r\n\r\n",
    "def main(argv):\n    if x >= 10:\n\t\treturn  [1234567, 3.14159]   # ok  \n\n\n",
    "Привет, мир! Ελληνικά مرحبا بالعالم ١٢٣ नमस्ते दुनिया ४५ สวัสดีครับ ",
    "你好世界。こんにちは 한국어 \u1112\u1161\u11ab caf\u00e9 cafe\u0301 a\u0323\u0302 \u212b ",
    "👍🏽 👨\u200d👩\u200d👧 🇫🇷 ❤\ufe0f ½ Ⅷ x² \u00a0\u2003\u3000\x85\x1c\x00 it'\u017f \u2581 ",
)
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_CASED_WORDS = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'ll)?"
    r"|\p{N}{2,}|\s+(?!\S)"
)
_MARK = "\u2581"


def _bytes(use_regex, add_prefix_space=False):
    options = {"add_prefix_space": add_prefix_space, "trim_offsets": True, "use_regex": use_regex}
    return {"type": "ByteLevel", **options}


def _then_bytes(first, use_regex=False):
    return {"type": "Sequence", "pretokenizers": [first, _bytes(use_regex)]}


def _split(pattern):
    step = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    return _then_bytes(step)


def _metaspace(scheme, split):
    return {"type": "Metaspace", "replacement": _MARK, "prepend_scheme": scheme, "split": split}


_MARK_SPACES = [
    {"type": "Prepend", "prepend": _MARK},
    {"type": "Replace", "pattern": {"String": " "}, "content": _MARK},
]
# Each kind's normalizer and pre-tokenizer.
KINDS = {
    "gpt2": (None, _bytes(True)),
    "prefixed": (None, _bytes(True, add_prefix_space=True)),
    "smollm": (None, _then_bytes({"type": "Digits", "individual_digits": True}, True)),
    "llama3": (None, _split(_WORDS.replace("DIGITS", r"\p{N}{1,3}"))),
    "qwen2": ({"type": "NFC"}, _split(_WORDS.replace("DIGITS", r"\p{N}"))),
    "cased": (None, _split(_CASED_WORDS)),
    "llama2": ({"type": "Sequence", "normalizers": _MARK_SPACES}, None),
    "llama2-first": (None, _metaspace("first", split=False)),
    "llama2-split": (None, _metaspace("always", split=True)),
}
ADDED = {"<s>": {}, "</s>": {}, "<|user|>": {}, "<|user|>!": {"special": False}}
ADDED |= {"<left>": {"lstrip": True}, "<right>": {"rstrip": True}}


def byte_spellings():
    shown = [byte for byte in range(256) if chr(byte).isprintable() and byte != 32]
    hidden = iter(range(256, 512))
    return [chr(byte if byte in shown else next(hidden)) for byte in range(256)]


@cache
def _learn(by_characters):
    """Merges cross the edges of words, so that a wrong split shows in the tokens."""
    text = "".join(PASSAGES)
    if by_characters:
        symbols = list(text.replace(" ", _MARK))
        alphabet = [f"<0x{byte:02X}>" for byte in range(256)] + sorted(set(symbols))
    else:
        alphabet = byte_spellings()
        symbols = [alphabet[byte] for byte in text.encode()]
    merges = [pair for pair, _ in Counter(pairwise(symbols)).most_common()]
    merges += dict.fromkeys((a + b, c) for (a, b), c in zip(pairwise(symbols), symbols[2:]))  # noqa: B905
    random.Random(0).shuffle(merges)
    return list(dict.fromkeys([*alphabet, *map("".join, merges)])), merges


def tokenizer_json(kind):
    by_characters = kind.startswith("llama2")
    spellings, merges = _learn(by_characters)
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [
        {"id": len(spellings) + index, "content": content, "special": True, **flags, **changes}
        for index, (content, changes) in enumerate(ADDED.items())
    ]
    opening = [
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    processor = {
        "type": "TemplateProcessing",
        "single": opening,
        "pair": [*opening, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [len(spellings)], "tokens": ["<s>"]}},
    }
    return {
        "version": "1.0",
        "added_tokens": added,
        "normalizer": KINDS[kind][0],
        "pre_tokenizer": KINDS[kind][1],
        "post_processor": processor if kind.startswith("llama") else None,
        "model": {
            "type": "BPE",
            "byte_fallback": by_characters,
            "ignore_merges": kind == "llama3",
            "vocab": {spelling: number for number, spelling in enumerate(spellings)},
            "merges": [list(pair) for pair in merges],
        },
    }


def write_tokenizer(folder, source, **config):
    (folder / "tokenizer.json").write_text(json.dumps(source))
    config = {"bos_token": "<s>", "eos_token": {"content": "</s>"}, **config}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def peer_encoder(folder):
    peer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    return lambda text, **options: [int(token) for token in peer.encode(text, **options).ids]


def scrambled_texts(count, seed=0):
    """Slices of the passages, added tokens, spaces and marks, in any order."""
    generator = random.Random(seed)
    whole = "".join(PASSAGES)
    extras = [*ADDED, " ", "  ", "\n", " \n ", "'", "7", "\u0301", "\u0323", "\u11a8", "\u0344"]
    for _ in range(count):
        starts = [generator.randrange(len(whole)) for _ in range(generator.randrange(6))]
        parts = [whole[start : start + generator.randrange(12)] for start in starts]
        parts += generator.choices(extras, k=generator.randrange(5))
        generator.shuffle(parts)
        yield "".join(parts)
