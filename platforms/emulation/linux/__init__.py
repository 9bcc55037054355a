"""Running the whole library, with its choice of kernels at run time, under qemu-user."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ....runtime.tensors import Array
from ...errors import FirmwareError
from ...export.exported_model import ModelSource
from ...export.folder import check_kept, keep_files
from ...processors import CompilerName
from ..results import Emulation
from .boards import LINUX_BOARDS as LINUX_BOARDS, LinuxBoard as LinuxBoard
from .build import PROGRAM, Program as Program, build_program as build_program
from .session import Job as Job, run_jobs as run_jobs


def emulate_linux(
    source: ModelSource,
    runs: Sequence[Sequence[Array]],
    board: str,
    cpu: str | None,
    compiler: CompilerName | None,
    keep: str | os.PathLike[str] | None,
    custom_sources: Sequence[str | os.PathLike[str]],
    flags: Sequence[str],
    entries: Sequence[str] | None = None,
) -> Emulation:
    """As `emulate`. `cpu` is QEMU's name for a CPU, with any of its properties."""
    job = Job.of(source, runs, entries=entries)
    if job.has_custom_operators and not custom_sources:
        raise FirmwareError(
            f"{job.file.name} has custom operators. "
            "Give --custom-source a C file that defines run_custom_operator."
        )
    if keep is not None:
        check_kept(Path(keep))
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as temporary:
        folder = Path(temporary)
        custom = [Path(path) for path in custom_sources]
        program = build_program(folder, LINUX_BOARDS[board], compiler, flags, custom)
        if keep is not None:
            keep_files(folder, Path(keep))
            (Path(keep) / PROGRAM).chmod(0o755)
        (result,) = run_jobs(program, [job], cpu)
    return result if keep is None else replace(result, elf=Path(keep).resolve() / PROGRAM)
