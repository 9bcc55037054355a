"""The `picoinfer` command: a thin layer over the Python API."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence

__all__ = ["main"]

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status: 0, 1 for bad input, or 2 for bad usage."""
    sys.stdout = sys.stdout or io.StringIO()  # It is None after the shell's `>&-`.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_unwritten_output()
        return _PIPE_CLOSED
    except Exception as error:
        if os.environ.get("PICOINFER_DEBUG"):
            raise
        from .failures import report_failure

        report_failure(error)
        _discard_unwritten_output()
        return 1
    return status


def _dispatch(arguments: Sequence[str] | None) -> int:
    # Imported here so that Ctrl-C during start-up is quiet too.
    from .parser import build_parser
    from .terminal import print_warning

    try:
        options = build_parser().parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    with warnings.catch_warnings():
        # No setting of Python may hide a fallback, or make it fatal.
        warnings.filterwarnings("default", module=r"picoinfer\.runtime\.")
        warnings.showwarning = print_warning  # type: ignore[assignment]
        return int(options.execute(options) or 0)


def _discard_unwritten_output() -> None:
    """Python would otherwise try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
