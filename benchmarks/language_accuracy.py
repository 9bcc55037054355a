"""Perplexity, and KL divergence from the float model, through the C runtime and llama.cpp.

python benchmarks/language_accuracy.py smol.float.pinf smol.int4.pinf smol.Q4_0.gguf

Each window starts from an empty context. Of a text's windows of 512 tokens, tokens 257 to 511
count, as in llama.cpp's perplexity tool. Of a chat, all from the first reply on count.
"""

from __future__ import annotations

import argparse
import inspect
import json
import subprocess
import sys
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from zoo import ZOO, present

from picoinfer.runtime import TextModel

HERE = Path(__file__).parent
WINDOW = 512
CODE_WINDOWS = 6

# From tokens to the logits after each.
Scorer = Callable[[list[int]], np.ndarray]


@dataclass(frozen=True)
class Window:
    text: str
    tokens: list[int]
    first_scored: int


def windows(model: TextModel, prose: Path, prose_windows: int) -> Iterator[Window]:
    texts = [
        ("prose", prose.read_text(encoding="utf-8"), prose_windows),
        ("code", inspect.getsource(tarfile.TarFile), CODE_WINDOWS),
    ]
    for name, text, count in texts:
        tokens = model.encode(text)
        for start in range(0, min(count, len(tokens) // WINDOW) * WINDOW, WINDOW):
            yield Window(name, tokens[start : start + WINDOW], WINDOW // 2 + 1)
    for turns in json.loads((HERE / "language_chats.json").read_text(encoding="utf-8")):
        roles = ["user", "assistant"] * len(turns)
        chat = [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]
        yield Window("chat", model.encode(chat)[:WINDOW], len(model.encode(chat[:1])))


def open_scorer(path: Path, options: argparse.Namespace, stack: ExitStack) -> Scorer:
    if path.suffix != ".gguf":
        return TextModel(path, threads=options.threads).logits
    command = [options.peer_python, HERE / "llama_logits.py", path, str(options.threads)]
    pipe = subprocess.PIPE
    peer = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))

    def logits(tokens: list[int]) -> np.ndarray:
        assert peer.stdin and peer.stdout
        peer.stdin.write(f"{json.dumps(tokens)}\n".encode())
        peer.stdin.flush()
        size = int(peer.stdout.readline() or sys.exit("llama.cpp failed: see its message."))
        return np.frombuffer(peer.stdout.read(size), np.float32).reshape(len(tokens), -1)

    return logits


def measure(scorers: list[Scorer], chosen: list[Window]) -> list[dict[str, list[float]]]:
    """For each model, every token's loss, divergence and agreement. The first is the reference."""
    figures: list[dict[str, list[float]]] = [defaultdict(list) for _ in scorers]
    for window in chosen:
        labels = window.tokens[window.first_scored :]
        reference = None
        for scorer, found in zip(scorers, figures, strict=True):
            logs = log_softmax(scorer(window.tokens)[window.first_scored - 1 : -1], axis=1)
            reference = logs if reference is None else reference
            found[f"{window.text} loss"].extend(-logs[np.arange(len(labels)), labels])
            found[window.text].extend((np.exp(reference) * (reference - logs)).sum(axis=1))
            found["agrees"].extend(logs.argmax(axis=1) == reference.argmax(axis=1))
    return figures


def print_table(paths: list[Path], figures: list[dict[str, list[float]]]) -> None:
    texts = ("prose", "code", "chat")
    print("Scored tokens:", ", ".join(f"{len(figures[0][text]):,} of {text}" for text in texts))
    print("\n| file | MB | perplexity |", *(f"KL, {text} |" for text in texts), "same top token |")
    print("|---|" + "--:|" * 6)
    for path, found in zip(paths, figures, strict=True):
        print(
            f"| {path.name} | {path.stat().st_size / 1e6:.1f} |",
            f"{np.exp(np.mean(found['prose loss'], dtype=float)):.2f} |",
            *(f"{np.mean(found[text], dtype=float):.4f} |" for text in texts),
            f"{np.mean(found['agrees']):.1%} |",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the model converted without --quantize")
    parser.add_argument("models", type=Path, nargs="*", help=".pinf or .gguf files")
    parser.add_argument("--prose", type=Path, default=ZOO / "data" / "wikitext2" / "test.txt")
    parser.add_argument("--windows", type=int, default=16, help="of the prose")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--peer-python", default=sys.executable, help="has llama-cpp-python")
    options = parser.parse_args()
    paths = [options.reference, *options.models]
    chosen = list(windows(TextModel(paths[0]), present([options.prose])[0], options.windows))
    with ExitStack() as stack:
        print_table(paths, measure([open_scorer(path, options, stack) for path in paths], chosen))


if __name__ == "__main__":
    main()
