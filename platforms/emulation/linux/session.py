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
from ....runtime.entries import conform_run, first_tokens
from ....runtime.library import text
from ....runtime.model_file import ModelFile
from ....runtime.npu import partitions_of
from ....runtime.placement import as_run
from ....runtime.schema.operations.special import Custom
from ....runtime.tables import Tables
from ....runtime.tensors import Array, TensorInfo
from ...errors import FirmwareError
from ...export.exported_model import ModelSource
from ..results import Emulation, Layer, fallback_notes, no_fallback
from .build import Program

_NO_NPU = "QEMU emulates no NPU"
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Run:
    entry: int
    length: int
    # Whole, and as the model stores them.
    inputs: Sequence[Array]

    @classmethod
    def of(cls, file: ModelFile, name: str | None, given: Sequence[Array]) -> Run:
        number = file.entry_number(name)
        entry = file.entries[number]
        if len(given) != len(entry.inputs):
            raise InputError(f"The model takes the inputs {[info.name for info in entry.inputs]}.")
        arrays, length = conform_run(entry, given)
        inputs = [np.zeros(info.shape, info.dtype) for info in entry.inputs]
        for whole, info, array in zip(inputs, entry.inputs, arrays, strict=True):
            first_tokens(whole, info, length)[...] = array
        return cls(number, length, inputs)

    def pack(self) -> bytes:
        inputs = (array.tobytes() for array in self.inputs)
        return b"".join((struct.pack("<2I", self.entry, self.length), *inputs))


@dataclass(frozen=True)
class Job:
    file: ModelFile
    tables: Tables
    # State carries over from one to the next.
    runs: Sequence[Run]
    # Operators are cut into windows as for this many threads; the windows run in turn.
    threads: int = 1

    @classmethod
    def of(
        cls,
        source: ModelSource,
        runs: Sequence[Sequence[Array]],
        threads: int = 1,
        entries: Sequence[str] | None = None,
    ) -> Job:
        """`entries` names each run's entry point."""
        file = ModelFile(Path(source) if isinstance(source, str | os.PathLike) else source, True)
        if not runs:
            raise InputError(f"The model takes the inputs {[info.name for info in file.inputs]}.")
        names = [None] * len(runs) if entries is None else entries
        stored = [Run.of(file, name, run) for name, run in zip(names, runs, strict=True)]
        for partition in partitions_of(file):
            if not partition.fallback_count:
                cause = no_fallback(text(partition.device), _NO_NPU)
                raise FirmwareError(f"{file.name} cannot be emulated: {cause}.")
        return cls(file, Tables(file.data), stored, threads)

    @property
    def has_custom_operators(self) -> bool:
        return any(operator.opcode == Custom.opcode for operator in self.tables.operators)

    def pack(self, count: bool) -> bytes:
        head = struct.pack("<4I", len(self.file.data), len(self.runs), self.threads, count)
        return b"".join((head, self.file.data, *(run.pack() for run in self.runs)))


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
    partitions = partitions_of(job.file)
    npu, failures = text(partitions[0].device) if partitions else "", [_NO_NPU] * len(partitions)
    has_groups = program.board.processor.kernel_folder == "rvv"
    layers = tuple(
        Layer(item.name, kernel, item.macs, part.instructions, part.weighted * has_groups)
        for item, kernel, part in zip(job.tables.report.layers, kernels, parts, strict=True)
    )
    return Emulation(
        runs=tuple(
            [_read_array(outputs, info, run.length) for info in job.file.entries[run.entry].outputs]
            for run in job.runs
        ),
        instructions=whole.instructions,
        layers=layers[job.file.operators_of(job.runs[0].entry)],
        ram_bytes=job.tables.header.ram_bytes + job.tables.header.fast_bytes,
        stack_bytes=int(stack_bytes),
        code=program.code,
        compiler=program.compiler,
        flash_read_bytes=int(flash_read_bytes),
        weighted_instructions=whole.weighted * has_groups,
        notes=tuple(fallback_notes(npu, failures, program.board.name)),
        placement=as_run(job.tables, failures) if npu else (),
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


def _read_array(outputs: io.BytesIO, info: TensorInfo, length: int) -> Array:
    data = outputs.read(math.prod(info.shape) * info.dtype.itemsize)
    return first_tokens(np.frombuffer(data, info.dtype).reshape(info.shape), info, length).copy()
