"""The process that holds Qualcomm's compiler and emulator. toolchain.py runs this file as a script.

It says that it is ready, and then answers each pickled (method, arguments) with
(None, result) or (error message, None).
"""

from __future__ import annotations

import ctypes
import os
import pickle
import sys
from pathlib import Path
from typing import Any

_PROVIDER = "QNNExecutionProvider"


class Sessions:
    def __init__(self, soc: str, folder: Path) -> None:
        import onnxruntime
        import onnxruntime_qnn

        onnxruntime.disable_telemetry_events()
        onnxruntime.register_execution_provider_library(
            _PROVIDER, onnxruntime_qnn.get_library_path()
        )
        self._runtime = onnxruntime
        self._devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == _PROVIDER]
        self._devices.sort(key=lambda each: each.device.type.name != "NPU")
        self._context = folder / "context.onnx"
        self._settings = {
            "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
            "soc_model": soc,
            "offload_graph_io_quantization": "0",
        }
        # Loaded now, so that a broken library does not pass for a refusal of every operator.
        self._driver = ctypes.CDLL(self._settings["backend_path"])

    def compile(self, model: bytes) -> bytes:
        self._context.unlink(missing_ok=True)
        entries = {
            # That pass would swap a change of grid for one grid that is neither.
            "session.disable_double_qdq_remover": "1",
            "ep.context_enable": "1",
            "ep.context_embed_mode": "1",
            "ep.context_file_path": str(self._context),
        }
        self._open(model, entries)
        return self._context.read_bytes()

    def run(self, context: bytes, outputs: list[str], feeds: list[dict[str, Any]]) -> list[Any]:
        session = self._open(context, {})
        return [session.run(outputs, feed) for feed in feeds]

    def _open(self, model: bytes, entries: dict[str, str]) -> Any:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = 1
        for key, value in {"session.disable_cpu_ep_fallback": "1", **entries}.items():
            options.add_session_config_entry(key, value)
        options.add_provider_for_devices(self._devices[:1], self._settings)
        return self._runtime.InferenceSession(model, options, enable_fallback=False)


def main() -> None:
    # The emulator prints to standard output, so that joins the log.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sessions = Sessions(sys.argv[1], Path(sys.argv[2]))
    pickle.dump("ready", answers)
    answers.flush()
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        answer: tuple[str | None, Any]
        try:
            answer = None, getattr(sessions, method)(*arguments)
        except Exception as error:  # ONNX Runtime's have no narrower base
            answer = str(error), None
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
