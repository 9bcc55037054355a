"""Running many small models in one firmware, for the kernel sweeps."""

import subprocess
import tempfile
from pathlib import Path

from graphs import assert_same, compiled, random_array
from requirements import require_tools

from picoinfer.graph import Reference
from picoinfer.platforms.boards import find_board
from picoinfer.platforms.emulation.bare_metal import Bench, Job
from picoinfer.platforms.export.contents import runtime_contents, write_contents
from picoinfer.platforms.export.exported_model import ExportedModel
from picoinfer.platforms.export.kernels import Kernel, kernel_table, tuned_kernels
from picoinfer.platforms.toolchain import Toolchain

BOARD_OF = {
    "cortex-m0": "microbit",
    "cortex-m4": "mps2-an386",
    "cortex-m55": "mps3-an547",
    "rv32": "riscv32-virt",
}


def require_board(name, compiler=None):
    board = find_board(name)
    require_tools(board.processor.family.gcc, board.machine.program)
    if (compiler or board.processor.compiler) == "clang":
        require_tools("clang-19")
    return board


def emulate_many(cases, board, compiler=None, *, profile=False, flags=()):
    """An `Emulation` for each (file's bytes, inputs), with all of the board's kernels linked.

    The files and inputs must fit in 4 MB together. A fault, a write outside the arena or an error
    raises, and names the case by its index.
    """
    board = require_board(board, compiler).enlarged()
    jobs = [Job(ExportedModel(data, None, board.processor), [inputs]) for data, inputs in cases]
    for index, job in enumerate(jobs):
        job.model.file.name = f"Case {index} {[kernel.function for kernel in job.model.kernels]}"
    portable = [Kernel.portable(kernel.operation) for job in jobs for kernel in job.model.kernels]
    table = kernel_table([*tuned_kernels(board.processor), *portable], board.processor)
    bench = Bench(board, Toolchain(board.processor, compiler), profile, ("-Werror", *flags))
    with tempfile.TemporaryDirectory() as folder:
        write_contents(Path(folder), runtime_contents({"sweep": table}))
        results = bench.measure(Path(folder), "sweep", jobs)
    for job, result in zip(jobs, results, strict=True):
        exported = [kernel.function for kernel in job.model.kernels]
        assert [layer.kernel for layer in result.layers] == exported, "export chooses otherwise"
    return results


def assert_firmware_matches_reference(graphs, rng, target, compiler=None, **budget):
    """Runs graphs on the target's board. Gives the names of the kernels that ran."""
    cases = [
        (compiled(graph, target, **budget), [random_array(tensor, rng) for tensor in graph.inputs])
        for graph in graphs
    ]
    results = emulate_many(cases, BOARD_OF[target], compiler)
    for index, (graph, (_, inputs), result) in enumerate(zip(graphs, cases, results, strict=True)):
        try:
            assert_same(result.outputs, Reference(graph).run(*inputs))
        except AssertionError as error:
            error.add_note(f"case {index}: {result.layers}\n{[node.op for node in graph.nodes]}")
            error.add_note(
                f"shapes: {[tensor.shape for tensor in (*graph.inputs, *graph.outputs)]}"
            )
            raise
    return {layer.kernel for result in results for layer in result.layers}


def run_tool(*command, cwd=None):
    """What a command prints. It must succeed, with no warning."""
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning:" not in done.stderr.lower(), done.stderr
    return done.stdout + done.stderr


def cmake_run(source, build, *definitions):
    """Builds a CMake project for a board, and gives what it prints under QEMU."""
    require_tools("cmake", "make")
    run_tool("cmake", "-S", source, "-B", build, *(f"-D{item}" for item in definitions))
    return run_tool("cmake", "--build", build, "--target", "run")
