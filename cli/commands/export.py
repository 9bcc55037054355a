"""Write a self-contained C folder for firmware."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..board_arguments import BOARD_NAMES, add_board
from ..terminal import format_bytes, print_facts, print_heading, print_json, print_line

if TYPE_CHECKING:
    from ...platforms.export import ModelSummary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="+", type=Path, metavar="M.pinf", help="one converted model, or several"
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help="a new or empty folder, or an earlier export",
    )
    parser.add_argument(
        "--name",
        action="append",
        default=[],
        help="the prefix of a model's C names; once for each model (default: the file's name)",
    )
    add_board(parser, f"add start-up code, a linker script and main: {BOARD_NAMES}", required=False)
    parser.add_argument(
        "--self-test",
        action="store_true",
        help="add a function that names the first layer whose result differs from the host's",
    )


def execute(options: argparse.Namespace) -> None:
    from ...platforms.export import export

    made = export(
        *options.models,
        output=options.output,
        names=options.name,
        board=options.board,
        board_ram=options.board_ram,
        self_test=options.self_test,
    )
    if options.json:
        print_json(
            {
                "folder": str(made.folder),
                "models": [asdict(model) for model in made.models],
                "files": [path.as_posix() for path in made.files],
                "notes": made.notes,
            }
        )
        return
    for model in made.models:
        _print_model(model)
    print_line()
    for note in made.notes:
        print_line(f"Note: {note}", "yellow")
    print_line(f"Wrote {len(made.files)} files. {made.folder / 'README.md'} shows how to use them.")


def _print_model(model: ModelSummary) -> None:
    print_heading(f"{model.name}.h")
    facts = [("RAM", format_bytes(model.ram_bytes)), ("data", format_bytes(model.data_bytes))]
    if model.flash_image_bytes:
        image = f"{format_bytes(model.flash_image_bytes)} in {model.name}_flash.bin"
        facts.append(("flash image", image))
    print_facts([*facts, ("kernels", ", ".join(model.kernels))])
