"""A language model whose weights stream: its tokens, memory, reads and use of the disk.

Run it on a quiet Linux machine, with two conversions that differ only in these flags:
picoinfer convert MODEL -o resident.pinf --quantize int4 --context 512
picoinfer convert MODEL -o streamed.pinf --quantize int4 --context 512 --stream-weights --ram 40M
python benchmarks/language_streaming.py resident.pinf streamed.pinf
"""

from __future__ import annotations

import argparse
import mmap
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from memory import footprint
from timing import processor

from picoinfer.runtime import Model, TextModel

PROMPT_TOKENS = 128
DECODED_TOKENS = 32
READ_SIZES = (1 << 20, 2 << 20, 4 << 20, 8 << 20)
_HUGE_PAGE = 2 << 20

FILL_CONTEXT = """
model = TextModel({path!r}, 2, direct_io={direct_io})
list(model.generate(list(range(model.context - 16)), 16, ignore_stop=True))
"""


def prompt_of(model: TextModel) -> list[int]:
    return np.random.default_rng(0).integers(0, model.vocabulary, PROMPT_TOKENS).tolist()


def print_agreement(resident: Path, streamed: Path) -> None:
    tokens, logits = [], []
    for model in (TextModel(resident), TextModel(streamed, 2, direct_io=True)):
        reply = model.generate(prompt_of(model), 4 * DECODED_TOKENS, ignore_stop=True)
        list(reply)
        tokens.append(reply.tokens)
        logits.append(model.logits(reply.tokens[:16]))
    print(f"The same {len(tokens[0])} tokens: {tokens[0] == tokens[1]}.", end=" ")
    print(f"The same logits, bit for bit: {np.array_equal(*logits)}.")


def print_memory(streamed: Path) -> None:
    for direct_io in (False, True):
        statement = FILL_CONTEXT.format(path=str(streamed), direct_io=direct_io)
        grown = footprint("from picoinfer.runtime import TextModel", statement).added_mebibytes
        print(f"With a full context and {direct_io=}, peak memory grows by {grown:.1f} MiB.")


def disk_bytes(action: Callable[[], object]) -> int:
    """What the kernel fetched from the disk for this process."""

    def so_far() -> int:
        lines = Path("/proc/self/io").read_text().splitlines()
        return int(dict(line.split(": ") for line in lines)["read_bytes"])

    before = so_far()
    action()
    return so_far() - before


def print_reads(streamed: Path) -> None:
    model = Model(streamed, direct_io=True)
    description = model.describe("decode")
    others = description.weight_bytes - description.resident_bytes
    print(f"Weights: {description.resident_bytes:,} B resident, {others:,} B not.")
    for entry in ("decode", "prefill"):
        tokens = np.arange(model.entries[entry].max_length, dtype=np.int32) * 97 % 256
        model.reset()
        read = disk_bytes(lambda entry=entry, tokens=tokens: model.run_entry(entry, tokens))
        print(f"A {entry} of {len(tokens)} reads {read:,} B: {read / others:.3f} times those.")


def bandwidth(path: Path, size: int) -> float:
    """Of direct reads of `size` through the file, into huge pages, with nothing else to do."""
    pages = mmap.mmap(-1, size + _HUGE_PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    pages.madvise(mmap.MADV_HUGEPAGE)
    memory = np.frombuffer(pages, np.uint8)
    memory[:] = 1
    buffer = memory[-memory.ctypes.data % _HUGE_PAGE :][:size]
    file = os.open(path, os.O_RDONLY | os.O_DIRECT)
    started = time.perf_counter()
    read = sum(os.preadv(file, [buffer], at) for at in range(0, path.stat().st_size, size))
    seconds = time.perf_counter() - started
    os.close(file)
    return read / seconds


def decode_rate(model: TextModel) -> float:
    """Tokens a second. The prompt is computed only the first time."""
    reply = model.generate(prompt_of(model), DECODED_TOKENS + 1, ignore_stop=True)
    list(reply)
    return DECODED_TOKENS / reply.decode_seconds


def print_speed(streamed: Path, turns: int) -> None:
    """The disk and the models take turns. The disk gets the read size that suits it best."""
    token_bytes = Model(streamed).describe("decode").flash_read_bytes
    models = {
        (threads, verify): TextModel(streamed, threads, verify=verify, direct_io=True)
        for threads in (1, 2)
        for verify in (True, False)
    }
    disk: dict[int, list[float]] = {size: [] for size in READ_SIZES}
    rates: dict[tuple[int, bool], list[float]] = {key: [] for key in models}
    for _ in range(turns):
        for key, model in models.items():
            for size, found in disk.items():
                found.append(bandwidth(streamed, size))
            rates[key].append(decode_rate(model))
    best = max(map(statistics.median, disk.values()))
    print(f"The disk gives {best / 1e6:,.0f} MB/s, which allows {best / token_bytes:.1f} tokens/s.")
    print("| threads | checksums | tokens/s | of what the disk allows |\n|--:|---|--:|--:|")
    for (threads, verify), found in rates.items():
        rate = statistics.median(found)
        checks = "yes" if verify else "no"
        print(f"| {threads} | {checks} | {rate:.1f} | {rate * token_bytes / best:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("resident", type=Path)
    parser.add_argument("streamed", type=Path)
    parser.add_argument("--turns", type=int, default=7, help="medians are of this many")
    options = parser.parse_args()
    print(processor())
    print_agreement(options.resident, options.streamed)
    print_memory(options.streamed)
    print_reads(options.streamed)
    print_speed(options.streamed, options.turns)


if __name__ == "__main__":
    main()
