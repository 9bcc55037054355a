"""Running models in one emulated process. runner.c describes the files that pass between."""

from __future__ import annotations

import io
import math
import os
import signal
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ....runtime import InputError
from ....runtime.model_file import ModelFile
from ....runtime.schema.operations.special import Custom
from ....runtime.tables import Tables
from ....runtime.tensors import Array, TensorInfo, conform
from ...errors import FirmwareError
from ...export.exported_model import ModelSource
from ..results import Emulation, Layer
from .build import Program

_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Job:
    file: ModelFile
    tables: Tables
    # The inputs of each run, as the model stores them. State carries over from one to the next.
    runs: Sequence[Sequence[Array]]
    # Operators are cut into windows as for this many threads; the windows run in turn.
    threads: int = 1

    @classmethod
    def of(cls, source: ModelSource, runs: Sequence[Sequence[Array]], threads: int = 1) -> Job:
        file = ModelFile(Path(source) if isinstance(source, str | os.PathLike) else source, True)
        if not runs or any(len(run) != len(file.inputs) for run in runs):
            raise InputError(f"The model takes the inputs {[info.name for info in file.inputs]}.")
        stored = [list(map(conform, run, file.inputs)) for run in runs]
        return cls(file, Tables(file.data), stored, threads)

    @property
    def has_custom_operators(self) -> bool:
        return any(operator.opcode == Custom.opcode for operator in self.tables.operators)

    def pack(self, count: bool) -> bytes:
        head = struct.pack("<4I", len(self.file.data), len(self.runs), self.threads, count)
        inputs = (array.tobytes() for run in self.runs for array in run)
        return b"".join((head, self.file.data, *inputs))


@dataclass(frozen=True)
class _Count:
    instructions: int = 0
    weighted: int = 0


def run_jobs(
    program: Program, jobs: Sequence[Job], cpu: str | None = None, *, count: bool = True
) -> list[Emulation]:
    """Without `count`, every figure of instructions is 0 and QEMU runs several times faster."""
    board = program.board
    cpu = cpu or board.default_cpu
    plugin = ("-plugin", str(program.counter)) if count else ()
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as temporary:
        folder = Path(temporary)
        (folder / "jobs.bin").write_bytes(b"".join(job.pack(count) for job in jobs))
        done = _run([board.qemu, "-cpu", cpu, *plugin, str(program.elf)], folder)
        reports = [line.split() for line in done.stdout.splitlines() if line.startswith("done ")]
        if done.returncode or len(reports) < len(jobs):
            failed = min(len(reports), len(jobs) - 1)
            name = jobs[failed].file.name + (f" (job {failed})" if len(jobs) > 1 else "")
            raise FirmwareError(f"{name} failed on {board.name}, CPU {cpu}: {_cause(done)}.")
        outputs = io.BytesIO((folder / "outputs.bin").read_bytes())
        lines = (folder / "counts.txt").read_text().splitlines() if count else []
    counts = (tuple(map(int, line.split())) for line in lines)
    return [
        _result(program, job, report, outputs, counts)
        for job, report in zip(jobs, reports, strict=True)
    ]


def _run(command: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LONGEST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise FirmwareError(f"{command[0]} ran for over {_LONGEST_SECONDS} s.") from None


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode < 0:
        return signal.strsignal(-done.returncode) or f"signal {-done.returncode}"
    said = done.stderr.strip().rpartition("\n")[2].rstrip(".")
    if "CPU" in said:
        return f"{said}. `{done.args[0]} -cpu help` lists the choices for --cpu"
    return said or f"status {done.returncode}"


def _result(
    program: Program,
    job: Job,
    report: Sequence[str],
    outputs: io.BytesIO,
    counts: Iterator[tuple[int, ...]],
) -> Emulation:
    _, stack_bytes, flash_read_bytes, *kernels = report
    whole, parts = _next_counts(counts, len(kernels))
    has_groups = program.board.processor.kernel_folder == "rvv"
    layers = tuple(
        Layer(item.name, kernel, item.macs, part.instructions, part.weighted * has_groups)
        for item, kernel, part in zip(job.tables.report.layers, kernels, parts, strict=True)
    )
    return Emulation(
        runs=tuple([_read_array(outputs, info) for info in job.file.outputs] for _ in job.runs),
        instructions=whole.instructions,
        layers=layers,
        ram_bytes=job.tables.header.ram_bytes + job.tables.header.fast_bytes,
        stack_bytes=int(stack_bytes),
        code=program.code,
        compiler=program.compiler,
        flash_read_bytes=int(flash_read_bytes),
        weighted_instructions=whole.weighted * has_groups,
    )


def _next_counts(counts: Iterator[tuple[int, ...]], layers: int) -> tuple[_Count, list[_Count]]:
    """A job's counts: those of its layers' firings, and last of all that of a whole run."""
    parts = [_Count()] * layers
    for label, instructions, weighted in counts:
        if label == layers:
            return _Count(instructions, weighted), parts
        if label < layers:
            part = parts[label]
            parts[label] = _Count(part.instructions + instructions, part.weighted + weighted)
    return _Count(), parts


def _read_array(outputs: io.BytesIO, info: TensorInfo) -> Array:
    data = outputs.read(math.prod(info.shape) * info.dtype.itemsize)
    return np.frombuffer(data, info.dtype).reshape(info.shape).copy()
