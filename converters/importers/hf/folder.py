"""Find what a bad copy or download left in a checkpoint's folder."""

from __future__ import annotations

from pathlib import Path

from ....runtime.errors import ConversionError
from ....runtime.user_files import HEAD_BYTES, describe_placeholder

TEXT_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
)


def refuse_placeholder(path: Path) -> None:
    """An absent file passes."""
    if path.is_symlink() and not path.exists():
        raise ConversionError(
            f"{path} is a link to a file that is not there. "
            "Copy a folder out of the hub's cache with `cp -RL`."
        )
    try:
        with path.open("rb") as stream:
            description = describe_placeholder(stream.read(HEAD_BYTES))
    except FileNotFoundError:
        return
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {error.strerror}.") from None
    if description:
        raise ConversionError(f"{path} {description}")
