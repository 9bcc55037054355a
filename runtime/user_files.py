"""Files as people have them: what a failed download leaves, and text from any editor."""

from __future__ import annotations

import codecs
import re

HEAD_BYTES = 512
_PLACEHOLDERS = {
    (b"version https://git-lfs",): "is a Git LFS pointer. Run `git lfs pull`.",
    (b"/annex/objects/",): "is a git-annex pointer. Run `git annex get`.",
    (b"<!doctype html", b"<html"): "is an HTML page. The download probably failed: fetch the raw "
    "file, not the page that shows it.",
}


def describe_placeholder(head: bytes) -> str | None:
    """What a file is and what to do, if its first bytes show that it only stands for another."""
    start = head.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    return next((text for marks, text in _PLACEHOLDERS.items() if start.startswith(marks)), None)


def decode_text(content: bytes, *, is_whole: bool = True) -> str:
    """UTF-8, or UTF-16 with a BOM, without BOMs or CRs. Raises `UnicodeDecodeError`."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if is_wide else "utf-8")()
    return re.sub(r"\r\n?", "\n", decoder.decode(content, is_whole)).replace("\ufeff", "")
