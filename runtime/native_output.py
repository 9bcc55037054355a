"""Keeping what native libraries print out of a program's standard output."""

from __future__ import annotations

import contextlib
import ctypes
import os
import tempfile
import threading
from collections.abc import Iterator

_STDOUT = 1
_redirecting = threading.RLock()


@contextlib.contextmanager
def dropping_lines(marker: bytes) -> Iterator[None]:
    """Hold standard output back, and then pass on the lines that do not contain `marker`."""
    with _redirecting, contextlib.ExitStack() as files:
        try:
            output = files.enter_context(os.fdopen(os.dup(_STDOUT), "wb"))
            held = files.enter_context(tempfile.TemporaryFile())
        except OSError:  # Standard output is closed, or there is nowhere to hold it.
            held = None
        if held is None:
            yield
            return
        os.dup2(held.fileno(), _STDOUT)
        try:
            yield
        finally:
            if os.name == "posix":
                ctypes.CDLL(None).fflush(None)
            os.dup2(output.fileno(), _STDOUT)
            held.seek(0)
            output.writelines(line for line in held if marker not in line)
