"""The Hexagon back end, with the libraries of the extra `picoinfer[qnn]`.

PICOINFER_QNN_LIBRARIES names a folder to take them from instead. PICOINFER_QNN_SOC names this
machine's SoC, where the system does not.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import RunError
from ..library import core, ffi
from ..native_output import dropping_lines

_loading = threading.Lock()
_loaded: set[Path] = set()


def open_backend() -> Any:
    named = os.environ.get("PICOINFER_QNN_LIBRARIES")
    folder = Path(named).absolute() if named else _package_folder("onnxruntime_qnn")
    if folder is None:
        raise RunError(
            "Qualcomm's libraries are missing: run `pip install 'picoinfer[qnn]'`, "
            "or name their folder in PICOINFER_QNN_LIBRARIES"
        )
    _load_quietly(folder / "libQnnHtp.so")
    texts = (folder, _onnxruntime(folder), os.environ.get("PICOINFER_QNN_SOC"))
    members = [ffi.new("char[]", os.fsencode(text or "")) for text in texts]
    backend = core.pinf_qnn_create(ffi.new("pinf_qnn_options *", members))
    if not backend:
        raise RunError("there is no memory or no thread left for the Hexagon back end")
    return ffi.gc(backend, core.pinf_qnn_destroy)


def _package_folder(name: str) -> Path | None:
    """Importing the package would load a second ONNX Runtime."""
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def _onnxruntime(folder: Path) -> Path | None:
    package = _package_folder("onnxruntime")
    places = (folder, package / "capi") if package else (folder,)
    return next((file for place in places for file in place.glob("libonnxruntime.so*")), None)


def _load_quietly(library: Path) -> None:
    """The emulator greets on standard output as it loads, which would spoil a program's own."""
    # The C half reports a library that cannot be loaded.
    with _loading, contextlib.suppress(OSError):
        if library in _loaded or not library.exists():
            return
        with dropping_lines(b"# LIBNATIVE:"):
            ctypes.CDLL(str(library))
        _loaded.add(library)
