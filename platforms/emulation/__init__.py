"""Building firmware for a model, and running it under QEMU."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...runtime.tensors import Array
from ..boards import Board, find_board
from ..errors import FirmwareError
from ..export.contents import Contents, copies, runtime_contents, write_contents
from ..export.exported_model import ExportedModel, ModelSource
from ..export.fit import check_fit
from ..export.folder import check_kept, keep_files
from ..processors import CompilerName
from ..toolchain import Toolchain
from .bare_metal import Bench, Job
from .firmware import ELF
from .link_map import Symbol
from .linux import LINUX_BOARDS, emulate_linux
from .qemu import require_qemu
from .results import Emulation, Layer

__all__ = ["Emulation", "FirmwareError", "Layer", "Symbol", "emulate"]


def emulate(
    source: ModelSource,
    *runs: Sequence[Array],
    board: str | Board,
    board_ram: int | str | None = None,
    entries: Sequence[str] | None = None,
    cpu: str | None = None,
    compiler: CompilerName | None = None,
    keep: str | os.PathLike[str] | None = None,
    custom_sources: Sequence[str | os.PathLike[str]] = (),
    flags: Sequence[str] = (),
) -> Emulation:
    """Each of `runs` is the inputs of one inference; state carries over from one to the next.

    `board` is a board's name, and `board_ram` links for only so much RAM, such as "192K".
    `keep` is a folder for the firmware and its sources. `custom_sources` are C files and headers
    that define `run_custom_operator`. `flags` go to the compiler. `cpu` is QEMU's name for the CPU
    of a Linux board. `entries` names each run's entry point; a microcontroller runs only the first.
    """
    if entries is not None and len(entries) != len(runs):
        raise FirmwareError(
            f"There are {len(runs)} runs, but {len(entries)} entry points for them."
        )
    if isinstance(board, str) and board in LINUX_BOARDS:
        if board_ram is not None:
            raise FirmwareError(f"--board-ram is for microcontrollers, not for {board}.")
        return emulate_linux(
            source, runs, board, cpu, compiler, keep, custom_sources, flags, entries
        )
    board = find_board(board, board_ram)
    if cpu is not None:
        raise FirmwareError(f"{board.name} has one CPU. --cpu is for {', '.join(LINUX_BOARDS)}.")
    model = ExportedModel(source, processor=board.processor)
    if any(map(model.file.entry_number, entries or ())):
        raise FirmwareError(
            f"{board.name} emulates only the first entry point, {model.file.entries[0].name!r}. "
            f"For the others, use {', '.join(LINUX_BOARDS)}."
        )
    check_fit(model, board)
    if keep is not None:
        check_kept(Path(keep))
    bench = Bench(board, Toolchain(board.processor, compiler), profile=True, flags=flags)
    require_qemu(board)
    contents = runtime_contents({model.name: model.table}, [model])
    contents |= _custom_contents(model, custom_sources)
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as temporary:
        folder = Path(temporary)
        write_contents(folder, contents)
        try:
            (result,) = bench.measure(folder, model.name, [Job(model, runs)])
        finally:
            # Firmware that fails is the most worth keeping.
            if keep is not None and (folder / ELF).exists():
                keep_files(folder, Path(keep))
    return result if keep is None else replace(result, elf=Path(keep).resolve() / ELF)


def _custom_contents(model: ExportedModel, sources: Sequence[str | os.PathLike[str]]) -> Contents:
    if model.has_custom_operators and not sources:
        raise FirmwareError(
            f"{model.file.name} has custom operators. "
            "Give --custom-source a C file that defines run_custom_operator."
        )
    try:
        return copies(map(Path, sources), "custom")
    except OSError as error:
        raise FirmwareError(f"{error.filename} cannot be read: {error.strerror}.") from None
