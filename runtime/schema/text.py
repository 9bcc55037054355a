"""The tokenizer attachment of a language model."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from .record import Record, member


class TextFormat(IntEnum):
    """Fixed numbers of the tokenizer."""

    VERSION = 1
    KEY_BITS = 21
    NO_TOKEN = 0x7FFFFFFF
    MAX_SPLITS = 8
    MAX_STEPS = 128
    MAX_TOKEN_BYTES = 4096
    SPACE_SET = 1


class TextOption(IntFlag):
    """How text is prepared and merged, and what a chat may hold."""

    NONE = 0
    COMPOSE = 1
    WHOLE_WORDS = 2
    CHARACTERS = 4
    CHAT = 8
    CHAT_SYSTEM = 16


class TextPrefix(IntEnum):
    """When a space goes before the text between two added tokens."""

    NEVER = 0
    ALWAYS = 1
    UNLESS_SPACE = 2
    FIRST_UNLESS_SPACE = 3


class AddedOption(IntFlag):
    """How an added token matches. A special one has no text in output, or in a message."""

    NONE = 0
    SPECIAL = 1
    STRIP_LEFT = 2
    STRIP_RIGHT = 4


class StepKind(IntEnum):
    """The steps of a pattern, which is matched by backtracking."""

    ACCEPT = 0
    REPEAT = 1
    NOT_AHEAD = 2
    FORK = 3
    JUMP = 4


class ChatJoint(IntEnum):
    """The places in a chat where the model's format puts text."""

    START_SYSTEM = 0
    START_USER = 1
    SYSTEM_USER = 2
    USER_ASSISTANT = 3
    ASSISTANT_USER = 4
    USER_REPLY = 5


@dataclass(frozen=True)
class TextArray(Record):
    """An array in the attachment. A key is three numbers of KEY_BITS in a `uint64_t`."""

    offset: int = member("uint32_t", "from the start of the attachment; a multiple of 8")
    count: int = member("uint32_t", "elements")


@dataclass(frozen=True)
class AddedToken(Record):
    """A token that is found in the text before it is split."""

    token: int = member("uint32_t", "its number")
    options: int = member("uint32_t", "AddedOption bits")


@dataclass(frozen=True)
class CharacterRange(Record):
    """The code points from `first` up to the next range."""

    first: int = member("uint32_t", "a code point")
    sets: int = member("uint32_t", "a bit for each set that holds them; SPACE_SET is white space")


@dataclass(frozen=True)
class PatternStep(Record):
    """A step of a pattern."""

    kind: int = member("uint16_t", "a StepKind")
    target: int = member("uint16_t", "a later step: a JUMP's, or a FORK's second choice")
    set: int = member("uint32_t", "the bit of the characters to repeat, or to look ahead for")
    least: int = member("uint32_t", "repeats")
    most: int = member("uint32_t", "repeats")


@dataclass(frozen=True)
class TokenizerHeader(Record):
    """The start of the attachment."""

    version: int = member("uint32_t", "TextFormat.VERSION")
    options: int = member("uint32_t", "TextOption bits")
    prefix: int = member("uint32_t", "a TextPrefix")
    trimmed_roles: int = member("uint32_t", "a bit for each role whose messages lose outer spaces")
    text: TextArray = member(TextArray, "the bytes of every token")
    bounds: TextArray = member(TextArray, "uint32_t: where each token starts, and the last ends")
    byte_tokens: TextArray = member(TextArray, "uint32_t: each byte's token, or NO_TOKEN")
    merges: TextArray = member(TextArray, "sorted keys: left token, right token, rank")
    merged: TextArray = member(TextArray, "uint32_t: the token that each rank makes")
    lookup: TextArray = member(TextArray, "uint32_t: tokens in the order of their bytes")
    added: TextArray = member(TextArray, "AddedToken, longest first")
    ranges: TextArray = member(TextArray, "CharacterRange, sorted, from 0")
    steps: TextArray = member(TextArray, "PatternStep")
    splits: TextArray = member(TextArray, "uint32_t: the first step of each pattern, in turn")
    classes: TextArray = member(TextArray, "sorted keys: code point, 0, combining class")
    decompositions: TextArray = member(TextArray, "sorted keys: code point, first, second or 0")
    compositions: TextArray = member(TextArray, "sorted keys: first, second, code point")
    opening: TextArray = member(TextArray, "uint32_t: tokens before a plain prompt")
    stops: TextArray = member(TextArray, "uint32_t: tokens that end a reply")
    joints: tuple[TextArray, ...] = member(TextArray, "UTF-8 for each ChatJoint", len(ChatJoint))
