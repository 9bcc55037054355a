"""Measuring models in firmware."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...runtime import InputError
from ...runtime.placement import as_run
from ...runtime.tensors import Array, conform
from ..boards import FLASH_IMAGE, Board
from ..errors import FirmwareError
from ..export.contents import Contents, board_contents, copies, runtime_definitions, write_contents
from ..export.exported_model import ExportedModel
from ..export.rendering import render
from ..toolchain import Toolchain
from .firmware import LINK_MAP, build_firmware
from .link_map import Symbol, read_link_map
from .qemu import run_firmware
from .results import Emulation, Layer, fallback_notes, no_fallback
from .transcript import Transcript, read_transcripts

_ALIGNMENT = 16


@dataclass(frozen=True)
class Job:
    model: ExportedModel
    # The inputs of each run. State carries over from one to the next.
    runs: Sequence[Sequence[Array]]

    def input_bytes(self) -> bytes:
        wanted = self.model.file.inputs
        if not self.runs or any(len(run) != len(wanted) for run in self.runs):
            raise InputError(f"The model takes the inputs {[info.name for info in wanted]}.")
        arrays = [array for run in self.runs for array in map(conform, run, wanted)]
        return b"".join(array.tobytes() for array in arrays)


@dataclass(frozen=True)
class _PlacedJob:
    model_offset: int
    model_bytes: int
    inputs_offset: int
    runs: int


@dataclass(frozen=True)
class Bench:
    """A board, and how to build for it."""

    board: Board
    toolchain: Toolchain
    profile: bool
    flags: Sequence[str] = ()

    def measure(self, folder: Path, name: str, jobs: Sequence[Job]) -> list[Emulation]:
        """`folder` holds the runtime, and a kernel table for `name`."""
        write_contents(folder, board_contents(self.board))
        streamed = next((job.model for job in jobs if job.model.streams_weights), None)
        if streamed and self.board.flash:
            write_contents(folder, {FLASH_IMAGE: self.board.flash.image(streamed.file.data)})
        # Layers are timed in a firmware of their own, so that the whole pays nothing for it.
        first_runs = [replace(job, runs=job.runs[:1]) for job in jobs]
        profiles = self._run(folder, name, first_runs, profile=True) if self.profile else []
        transcripts = self._run(folder, name, jobs, profile=False)
        for transcript, profile in zip(transcripts, profiles, strict=False):
            transcript.firings = profile.firings
        symbols = read_link_map(folder / LINK_MAP)
        return [self._result(*pair, symbols) for pair in zip(jobs, transcripts, strict=True)]

    def _run(self, folder: Path, name: str, jobs: Sequence[Job], profile: bool) -> list[Transcript]:
        write_contents(folder, self._harness(name, jobs, profile))
        definitions = [f"-D{name}" for name in runtime_definitions(job.model for job in jobs)]
        elf = build_firmware(folder, self.board, self.toolchain, [*definitions, *self.flags])
        console = run_firmware(self.board, elf, count_flash=not profile)
        transcripts = read_transcripts(console, read_link_map(folder / LINK_MAP))
        transcripts += [Transcript()] * (len(jobs) - len(transcripts))
        for job, transcript in zip(jobs, transcripts, strict=True):
            if transcript.failure or not transcript.finished:
                complaints = [line for line in console if line.startswith("qemu")]
                cause = transcript.failure or f"QEMU stopped early ({'; '.join(complaints[-2:])})"
                if transcript.npu_failures and not job.model.runs_without_npu:
                    cause = no_fallback(job.model.npu, next(iter(transcript.npu_failures.values())))
                raise FirmwareError(f"{job.model.file.name} failed on {self.board.name}: {cause}.")
        return transcripts

    def _harness(self, name: str, jobs: Sequence[Job], profile: bool) -> Contents:
        data = bytearray()

        def place(content: bytes | memoryview) -> int:
            data.extend(bytes(-len(data) % _ALIGNMENT))
            data.extend(content)
            return len(data) - len(content)

        placed = [
            _PlacedJob(
                place(job.model.rom_data),
                len(job.model.rom_data),
                place(job.input_bytes()),
                len(job.runs),
            )
            for job in jobs
        ]
        models = [job.model for job in jobs]
        plan = render(
            "measure_plan.c",
            name=name,
            jobs=placed,
            profile=profile,
            arena_bytes=max(model.header.ram_bytes for model in models),
            fast_bytes=max(model.header.fast_bytes for model in models),
            custom=any(model.has_custom_operators for model in models),
            npu=any(model.npu for model in models),
            ethos_u=any(model.uses_ethos_u for model in models),
            streams_weights=any(model.streams_weights for model in models),
        )
        contents = copies(Path(__file__).parent.glob("measure.[ch]"))
        return contents | {Path("measure_plan.c"): plan, Path("measure_data.bin"): bytes(data)}

    def _result(self, job: Job, transcript: Transcript, symbols: Sequence[Symbol]) -> Emulation:
        model, machine = job.model, self.board.machine
        outputs = iter(transcript.outputs)
        runs = tuple(
            [
                np.frombuffer(next(outputs), info.dtype).reshape(info.shape).copy()
                for info in model.file.outputs
            ]
            for _ in job.runs
        )
        counts = transcript.layer_instructions(machine)
        layers = zip(model.tables.report.layers, transcript.kernels, counts, strict=True)
        failures = [transcript.npu_failures.get(partition.index) for partition in model.partitions]
        code = sorted((symbol for symbol in symbols if symbol.is_runtime), key=lambda p: -p.size)
        return Emulation(
            runs=runs,
            instructions=transcript.instructions(machine),
            layers=tuple(Layer(item.name, kernel, item.macs, n) for item, kernel, n in layers)[
                model.file.operators_of(0)
            ],
            ram_bytes=model.ram_bytes,
            stack_bytes=transcript.stack_bytes,
            code=tuple(code),
            compiler=self.toolchain.compiler,
            flash_read_bytes=transcript.flash_read_bytes,
            notes=(*model.notes, *fallback_notes(model.npu, failures, self.board.name)),
            placement=as_run(model.tables, failures) if model.npu else (),
        )
