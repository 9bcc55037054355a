"""One runtime in a process of its own, so that its memory can be told from its peer's.

language_speed.py starts it. For each line on standard input it takes one turn, and prints a line
of JSON. A turn reads a prompt, decodes after it, and then decodes from an empty context, as
llama-bench does. Both runtimes get the same tokens, and give every step's logits without sampling.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from memory import peak_mebibytes, resident_mebibytes

PROMPT_TOKENS = 128
DECODED_TOKENS = 64


class Picoinfer:
    def __init__(self, options: argparse.Namespace) -> None:
        from picoinfer.runtime import Model

        self.before = resident_mebibytes()
        self._model = Model(options.path, options.threads)
        self._chunk = self._model.entries["prefill"].max_length
        self.clear = self._model.reset

    def feed(self, tokens: np.ndarray) -> None:
        entry = "decode" if len(tokens) == 1 else "prefill"
        for first in range(0, len(tokens), self._chunk):
            self._model.run_entry(entry, tokens[first : first + self._chunk])


class Llama:
    """Through llama.cpp's C interface, with its defaults, which repack Q4_0 for this CPU."""

    def __init__(self, options: argparse.Namespace) -> None:
        import llama_cpp

        self.before = resident_mebibytes()
        self._llama = llama_cpp
        self._discard = llama_cpp.llama_log_callback(lambda *_: None)
        llama_cpp.llama_log_set(self._discard, None)
        llama_cpp.llama_backend_init()
        defaults = llama_cpp.llama_model_default_params()
        model = llama_cpp.llama_model_load_from_file(os.fsencode(options.path), defaults)
        if not model:
            raise SystemExit(f"llama.cpp cannot load {options.path}.")
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = options.context
        settings.n_batch = settings.n_ubatch = PROMPT_TOKENS
        settings.n_threads = settings.n_threads_batch = options.threads
        settings.flash_attn_type = options.flash_attention
        self._context = llama_cpp.llama_init_from_model(model, settings)

    def clear(self) -> None:
        self._llama.llama_memory_clear(self._llama.llama_get_memory(self._context), False)

    def feed(self, tokens: np.ndarray) -> None:
        pointer = tokens.ctypes.data_as(ctypes.POINTER(self._llama.llama_token))
        batch = self._llama.llama_batch_get_one(pointer, len(tokens))
        if self._llama.llama_decode(self._context, batch):
            raise SystemExit("llama.cpp failed to decode.")
        self._llama.llama_get_logits(self._context)


def take_turn(runtime: Picoinfer | Llama, clock: Callable[[], float]) -> dict[str, float]:
    tokens = np.random.default_rng(0).integers(3, 256, PROMPT_TOKENS + DECODED_TOKENS, np.int32)
    prompt, steps = tokens[None, :PROMPT_TOKENS], tokens[PROMPT_TOKENS:, None]

    def rate(batches: np.ndarray) -> float:
        start = clock()
        for batch in batches:
            runtime.feed(batch)
        return batches.size / (clock() - start)

    runtime.clear()
    turn = {"prefill": rate(prompt), "decode": rate(steps)}
    runtime.clear()
    turn["decode_from_empty"] = rate(steps)
    peak = peak_mebibytes()
    return turn | {"peak_mebibytes": peak, "added_mebibytes": peak - runtime.before}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--clock", choices=["perf_counter", "process_time"], required=True)
    parser.add_argument("--context", type=int, help="for llama.cpp")
    parser.add_argument("--flash-attention", action="store_true", help="for llama.cpp")
    options = parser.parse_args()
    runtime = (Llama if options.path.suffix == ".gguf" else Picoinfer)(options)
    for _ in sys.stdin:
        print(json.dumps(take_turn(runtime, getattr(time, options.clock))), flush=True)


if __name__ == "__main__":
    main()
