"""A language model's reply, as it is generated."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Literal, Self

from .library import ffi

Ending = Literal["stop", "max_tokens", "context"]

# In the order of pinf_ending.
_ENDINGS: tuple[Ending | None, ...] = (None, "stop", "max_tokens", "context")


class Reply:
    """An iterator over pieces of text. Its attributes describe what has been generated so far."""

    def __init__(
        self, prompt_tokens: list[int], prefill_seconds: float, fill: Callable[[Any], str]
    ) -> None:
        self.prompt_tokens = prompt_tokens
        self.tokens: list[int] = []
        self.text = ""
        self.ending: Ending | None = None
        # The first token comes from the prefill; each later one takes a decode.
        self.prefill_seconds = prefill_seconds
        self.decode_seconds = 0.0
        self._fill = fill
        self._piece = ffi.new("pinf_piece *")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        while not self.ending:
            started = time.perf_counter()
            text = self._fill(self._piece)
            self.decode_seconds += time.perf_counter() - started if self.tokens else 0.0
            self.tokens.append(self._piece.token)
            self.ending = _ENDINGS[self._piece.ending]
            self.text += text
            if text:
                return text
        raise StopIteration
