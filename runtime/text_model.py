"""Running a language model from Python."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError, ModelFileError, RunError
from .library import aligned_bytes, core, explain, ffi
from .model import Model
from .reply import Reply
from .tokenizer import Chat, Tokenizer

_MOST_TOKENS = 2**32 - 1


class TextModel:
    """A language model with its memory. The arguments are those of `Model`.

    It holds one context, so starting a reply or asking for logits ends the reply before.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | memoryview,
        threads: int = 1,
        *,
        kernels: Literal["best", "portable"] = "best",
        verify: bool = True,
        direct_io: bool = False,
    ) -> None:
        self._model = Model(source, threads, kernels=kernels, verify=verify, direct_io=direct_io)
        instance = self._model._open()
        self._name = instance.file.name
        size = core.pinf_generator_bytes(instance.file.handle)
        if not size or "score" not in self._model.entries:
            raise ModelFileError(
                f"{self._name} is no language model. Use `Model` or `picoinfer run` for it."
            )
        self._memory = ffi.from_buffer(aligned_bytes(size))
        self._generator = ffi.new("pinf_generator **")
        instance.file.check(
            core.pinf_generator_init(
                self._generator, instance.file.handle, instance.handle, self._memory, size
            )
        )
        stored = self._model.attachments.get("tokenizer")
        self._tokenizer = None if stored is None else Tokenizer(stored)
        self._lock = threading.Lock()
        self._turn = 0
        self.context: int = self._model.context
        self.vocabulary: int = self._model.entries["decode"].outputs[0].shape[-1]
        self.has_chat_format = bool(self._tokenizer and self._tokenizer.has_chat_format)

    def generate(
        self,
        prompt: str | Chat | Sequence[int],
        max_tokens: int | None = None,
        *,
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        repetition_penalty: float = 1.0,
        seed: int | None = None,
        raw: bool = False,
        ignore_stop: bool = False,
    ) -> Reply:
        """Read a prompt, and give its reply to iterate over.

        A text is the user's message, unless the model has no chat format or `raw` is set: it is
        then continued, as token numbers are. A temperature of 0 takes the likeliest token.
        """
        options = ffi.new("pinf_generate_options *", {"ignore_stop": bool(ignore_stop)})
        if max_tokens is not None:
            options.max_tokens = _whole("max_tokens", max_tokens, 1, _MOST_TOKENS)
        options.temperature = _real("temperature", temperature, 0, 1e6)
        options.top_k = _whole("top_k", top_k, 0, _MOST_TOKENS)
        # The core takes 0 for no limit, but here it is the tightest.
        options.top_p = max(_real("top_p", top_p, 0, 1), 1e-9)
        options.repetition_penalty = _real("repetition_penalty", repetition_penalty, 1e-6, 1e6)
        chosen = int.from_bytes(os.urandom(8)) if seed is None else seed
        options.seed = _whole("seed", chosen, 0, 2**64 - 1)
        tokens = self._checked(self._tokens_of(prompt, raw))
        if not len(tokens):
            raise InputError("The prompt is empty. Give the model something to continue.")
        ids = ffi.from_buffer("int32_t[]", tokens)
        request = ffi.new("pinf_tokens *", (ids, len(tokens)))
        with self._lock:
            self._take_turn()
            started = time.perf_counter()
            self._check(core.pinf_generate_start(self._generator[0], request, options))
            seconds = time.perf_counter() - started
            return Reply(tokens.tolist(), seconds, partial(self._fill, self._turn))

    def logits(self, token_ids: ArrayLike) -> NDArray[np.float32]:
        """What follows each token, from an empty context: [len(token_ids), vocabulary]."""
        tokens = self._checked(token_ids)
        logits = np.empty((len(tokens), self.vocabulary), np.float32)
        with self._lock:
            self._take_turn()
            step = self._model.entries["score"].max_length
            self._model.reset()
            try:
                for start in range(0, len(tokens), step):
                    (rows,) = self._model.run_entry("score", tokens[start : start + step])
                    logits[start : start + step] = rows.reshape(-1, self.vocabulary)
            finally:
                self._model.reset()
        return logits

    def encode(self, text: str | Chat) -> list[int]:
        """A text as it is, or a list of messages in the model's chat format."""
        tokenizer = self._required_tokenizer()
        if isinstance(text, list | tuple):
            return tokenizer.encode_chat(text)
        return tokenizer.encode(cast(str, text))

    def decode(self, token_ids: Iterable[int]) -> str:
        """The text of tokens, with special ones spelled out."""
        return self._required_tokenizer().decode(self._known(list(token_ids)).tolist())

    def reset(self) -> None:
        """Forget the context, so that the next prompt is computed whole."""
        with self._lock:
            self._take_turn()
            self._model.reset()

    def close(self) -> None:
        """Give back the file, the memory and the threads now, rather than when collected."""
        with self._lock:
            self._model.close()
            self._tokenizer = self._memory = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take_turn(self) -> None:
        self._model._open()
        self._turn += 1

    def _fill(self, turn: int, piece: Any) -> str:
        with self._lock:
            self._model._open()
            if turn != self._turn:
                raise RunError("The model has gone on to another prompt. Open one for each reply.")
            self._check(core.pinf_generate_next(self._generator[0], piece))
            return str(ffi.unpack(piece.text, piece.bytes).decode())

    def _check(self, status: int) -> None:
        if status:
            raise RunError(f"{self._name} did not finish: {explain(status)}.")

    def _required_tokenizer(self) -> Tokenizer:
        self._model._open()
        if not self._tokenizer:
            cause = explain(core.PINF_ERROR_NO_TOKENIZER)
            raise InputError(f"{self._name} takes only token numbers, because {cause}.")
        return self._tokenizer

    def _tokens_of(self, prompt: Any, raw: bool) -> Any:
        if isinstance(prompt, str) and self.has_chat_format and not raw:
            prompt = [{"role": "user", "content": prompt}]
        return self.encode(prompt) if isinstance(prompt, str) or _is_chat(prompt) else prompt

    def _known(self, token_ids: ArrayLike) -> NDArray[np.int32]:
        try:
            tokens = np.asarray(token_ids)
        except ValueError:
            tokens = np.asarray(None)
        if tokens.ndim != 1 or (tokens.size and tokens.dtype.kind not in "iu"):
            raise InputError("Tokens must be a flat sequence of whole numbers.")
        for token in tokens[(tokens < 0) | (tokens >= self.vocabulary)][:1]:
            raise InputError(f"Token {token} is outside the vocabulary of {self.vocabulary:,}.")
        return tokens.astype(np.int32)

    def _checked(self, token_ids: ArrayLike) -> NDArray[np.int32]:
        tokens = self._known(token_ids)
        if len(tokens) > self.context:
            raise InputError(
                f"The prompt has {len(tokens):,} tokens, but {self._name} has a context of "
                f"{self.context:,}. Shorten it, or convert with a larger --context."
            )
        return tokens


def _is_chat(prompt: object) -> bool:
    return isinstance(prompt, list | tuple) and any(isinstance(item, Mapping) for item in prompt)


def _whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}, but must be a whole number from {least} to {most}.")
    return int(value)


def _real(name: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} is {value!r}, but must be from {least:g} to {most:g}.")
    return float(value)
