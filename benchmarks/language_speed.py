"""A language model's prefill, decode and peak memory, beside llama.cpp built for this machine.

Run it on a quiet machine, with the files of `picoinfer convert` and gguf_files.py:
python benchmarks/language_speed.py smol.pinf smol.Q4_0.gguf

The runtimes take turns, and each one's best turn counts. llama.cpp runs with flash attention and
without, and gets the better figure in every column.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from language_worker import DECODED_TOKENS, PROMPT_TOKENS
from timing import beside_plain_loops, processor

from picoinfer.runtime import Model

Turn = dict[str, float]
Worker = subprocess.Popen[str]

RATES = {
    "prefill": f"prefill ({PROMPT_TOKENS})",
    "decode": f"decode ({DECODED_TOKENS})",
    "decode_from_empty": "decode from an empty context",
}
MEMORY = {"peak_mebibytes": "peak RSS, MiB", "added_mebibytes": "of it the model's"}
# Idle threads spin for a moment before they sleep.
_SETTLING_SECONDS = 0.1
_PLAIN_ROUNDS = 1_000_000


def start(python: str, *arguments: object) -> Worker:
    command = [python, Path(__file__).with_name("language_worker.py"), *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def take_turn(worker: Worker) -> Turn:
    assert worker.stdin and worker.stdout
    time.sleep(_SETTLING_SECONDS)
    print(file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline() or sys.exit("A runtime failed: see its message."))


def best(workers: list[list[Turn]]) -> Turn:
    """A worker's last turn knows its peak memory."""
    rates = {key: max(turn[key] for turns in workers for turn in turns) for key in RATES}
    return rates | {key: min(turns[-1][key] for turns in workers) for key in MEMORY}


def compare(options: argparse.Namespace, threads: int, context: int) -> tuple[Turn, Turn, str]:
    """Our best figures, the peer's, and how a plain loop scaled between their turns."""
    clock = "process_time" if options.cpu_time else "perf_counter"
    shared = ["--threads", threads, "--clock", clock]
    peer = [options.peer_python, options.gguf, *shared, "--context", context]
    commands = [[sys.executable, options.model, *shared], peer, [*peer, "--flash-attention"]]
    with ExitStack() as stack:
        workers = [stack.enter_context(start(*command)) for command in commands]
        turns: list[list[Turn]] = [[] for _ in workers]

        def take_turns() -> None:
            for worker, taken in zip(workers, turns, strict=True):
                taken.append(take_turn(worker))

        _, scaling = beside_plain_loops([take_turns], options.seconds, _PLAIN_ROUNDS)
    return best(turns[:1]), best(turns[1:]), scaling


def print_rows(threads: int, ours: Turn, theirs: Turn) -> None:
    for name, figures in (("picoinfer", ours), ("llama.cpp", theirs)):
        print(f"| {threads} | {name} |", *(f"{figures[key]:.0f} |" for key in RATES | MEMORY))
    ratios = (f"{ours[key] / theirs[key]:.2f} |" for key in RATES | MEMORY)
    print(f"| {threads} | ratio |", *ratios, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=30, help="for each count of threads")
    parser.add_argument("--peer-python", default=sys.executable, help="has llama-cpp-python")
    parser.add_argument(
        "--cpu-time", action="store_true", help="not wall time: for one thread on a busy machine"
    )
    options = parser.parse_args()
    with Model(options.model, verify=False) as model:
        context = model.context
    print(f"{processor()}, a context of {context}. Rates are tokens a second.")
    for path in (options.model, options.gguf):
        print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB")
    print("\n| threads | |", *(f"{title} |" for title in (RATES | MEMORY).values()))
    print("|--:|---|" + "--:|" * len(RATES | MEMORY))
    for threads in options.threads:
        ours, theirs, scaling = compare(options, threads, context)
        print_rows(threads, ours, theirs)
    print(f"\n{scaling}")


if __name__ == "__main__":
    main()
