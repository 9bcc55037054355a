"""Calibration tokens: windows of the user's text, and text that the model writes itself."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...graph import Array
from ...quant.language.layer_pass import softmax_in_place
from ...quant.samples import Progress
from ...runtime import ConversionError, Model
from ...runtime.tokenizer import Tokenizer
from ...runtime.user_files import HEAD_BYTES, decode_text, describe_placeholder
from ..importers.hf.config import Config
from .openings import DOCUMENTS, REQUESTS

_LENGTH = 256
# The moments of n inputs need several times n tokens.
_TOKENS_FOR_EACH_INPUT = 8
_SEQUENCES = (8, 64)
# The rest is the model's own, which keeps it good at what the user's text lacks.
_USERS_SHARE = 0.5
_MOST_TEXT_BYTES = 16 << 20


def sequence_length(config: Config) -> int:
    return min(_LENGTH, config.longest_context)


def read_windows(path: Path, tokenizer: Tokenizer | None, config: Config) -> list[list[int]]:
    """Spread evenly over the text. Each starts as a text does, perhaps with a special token."""
    if tokenizer is None:
        raise ConversionError(
            f"{path} is of no use to a model without tokenizer.json. Leave out --calibration."
        )
    start = tokenizer.encode("")
    tokens = tokenizer.encode(_read_text(path))[len(start) :]
    length = max(sequence_length(config) - len(start), 1)
    count = min(-(-len(tokens) // length), int(_sequence_count(config) * _USERS_SHARE))
    offsets = np.linspace(0, max(len(tokens) - length, 0), count, dtype=int)
    return [(start + tokens[offset : offset + length]) for offset in offsets]


def complete_windows(
    windows: list[list[int]],
    draft: Model,
    tokenizer: Tokenizer | None,
    config: Config,
    progress: Progress,
) -> Array:
    """`[sequences, length]`. The draft writes whatever the windows leave open."""
    random = np.random.default_rng(0)
    count, length = _sequence_count(config), sequence_length(config)
    starts = itertools.chain(windows, _openings(tokenizer, config.vocabulary, random))
    sequences = []
    for index, start in enumerate(itertools.islice(starts, count)):
        progress("Writing calibration text", index, count)
        # Some tokenizers have added tokens for which the model has no row.
        known = [token for token in start if token < config.vocabulary] or [0]
        sequences.append(_continued(known[:length], length, draft, random))
    return np.array(sequences, np.int32)


def _sequence_count(config: Config) -> int:
    tokens = _TOKENS_FOR_EACH_INPUT * max(config.width, config.mlp_width)
    return int(np.clip(tokens // sequence_length(config), *_SEQUENCES))


def _read_text(path: Path) -> str:
    mend = "A language model's --calibration is a UTF-8 text file, of about 50 KB or more."
    try:
        with path.open("rb") as stream:
            content = stream.read(_MOST_TEXT_BYTES)
        text = decode_text(content, is_whole=False)
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {error.strerror}. {mend}") from None
    except UnicodeDecodeError:
        raise ConversionError(f"{path} is not UTF-8 text. {mend}") from None
    if description := describe_placeholder(content[:HEAD_BYTES]):
        raise ConversionError(f"{path} {description} {mend}")
    if not text.strip() or "\0" in text:
        raise ConversionError(f"{path} holds no text. {mend}")
    return text.strip("\n")


def _openings(
    tokenizer: Tokenizer | None, vocabulary: int, random: np.random.Generator
) -> Iterator[list[int]]:
    """A request to each two documents."""
    requests, documents = itertools.cycle(REQUESTS), itertools.cycle(DOCUMENTS)
    for index in itertools.count():
        if tokenizer is None:
            yield [int(random.integers(vocabulary))]
        elif index % 3:
            yield tokenizer.encode(next(documents))
        elif tokenizer.has_chat_format:
            yield tokenizer.encode_chat([{"role": "user", "content": next(requests)}])
        else:
            yield tokenizer.encode(f"{next(requests)}\n")


def _continued(
    start: list[int], length: int, draft: Model, random: np.random.Generator
) -> list[int]:
    tokens = list(start)
    draft.reset()
    while len(tokens) < length:
        (logits,) = draft.run_entry("decode", np.array([tokens[draft.position]], np.int32))
        if draft.position == len(tokens):
            totals = softmax_in_place(np.nan_to_num(logits.ravel())).cumsum(dtype=np.float64)
            tokens.append(int(totals.searchsorted(random.random() * totals[-1])))
    return tokens
