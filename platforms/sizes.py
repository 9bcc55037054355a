"""Sizes as people type them."""

from __future__ import annotations

import re
from decimal import Decimal
from numbers import Integral

from ..runtime import ConversionError

_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(?:([kmg])(?:i?b)?|b|bytes?)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")


def parse_size(size: int | str, flag: str) -> int:
    """Bytes, from `262144`, `256K`, `256 KiB` or `0.25M`. K is 1,024."""
    if isinstance(size, Integral) and not isinstance(size, bool) and size > 0:
        return int(size)
    if isinstance(size, str) and (match := _SIZE.fullmatch(_THOUSANDS.sub("", size.strip()))):
        power = " kmg".index((match[2] or " ").lower())
        if count := int(Decimal(match[1]) * 1024**power):
            return count
    raise ConversionError(
        f"{flag} is {size!r}, which is no size. Write it as 262144, 256K or 0.25M."
    )
