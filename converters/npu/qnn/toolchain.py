"""Qualcomm's compiler and emulator, in a process of their own.

There a crash costs one operator and not the conversion, their chatter stays off the terminal, and
the plugin's globals do not meet those of the copy that the C back end loads.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ....graph import Array
from ....runtime import ConversionError
from ..backend import RefusalError

_WORKER = Path(__file__).with_name("worker.py")
_UNASSIGNED = "assigned to the default CPU EP"


class Toolchain:
    """Methods raise `RefusalError`, with the vendor's words where it gives any."""

    def __init__(self, soc: str) -> None:
        self._soc = soc
        self._worker: _Worker | None = None

    def compile(self, model: bytes) -> bytes:
        """From QDQ ONNX to an ONNX model that wraps the precompiled context."""
        return bytes(self._call("compile", model))

    def run(
        self, context: bytes, outputs: Sequence[str], feeds: Sequence[Mapping[str, Array]]
    ) -> list[list[Array]]:
        return list(self._call("run", context, outputs, feeds))

    def _call(self, method: str, *arguments: Any) -> Any:
        worker = self._worker = self._worker or _Worker(self._soc)
        try:
            failure, result = worker.ask(method, arguments)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._worker = None
            raise RefusalError(f"Qualcomm's tools crash ({worker.last_words()})") from None
        if failure is not None:
            raise RefusalError(_reason(failure, worker.log()))
        return result


class _Worker:
    def __init__(self, soc: str) -> None:
        folder = tempfile.mkdtemp(prefix="picoinfer-qnn-")
        self._log = Path(folder, "log")
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", _WORKER, soc, folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"},
            )
        weakref.finalize(self, _stop, self._process, folder)
        assert self._process.stdout
        try:
            pickle.load(self._process.stdout)
        except EOFError:
            raise ConversionError(
                f"Qualcomm's compiler does not start ({self.last_words()}). Install it again with "
                "`pip install --force-reinstall 'picoinfer[qnn]'`."
            ) from None

    def ask(self, method: str, arguments: Sequence[Any]) -> Any:
        assert self._process.stdin and self._process.stdout
        os.truncate(self._log, 0)
        pickle.dump((method, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def log(self) -> str:
        """Of the last request, without colours."""
        return re.sub(r"\x1b\[[\d;]*m", "", self._log.read_text(errors="replace"))

    def last_words(self) -> str:
        status = self._process.wait()
        return f"signal {-status}" if status < 0 else self.log().strip().rpartition("\n")[2]


def _stop(process: subprocess.Popen[bytes], folder: str) -> None:
    process.kill()
    # Closing flushes what a dead process never read.
    with contextlib.suppress(OSError), process:
        pass
    shutil.rmtree(folder, ignore_errors=True)


def _reason(failure: str, log: str) -> str:
    if invalid := re.search(r"ValidateOpConfig.* of type `(\w+)`", log):
        return f"Qualcomm's compiler takes no {invalid[1]} of this shape and grid"
    if _UNASSIGNED in failure:
        return "Qualcomm's compiler does not take this operator in this form"
    words = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(failure.split()))
    return f"Qualcomm's tools fail ({words})"
