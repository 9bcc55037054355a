"""Writing the tokenizer attachment."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from ...runtime.schema.record import Record, round_up
from ...runtime.schema.text import ChatJoint, TextArray, TextFormat, TextOption, TokenizerHeader
from .chat_format import ChatFormat
from .settings import TextSettings
from .splitting import Splitting
from .unicode_tables import Composition, Triple, character_ranges, composition
from .vocabulary import Vocabulary


class _Arrays:
    """The attachment's bytes, with room for the header."""

    def __init__(self) -> None:
        self.data = bytearray(TokenizerHeader.packed_size())

    def raw(self, content: bytes, element_bytes: int = 1) -> TextArray:
        offset = round_up(len(self.data), 8)
        self.data += bytes(offset - len(self.data)) + content
        return TextArray(offset, len(content) // element_bytes)

    def numbers(self, values: Iterable[int]) -> TextArray:
        return self.raw(np.fromiter(values, "<u4").tobytes(), 4)

    def keys(self, triples: Sequence[Triple]) -> TextArray:
        shifts = np.array([2 * TextFormat.KEY_BITS, TextFormat.KEY_BITS, 0], "<u8")
        keys = (np.array(triples, "<u8").reshape(-1, 3) << shifts).sum(axis=1, dtype="<u8")
        return self.raw(np.sort(keys).tobytes(), 8)

    def records(self, records: Sequence[Record]) -> TextArray:
        size = records[0].packed_size() if records else 1
        return self.raw(b"".join(record.pack() for record in records), size)


def pack_tokenizer(
    vocabulary: Vocabulary, splitting: Splitting, settings: TextSettings, chat: ChatFormat | None
) -> bytes:
    arrays = _Arrays()
    texts = vocabulary.texts
    # A pair that is listed twice has its last rank.
    ranks = {(merge.left, merge.right): rank for rank, merge in enumerate(vocabulary.merges)}
    unicode = composition() if splitting.composes else Composition()
    joints = chat.joints if chat else {}
    header = TokenizerHeader(
        version=TextFormat.VERSION,
        options=_options(vocabulary, splitting, chat),
        prefix=splitting.prefix,
        trimmed_roles=chat.trimmed_roles if chat else 0,
        text=arrays.raw(b"".join(texts)),
        bounds=arrays.numbers(accumulate(map(len, texts), initial=0)),
        byte_tokens=arrays.numbers(vocabulary.byte_tokens),
        merges=arrays.keys([(*pair, rank) for pair, rank in ranks.items()]),
        merged=arrays.numbers(merge.result for merge in vocabulary.merges),
        lookup=arrays.numbers(sorted(vocabulary.findable, key=texts.__getitem__)),
        added=arrays.records(sorted(vocabulary.added, key=lambda item: -len(texts[item.token]))),
        ranges=arrays.records(character_ranges(splitting.patterns.sets)),
        steps=arrays.records(splitting.patterns.steps),
        splits=arrays.numbers(splitting.patterns.starts),
        classes=arrays.keys(unicode.classes),
        decompositions=arrays.keys(unicode.decompositions),
        compositions=arrays.keys(unicode.compositions),
        opening=arrays.numbers(settings.opening),
        stops=arrays.numbers(settings.stops),
        joints=tuple(arrays.raw(joints.get(joint, "").encode()) for joint in ChatJoint),
    )
    arrays.data[: header.packed_size()] = header.pack()
    return bytes(arrays.data)


def _options(vocabulary: Vocabulary, splitting: Splitting, chat: ChatFormat | None) -> int:
    chosen = {
        TextOption.COMPOSE: splitting.composes,
        TextOption.WHOLE_WORDS: vocabulary.keeps_whole_words,
        TextOption.CHARACTERS: splitting.by_characters,
        TextOption.CHAT: chat is not None,
        TextOption.CHAT_SYSTEM: chat is not None and ChatJoint.START_SYSTEM in chat.joints,
    }
    return sum(option for option, holds in chosen.items() if holds)
