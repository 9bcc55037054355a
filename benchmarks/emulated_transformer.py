"""Instructions per MAC of a language model's kernels, on emulated application processors.

    python benchmarks/emulated_transformer.py

The sizes are SmolLM2-135M's, and the values random. A product's count includes quantizing its
input. Counts are exact and do not depend on the host, but they are not cycles.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from emulated_cpus import CPUS

from picoinfer.converters.budget import Budget
from picoinfer.converters.conversion import compile_graph
from picoinfer.graph import Array, Builder, Graph, Tensor
from picoinfer.graph.bundle import span_tensor
from picoinfer.graph.ops.attention import CausalAttention, Heads, Rope
from picoinfer.graph.ops.dense import WIDTHS, Grouping, Matrix
from picoinfer.platforms.emulation import Emulation
from picoinfer.platforms.emulation.linux import LINUX_BOARDS, Job, build_program, run_jobs
from picoinfer.platforms.targets import find_target

WIDTH, CHUNK, POSITION = 576, 64, 448
HEADS = Heads(9, 3, 64)
RNG = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    title: str
    graph: Graph
    inputs: list[Array]
    macs: int


def product(bits: int, tokens: int) -> Case:
    stored = RNG.integers(-8, 8, (WIDTH, WIDTH), np.int8)
    if bits in WIDTHS:
        scales = np.ones((WIDTH, WIDTH // 32), np.float16)
        title, matrix = f"{bits} bits", Matrix.of_groups("w", stored, scales, Grouping(bits))
    else:
        title, matrix = "bfloat16", Matrix.of_floats("w", stored.astype(np.float32))
    values = RNG.standard_normal((tokens, WIDTH), np.float32)
    builder, source = Builder(), Tensor("x", values.shape, values.dtype)
    graph = builder.graph([source], [matrix.multiply(builder, source)])
    return Case(title, graph, [values], graph.macs)


def attention(tokens: int) -> Case:
    """The keys before the position are whatever the arena holds, which changes no count."""
    rope = Rope(tuple(1e5 ** -np.linspace(0, 1, HEADS.size // 2, endpoint=False)))
    op = CausalAttention(HEADS, HEADS.size**-0.5, POSITION + tokens, rope=rope)
    values = RNG.standard_normal((tokens, sum(HEADS.widths)), np.float32)
    builder, source, span = Builder(), Tensor("x", values.shape, values.dtype), span_tensor()
    empty = Tensor.constant("cache", np.zeros(op.layout.shape, np.uint8))
    result = builder.add(op, source, empty, span)
    macs = 2 * WIDTH * sum(range(POSITION + 1, POSITION + tokens + 1))
    inputs: list[Array] = [values, np.array([POSITION, tokens], np.int32)]
    return Case("attention", builder.graph([source, span], [result]), inputs, macs)


def cases() -> Iterator[Case]:
    for tokens in (CHUNK, 1):
        yield from (product(bits, tokens) for bits in (*WIDTHS, 16))
        yield attention(tokens)


def per_mac(result: Emulation, macs: int) -> str:
    weighted = f" ({result.weighted_instructions / macs:.3f})"
    return f"{result.instructions / macs:.3f}" + weighted * bool(result.weighted_instructions)


def main() -> None:
    chosen = list(cases())
    files = (compile_graph(case.graph, find_target("cpu"), Budget()).data for case in chosen)
    jobs = [Job.of(data, [case.inputs]) for data, case in zip(files, chosen, strict=True)]
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as folder:
        programs = {
            name: build_program(Path(folder, name), board) for name, board in LINUX_BOARDS.items()
        }
        columns = [run_jobs(programs[cpu.board], jobs, cpu.name) for cpu in CPUS]
    print("Emulated instructions per MAC; in brackets, weighted by LMUL.\n")
    print(f"| | tokens | {' | '.join(cpu.title for cpu in CPUS)} |")
    print(f"|---|--:|{'--:|' * len(CPUS)}")
    for case, *results in zip(chosen, *columns, strict=True):
        counts = " | ".join(per_mac(result, case.macs) for result in results)
        print(f"| {case.title} | {len(case.inputs[0])} | {counts} |")


if __name__ == "__main__":
    main()
