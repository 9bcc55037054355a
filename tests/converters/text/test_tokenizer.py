import json
import random
import sys
import unicodedata

import pytest
from requirements import zoo_path
from tokenizer_files import (
    KINDS,
    PASSAGES,
    peer_encoder,
    scrambled_texts,
    tokenizer_json,
    write_tokenizer,
)

from picoinfer.converters.text import text_attachments
from picoinfer.runtime import ConversionError, InputError
from picoinfer.runtime.library import aligned_bytes, core, ffi
from picoinfer.runtime.tokenizer import Tokenizer


def ours(folder):
    return Tokenizer(text_attachments(folder)["tokenizer"])


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_match_the_tokenizers_library(tmp_path, kind):
    write_tokenizer(tmp_path, tokenizer_json(kind))
    tokenizer, peer = ours(tmp_path), peer_encoder(tmp_path)
    for text in ["", *PASSAGES, " " * 5000 + "x", "the" * 5000, *scrambled_texts(1500)]:
        assert tokenizer.encode(text) == peer(text), text


@pytest.mark.parametrize("kind", ["smollm", "llama3", "llama2"])
def test_the_zoos_text_matches(tmp_path, kind):
    text = zoo_path("data/wikitext2/test.txt").read_text()
    write_tokenizer(tmp_path, tokenizer_json(kind))
    assert ours(tmp_path).encode(text) == peer_encoder(tmp_path)(text)


@pytest.mark.parametrize("kind", ["smollm", "qwen2"])
def test_characters_of_every_script_split_and_compose_alike(tmp_path, kind):
    """Of those that Unicode 3.2 had: the peer's tables are of another version than ours."""
    characters = map(chr, range(sys.maxunicode + 1))
    known = [c for c in characters if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs", "Co")]
    text = "".join(f"e{c} {c}'s" for c in known if not "\U00020000" < c < "\U0002f800")
    write_tokenizer(tmp_path, tokenizer_json(kind))
    assert ours(tmp_path).encode(text) == peer_encoder(tmp_path)(text)


def test_composing_gives_normalization_form_c(tmp_path):
    tokenizer = ours(write_tokenizer(tmp_path, tokenizer_json("qwen2")))
    characters = [chr(point) for point in range(0x30000) if not 0xD800 <= point < 0xE000]
    marks = [c for c in characters if unicodedata.combining(c)]
    composed = [c for c in characters if unicodedata.normalize("NFD", c) != c]
    generator = random.Random(0)
    text = "".join(
        unicodedata.normalize(generator.choice(("NFD", "NFC")), c)
        + "".join(
            generator.choices(generator.choice((marks, marks[:50])), k=generator.randrange(3))
        )
        for c in composed
    )
    assert tokenizer.decode(tokenizer.encode(text)) == unicodedata.normalize("NFC", text)


def test_bytes_that_the_vocabulary_lacks_are_dropped_alike(tmp_path):
    source = tokenizer_json("gpt2")
    source["model"]["vocab"]["unused"] = source["model"]["vocab"].pop("Z")
    write_tokenizer(tmp_path, source)
    assert ours(tmp_path).encode("tZhe Z") == peer_encoder(tmp_path)("tZhe Z")


@pytest.mark.parametrize("kind", ["qwen2", "llama2"])
@pytest.mark.parametrize("text", ["", "z" * 999, "\U0001d160" * 99, "\u0344" * 99, "z<s>" * 99])
def test_the_stated_memory_is_enough_and_less_is_safe(tmp_path, kind, text):
    tokenizer = ours(write_tokenizer(tmp_path, tokenizer_json(kind)))
    data, tokens = text.encode(), ffi.new("pinf_tokens *")
    stated = core.pinf_encode_bytes(tokenizer.handle, len(data), 0)
    expected = tokenizer.encode(text)
    for size in range(0, stated, stated // 50 + 1):
        memory = aligned_bytes(size + 64)
        pointer = ffi.from_buffer(memory)
        status = core.pinf_encode(tokenizer.handle, data, len(data), pointer, size, tokens)
        found = ffi.unpack(tokens.ids, tokens.count)
        assert (status, found) in ((core.PINF_OK, expected), (core.PINF_ERROR_TEXT_MEMORY, []))
        assert not memory[size:].any()


def test_text_that_is_not_unicode_is_refused(tmp_path):
    with pytest.raises(InputError, match="not valid UTF-8"):
        ours(write_tokenizer(tmp_path, tokenizer_json("gpt2"))).encode("a\udc80")


def split_by(pattern):
    source = json.loads(json.dumps(tokenizer_json("llama3")))
    source["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = pattern
    return source


def test_a_pattern_that_would_take_for_ever_is_stopped(tmp_path):
    tokenizer = ours(write_tokenizer(tmp_path, split_by("a*" * 20 + "b")))
    with pytest.raises(InputError, match="cannot be encoded"):
        tokenizer.encode("a" * 1000)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (split_by(r"(?<=a)b"), "the pattern"),
        (split_by(r"a+?"), "the pattern"),
        (split_by(r"(ab)+"), "the pattern"),
        (split_by(r"\p{Nonsense}"), "the character class"),
        (tokenizer_json("gpt2") | {"normalizer": {"type": "Lowercase"}}, "normalizer Lowercase"),
        (tokenizer_json("gpt2") | {"model": {"type": "Unigram"}}, "a Unigram model"),
        (tokenizer_json("gpt2") | {"model": {"type": "BPE"}}, "malformed"),
        ([], "not hold a JSON object"),
    ],
)
def test_what_would_split_differently_is_refused_by_name(tmp_path, source, message):
    with pytest.raises(ConversionError, match=message):
        text_attachments(write_tokenizer(tmp_path, source))
