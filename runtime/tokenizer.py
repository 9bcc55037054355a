"""The C tokenizer that a language model's file holds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .errors import InputError, ModelFileError
from .library import aligned_bytes, aligned_copy, core, explain, ffi

Chat = Sequence[Mapping[str, str]]

# In the order of pinf_role.
ROLES = ("system", "user", "assistant")


class Tokenizer:
    """Uses a memoryview in place, and copies bytes."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = ffi.from_buffer(data if isinstance(data, memoryview) else aligned_copy(data))
        self.handle = ffi.new("pinf_tokenizer *")
        if status := core.pinf_tokenizer_open(self.handle, self._data, len(data)):
            raise ModelFileError(f"The tokenizer cannot be used: {explain(status)}.")
        self.has_chat_format = bool(core.pinf_has_chat_format(self.handle))

    def encode(self, text: str) -> list[int]:
        data = _utf8(text)
        return self._encode(core.pinf_encode, data, len(data), len(data), 0)

    def encode_chat(self, chat: Chat) -> list[int]:
        if not all(isinstance(item, Mapping) and item.get("role") in ROLES for item in chat):
            raise InputError(f"Each message is a mapping with a content and a role: {ROLES}.")
        contents = [ffi.from_buffer(_utf8(message.get("content"))) for message in chat]
        messages = [
            (ROLES.index(message["role"]), content, len(content))
            for message, content in zip(chat, contents, strict=True)
        ]
        array = ffi.new("pinf_message[]", messages)
        size = sum(map(len, contents))
        return self._encode(core.pinf_encode_chat, array, len(chat), size, len(chat))

    def decode(self, tokens: Iterable[int]) -> str:
        size = ffi.new("size_t *")
        pieces = (
            ffi.unpack(core.pinf_token_text(self.handle, token, size), size[0]) for token in tokens
        )
        return b"".join(pieces).decode(errors="replace")

    def _encode(self, encode: Any, source: Any, count: int, size: int, messages: int) -> list[int]:
        try:
            memory = aligned_bytes(core.pinf_encode_bytes(self.handle, size, messages))
        except (MemoryError, ValueError):
            raise InputError(f"A text of {size:,} bytes is too long to encode at once.") from None
        tokens = ffi.new("pinf_tokens *")
        status = encode(self.handle, source, count, ffi.from_buffer(memory), len(memory), tokens)
        if status:
            raise InputError(f"The prompt cannot be encoded: {explain(status)}.")
        return list(ffi.unpack(tokens.ids, tokens.count))


def _utf8(text: object) -> bytes:
    if not isinstance(text, str):
        raise InputError(f"Text must be a str, not {type(text).__name__}.")
    # The core refuses the lone surrogates that this lets through.
    return text.encode(errors="surrogatepass")
