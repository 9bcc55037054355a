"""What the user asked of a language model's conversion, checked."""

from __future__ import annotations

import os
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from ...graph.ops.key_value_cache import CacheType
from ...platforms.sizes import parse_size
from ...quant.quantizer import Mode
from ...runtime import ConversionError
from ..quantizing import choice

_DEFAULT_CONTEXT = 2048
_DEFAULT_CHUNK = 64
_LARGEST_CHUNK = 4096
_NO_CALIBRATION = "none"


@dataclass(frozen=True)
class LanguageOptions:
    """A model that `calibrates` without a `text` does so on what it writes itself."""

    mode: Mode | None
    calibrates: bool
    text: Path | None
    flash: int | None
    context: int | None
    chunk: int | None
    cache: CacheType

    @classmethod
    def of(
        cls,
        quantize: str | None,
        calibration: object,
        flash: int | str | None,
        context: int | None,
        chunk: int | None,
        kv_cache: str | None,
    ) -> LanguageOptions:
        is_plain = isinstance(calibration, str) and calibration.lower() == _NO_CALIBRATION
        text = None if is_plain else _text_path(calibration)
        mode = _mode(quantize, text is not None, flash is not None)
        if mode is Mode.MIXED and (flash is None or is_plain):
            raise ConversionError(
                "--quantize mixed fills a size by measuring the model. "
                "Give --flash SIZE, and leave out --calibration none."
            )
        cache = CacheType.MIXED if mode else CacheType.FLOAT32
        if kv_cache is not None:
            names = [each.name.lower() for each in CacheType]
            cache = CacheType[choice("--kv-cache", kv_cache, names).upper()]
        return cls(
            mode,
            text is not None or (mode in (Mode.INT4, Mode.MIXED) and not is_plain),
            text,
            None if flash is None else parse_size(flash, "--flash"),
            _tokens("--context", context),
            _tokens("--chunk", chunk),
            cache,
        )

    def lengths(self, name: str, longest: int) -> tuple[int, int]:
        """The context and the chunk."""
        context = self.context or min(longest, _DEFAULT_CONTEXT)
        if context > longest:
            raise ConversionError(
                f"--context is {context:,}, but {name} is made for at most {longest:,} tokens. "
                "Give that or fewer."
            )
        largest = min(context, _LARGEST_CHUNK)
        if self.chunk and self.chunk > largest:
            raise ConversionError(
                f"--chunk is {self.chunk:,}, but can be at most {largest:,} "
                f"with a context of {context:,} tokens."
            )
        return context, self.chunk or min(context, _DEFAULT_CHUNK)

    def check_size(self, name: str, size: int) -> None:
        if self.flash is not None and size > self.flash:
            raise ConversionError(
                f"{name} takes {size:,} bytes, but --flash is {self.flash:,}. "
                "--quantize mixed narrows the weights to fit."
            )


def refuse_flags(reason: str, **keywords: object) -> None:
    for keyword, value in keywords.items():
        if value is not None and value is not False:
            raise ConversionError(f"--{keyword.replace('_', '-')} {reason}. Leave it out.")


def _mode(quantize: str | None, has_text: bool, has_flash: bool) -> Mode | None:
    if quantize is not None:
        modes = [Mode.INT8, Mode.INT4, Mode.MIXED]
        return Mode(choice("For a language model, --quantize", quantize, modes))
    if not has_text:
        return None
    return Mode.MIXED if has_flash else Mode.INT8


def _text_path(calibration: object) -> Path | None:
    if calibration is None:
        return None
    if not isinstance(calibration, str | os.PathLike):
        raise ConversionError("For a language model, --calibration is the path of a text file.")
    return Path(calibration)


def _tokens(flag: str, count: object) -> int | None:
    if count is None:
        return None
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1:
        raise ConversionError(f"{flag} is {count!r}. Give a number of tokens, such as 512.")
    return int(count)
