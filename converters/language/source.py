"""Tell a language model from other sources, and check that its packages are there."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec
from pathlib import Path

from ...runtime import ConversionError

_PACKAGES = ("huggingface_hub", "ml_dtypes", "regex", "safetensors")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# Names on the hub have dots too, as in Qwen2.5-0.5B.
_FILE_SUFFIX = re.compile(r"\.(tflite|lite|onnx|ort|pinf|gguf|safetensors|json|bin|pth?|pb|h5)$")


def is_language_model(model: str | os.PathLike[str]) -> bool:
    if os.path.isdir(model):
        return os.path.exists(Path(model, "config.json")) or any(Path(model).glob("*.safetensors"))
    return is_hub_name(model)


def is_hub_name(model: str | os.PathLike[str]) -> bool:
    """`owner/name`, unless it looks like a slip in a path."""
    text = os.fspath(model).replace(os.sep, "/")
    return bool(
        _HUB_NAME.fullmatch(text)
        and not _FILE_SUFFIX.search(text.lower())
        and not os.path.lexists(model)
    )


def require_extra(name: str) -> None:
    if absent := [package for package in _PACKAGES if find_spec(package) is None]:
        raise ConversionError(
            f"Converting {name} as a language model needs {', '.join(absent)}. "
            "Run: pip install 'picoinfer[llm]'"
        )
