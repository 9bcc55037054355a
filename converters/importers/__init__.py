"""Turn a source model into a graph."""

from __future__ import annotations

from pathlib import Path

from ...graph import Graph
from ..limits import require_sane_sizes
from .formats import Format, detect_format
from .options import ImportOptions as ImportOptions


def import_model(path: Path | str, options: ImportOptions | None = None) -> Graph:
    """Import a TFLite or ONNX model, whatever its file is called."""
    graph = _translate(Path(path), options or ImportOptions())
    require_sane_sizes(graph)
    return graph


def _translate(path: Path, options: ImportOptions) -> Graph:
    # Each importer loads a large schema, so only the one that is needed is imported.
    if detect_format(path) is Format.TFLITE:
        from .tflite import import_tflite

        return import_tflite(path, options)
    from .onnx import import_onnx

    return import_onnx(path, options)
