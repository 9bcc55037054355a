"""Translate an ONNX model plainly into primitives. The passes tidy the result.

The onnx package is slow to load, so this module leaves it to the functions that need it.
"""

from __future__ import annotations

from pathlib import Path

from ....graph import Graph
from ..options import ImportOptions


def import_onnx(path: str | Path, options: ImportOptions | None = None) -> Graph:
    from .model import translate_model

    return translate_model(Path(path), options or ImportOptions())


def supported_operators() -> dict[str, str]:
    """Each operator's name, with its limits in a sentence, or "" where it has none."""
    from .operators import OPERATORS

    return {name: OPERATORS[name].limits for name in sorted(OPERATORS)}
