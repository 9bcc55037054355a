"""The files of an exported folder, by their paths in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from pathlib import Path

from ...runtime.schema.container import Feature
from ..boards import Board
from .exported_model import ExportedModel
from .kernels import KernelTable
from .rendering import render
from .sources import runtime_files

Contents = dict[Path, str | bytes]

_OPTIONAL = {
    Feature.STREAM_WEIGHTS: "PINF_NO_STREAMING",
    Feature.NPU: "PINF_NO_NPU",
    Feature.ENTRIES: "PINF_NO_ENTRIES",
}


def runtime_contents(
    tables: Mapping[str, KernelTable], models: Iterable[ExportedModel] = ()
) -> Contents:
    """The core, each table with its kernels, and the NPU back ends that `models` need."""
    functions = [name for table in tables.values() for name in table.functions]
    functions += ["pinf_ethos_u" for model in models if model.uses_ethos_u]
    contents: Contents = {"picoinfer" / p: text for p, text in runtime_files(functions).items()}
    for name, table in tables.items():
        contents[Path(f"{name}_kernels.c")] = render("kernel_table.c", name=name, table=table)
    return contents


def runtime_definitions(models: Iterable[ExportedModel]) -> list[str]:
    """Macros that drop the parts of the core that these models do not use."""
    used = reduce(or_, (model.header.features for model in models), 0)
    return ["PINF_NO_THREADS", *(macro for part, macro in _OPTIONAL.items() if not used & part)]


def board_contents(board: Board) -> Contents:
    contents = copies(board.files, "board")
    contents[Path("board/board.ld")] = render("board.ld", board=board)
    return contents


def copies(paths: Iterable[Path], folder: str = "") -> Contents:
    return {Path(folder, path.name): path.read_bytes() for path in paths}


def write_contents(folder: Path, contents: Contents) -> None:
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
