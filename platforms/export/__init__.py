"""A self-contained C folder for firmware."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..boards import FLASH_IMAGE, Board, find_board
from ..errors import FirmwareError
from ..toolchain import C_FLAGS, LINK_FLAGS
from .contents import Contents, board_contents, runtime_contents, runtime_definitions
from .exported_model import ExportedModel, ModelSource
from .fit import check_fit
from .folder import check_folder, publish
from .rendering import render
from .self_test import self_test_of

__all__ = ["Export", "FirmwareError", "ModelSummary", "export"]

_PROJECT_FILES = (
    "CMakeLists.txt",
    "README.md",
    "idf_component.yml",
    "library.json",
    "zephyr/module.yml",
)


@dataclass(frozen=True)
class ModelSummary:
    # The prefix of its C names.
    name: str
    # The arena and fast RAM.
    ram_bytes: int
    # What the firmware holds of the file.
    data_bytes: int
    # Of the image for storage, with streamed weights; otherwise 0.
    flash_image_bytes: int
    kernels: tuple[str, ...]


@dataclass(frozen=True)
class Export:
    folder: Path
    models: tuple[ModelSummary, ...]
    # Within the folder.
    files: tuple[Path, ...]
    notes: tuple[str, ...]


def export(
    *sources: ModelSource,
    output: str | os.PathLike[str],
    names: Sequence[str] = (),
    board: str | Board | None = None,
    board_ram: int | str | None = None,
    self_test: bool = False,
    custom_ops: Mapping[str, Any] | None = None,
) -> Export:
    """`names` prefix each model's C names. The self-test runs `custom_ops` on the host.

    `board` is a board's name, and `board_ram` links for only so much RAM, such as "192K".
    """
    if board is None and board_ram is not None:
        raise FirmwareError("--board-ram limits a board's RAM. Name the board with --board.")
    folder = Path(output)
    check_folder(folder)
    chosen = None if board is None else find_board(board, board_ram)
    models = _open_models(sources, [names] if isinstance(names, str) else names, chosen)
    contents = runtime_contents({model.name: model.table for model in models}, models)
    for model in models:
        contents |= _model_contents(model, self_test, custom_ops)
    contents |= _project_contents(contents, models, chosen, self_test)
    publish(folder, contents)
    notes = tuple(note for model in models for note in model.notes)
    return Export(folder, tuple(map(_summary, models)), tuple(sorted(contents)), notes)


def _summary(model: ExportedModel) -> ModelSummary:
    return ModelSummary(
        name=model.name,
        ram_bytes=model.ram_bytes,
        data_bytes=len(model.rom_data),
        flash_image_bytes=len(model.file.data) if model.streams_weights else 0,
        kernels=tuple(row.function for row in model.table.rows),
    )


def _open_models(
    sources: Sequence[ModelSource], names: Sequence[str], board: Board | None
) -> list[ExportedModel]:
    if not sources or (names and len(names) != len(sources)):
        raise FirmwareError(
            f"There are {len(sources)} models and {len(names)} names. "
            "Give one model or more, and a name for each or for none."
        )
    models = [
        ExportedModel(source, names[index] if names else None, board.processor if board else None)
        for index, source in enumerate(sources)
    ]
    parts = ("", "_data", "_kernels", "_self_test")
    stems = [model.name.lower() + part for model in models for part in parts]
    if clash := next((stem for stem in stems if stems.count(stem) > 1), None):
        raise FirmwareError(f"Two models would use the name {clash!r}. Give each its own --name.")
    if board:
        for model in models:
            check_fit(model, board)
        if sum(model.streams_weights for model in models) > 1:
            raise FirmwareError(
                f"{board.name}'s driver reads one flash image, but several models stream their "
                "weights. Export them one at a time, or without --board."
            )
    return models


def _model_contents(
    model: ExportedModel, self_test: bool, custom_ops: Mapping[str, Any] | None
) -> Contents:
    contents: Contents = {
        Path(model.name + suffix): render(f"model{suffix}", model=model, self_test=self_test)
        for suffix in (".h", ".c", "_data.c")
    }
    if self_test:
        test = self_test_of(model, custom_ops)
        contents[Path(f"{model.name}_self_test.c")] = render("self_test.c", model=model, test=test)
    if model.streams_weights:
        contents[Path(f"{model.name}_flash.bin")] = bytes(model.file.data)
    return contents


def _project_contents(
    library: Contents, models: Sequence[ExportedModel], board: Board | None, self_test: bool
) -> Contents:
    """Build files for the C in `library`, and the board's files."""
    runtime = [path for path in library if path.parts[0] == "picoinfer" and path.suffix == ".c"]
    values = {
        "models": models,
        "board": board,
        "self_test": self_test,
        "streams_weights": any(model.streams_weights for model in models),
        "definitions": runtime_definitions(models),
        "version": version("picoinfer"),
        "runtime_sources": [path.as_posix() for path in runtime],
        "c_flags": C_FLAGS,
        "link_flags": LINK_FLAGS,
    }
    generated: list[str] = [*_PROJECT_FILES]
    contents: Contents = {}
    if board:
        generated += ["main.c", "board/board.cmake", "board/toolchain.cmake"]
        contents = board_contents(board)
        for model in models:
            if model.streams_weights and board.flash:
                contents[FLASH_IMAGE] = board.flash.image(model.file.data)
    return contents | {Path(name): render(Path(name).name, **values) for name in generated}
