"""Running many small models in one emulated Linux process, for the kernel sweeps."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from graphs import assert_same, random_array
from requirements import require_tools

from picoinfer.converters.budget import Budget
from picoinfer.converters.conversion import compile_graph
from picoinfer.graph import Reference
from picoinfer.platforms.emulation.linux import LINUX_BOARDS, Job, build_program, run_jobs
from picoinfer.platforms.targets.cpu import TARGET, Cpu


def require_linux_board(name, compiler=None):
    board = LINUX_BOARDS[name]
    require_tools(board.processor.family.gcc, board.qemu)
    if (compiler or board.processor.compiler) == "clang":
        require_tools("clang-19", "ld.lld-19")
    return board


@cache
def linux_program(name, compiler=None):
    board = require_linux_board(name, compiler)
    folder = Path(tempfile.mkdtemp(prefix="picoinfer-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return build_program(folder, board, compiler, ["-Werror"])


def emulate_many(cases, board, cpu=None, compiler=None, *, count=False, threads=1):
    """An `Emulation` for each (file's bytes, inputs). A fault raises, with the case's index."""
    jobs = [Job.of(data, [inputs], threads) for data, inputs in cases]
    return run_jobs(linux_program(board, compiler), jobs, cpu, count=count)


@dataclass(frozen=True)
class _CostlyCpu(Cpu):
    """Even its smallest convolution is worth cutting into windows for threads."""

    def recipe(self, shape):
        recipe = super().recipe(shape)
        return replace(recipe, cycles=recipe.cycles + 1e6)


class Sweep:
    """Graphs, compiled once with their reference outputs, to run on several CPUs."""

    def __init__(self, graphs, rng, *, inputs=None, finely_cut=False, **budget):
        self.graphs = list(graphs)
        target = _CostlyCpu(**vars(TARGET)) if finely_cut else TARGET
        files = [compile_graph(graph, target, Budget(**budget)).data for graph in self.graphs]
        inputs = inputs or [
            [random_array(tensor, rng) for tensor in graph.inputs] for graph in self.graphs
        ]
        self.cases = list(zip(files, inputs, strict=True))
        pairs = zip(self.graphs, self.cases, strict=True)
        self.expected = [Reference(graph).run(*inputs) for graph, (_, inputs) in pairs]

    def check(self, board, cpu=None, compiler=None, threads=1):
        """Gives the names of the kernels that ran."""
        results = emulate_many(self.cases, board, cpu, compiler, threads=threads)
        for index, (graph, result) in enumerate(zip(self.graphs, results, strict=True)):
            try:
                assert_same(result.outputs, self.expected[index])
            except AssertionError as error:
                shapes = [tensor.shape for tensor in (*graph.inputs, *graph.outputs)]
                error.add_note(f"case {index}: {[layer.kernel for layer in result.layers]}")
                error.add_note(f"{shapes} {[node.op for node in graph.nodes]}")
                raise
        return {layer.kernel for result in results for layer in result.layers}
