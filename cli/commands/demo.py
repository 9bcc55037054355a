"""Convert the bundled model, and run it on the bundled pictures."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..terminal import (
    bar,
    format_bytes,
    format_seconds,
    print_facts,
    print_heading,
    print_json,
    print_line,
    print_table,
)

if TYPE_CHECKING:
    from ...runtime import Model

_DATA = Path(__file__).parents[1] / "demo_data"
_SOURCE = _DATA / "fashion.tflite"
_LABELS = _DATA / "labels.txt"
_TIMING_SECONDS = 0.1


@dataclass(frozen=True)
class Guess:
    picture: str
    label: str | None
    score: float
    same_in_least_ram: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="put the model and the pictures in a new folder, to try the other commands on",
    )


def execute(options: argparse.Namespace) -> None:
    from ...converters import convert
    from ...runtime import Model
    from ..summary import headline_facts, tensor_facts, totals_json
    from ..timing import measure, random_inputs

    conversion = convert(_SOURCE)
    model = Model(conversion.data)
    tiny = Model(convert(_SOURCE, target="cortex-m4", ram="min").data)
    guesses = [_guess(picture, model, tiny) for picture in sorted(_DATA.glob("*.png"))]
    latency = measure(model, random_inputs(model.inputs), None, _TIMING_SECONDS)
    description, least_ram = model.describe(), tiny.describe().ram_bytes
    if options.keep:
        _copy_files(options.keep)
        conversion.save(options.keep / "fashion.pinf")

    if options.json:
        measured = {"median_ms": latency.median * 1e3, "least_ram_bytes": least_ram}
        pictures = [asdict(guess) for guess in guesses]
        print_json(totals_json(description) | measured | {"pictures": pictures})
        return
    print_line(f"Converted {_SOURCE.name}, an int8 classifier of clothes", "bold")
    print_facts([*tensor_facts(description), *headline_facts(description)])
    _print_guesses(guesses, latency.median)
    same = sum(guess.same_in_least_ram for guess in guesses)
    print_heading("Converted again with --target cortex-m4 --ram min")
    print_facts(
        [
            ("RAM", f"{format_bytes(least_ram)} instead of {format_bytes(description.ram_bytes)}"),
            ("outputs", f"the same bits for {same} of {len(guesses)} pictures"),
        ]
    )
    _print_next_steps(options.keep)


def _guess(picture: Path, model: Model, tiny: Model) -> Guess:
    from ...quant.inputs import read_inputs
    from ..results import Ranking, results_of

    [sample] = read_inputs([picture], model.inputs)
    outputs = model.run(sample.array)
    [result] = results_of(model.outputs, outputs, Ranking.of(model.outputs, _LABELS, 1))
    same = outputs[0].tobytes() == tiny.run(sample.array)[0].tobytes()
    return Guess(picture.name, result.top[0].label, result.top[0].score, same)


def _copy_files(folder: Path) -> None:
    import shutil

    from ...runtime import InputError

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Give --keep a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for file in _DATA.iterdir():
        shutil.copyfile(file, folder / file.name)


def _print_guesses(guesses: list[Guess], seconds: float) -> None:
    print_heading(f"Ran it here in {format_seconds(seconds)} a picture")
    rows = [
        (guess.picture, guess.label or "", f"{guess.score:.1%}", bar(guess.score))
        for guess in guesses
    ]
    print_table(("picture", "best class", ">score", ""), rows)
    print_line("  The pictures are from Fashion-MNIST, by Zalando Research (MIT licence).", "dim")


def _print_next_steps(folder: Path | None) -> None:
    print_heading("Next")
    if folder:
        print_line(f"  cd {shlex.quote(str(folder))}")
        print_line("  picoinfer run fashion.pinf dress.png --labels labels.txt")
        print_line("  picoinfer inspect fashion.pinf --html report.html")
    else:
        print_line("  picoinfer demo --keep demo    # these files, to try the other commands on")
        print_line("  picoinfer convert MODEL.tflite -o model.pinf --ram 256K")
