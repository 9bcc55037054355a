"""What a language model needs beside its weights: the tokenizer, chat format and stop tokens."""

from __future__ import annotations

from pathlib import Path

from ...runtime.errors import ConversionError
from .chat_format import chat_format
from .packing import pack_tokenizer
from .patterns import Unsupported
from .settings import read_json, read_settings
from .splitting import splitting_of
from .vocabulary import vocabulary_of


def text_attachments(folder: Path) -> dict[str, bytes]:
    """A folder without a tokenizer gives a model that takes only token numbers."""
    path = folder / "tokenizer.json"
    if not path.exists():
        return {}
    source = read_json(path)
    try:
        splitting = splitting_of(source)
        vocabulary = vocabulary_of(source, splitting.by_characters)
        settings = read_settings(folder, source, vocabulary)
        return {"tokenizer": pack_tokenizer(vocabulary, splitting, settings, chat_format(settings))}
    except Unsupported as cause:
        raise ConversionError(
            f"{path} has {cause}, which picoinfer's BPE tokenizer lacks. Convert a copy of the "
            "folder without that file, and give the model token numbers."
        ) from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise ConversionError(
            f"{path} or a file beside it is malformed ({type(error).__name__}: {error}). "
            "Download the model again."
        ) from None
