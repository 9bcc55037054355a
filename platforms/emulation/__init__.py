"""Building firmware for a model, and running it under QEMU."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...runtime.tensors import Array
from ..boards import Board, find_board
from ..export.contents import runtime_contents, write_contents
from ..export.exported_model import ExportedModel, ModelSource
from ..processors import CompilerName
from ..toolchain import Toolchain
from .bare_metal import Bench, Job
from .results import Emulation, Layer

__all__ = ["Emulation", "Layer", "emulate"]


def emulate(
    source: ModelSource,
    *runs: Sequence[Array],
    board: str | Board,
    compiler: CompilerName | None = None,
    keep: str | Path | None = None,
    flags: Sequence[str] = (),
) -> Emulation:
    """Each of `runs` is the inputs of one inference. `flags` go to the compiler."""
    board = find_board(board)
    model = ExportedModel(source, processor=board.processor)
    bench = Bench(board, Toolchain(board.processor, compiler), profile=True, flags=flags)
    with tempfile.TemporaryDirectory(prefix="picoinfer-") as temporary:
        folder = Path(keep or temporary)
        write_contents(folder, runtime_contents({model.name: model.table}))
        return bench.measure(folder, model.name, [Job(model, runs)])[0]
