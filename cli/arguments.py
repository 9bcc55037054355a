"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..quant.inputs import Preprocessing
    from ..runtime import EntryInfo, Model


def positive_integer(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def output_file(text: str) -> Path:
    """`Path` would drop the slash that shows a folder was meant."""
    if text.endswith("/") and not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} names a folder: add a file name")
    return Path(text)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="M.pinf", help="a converted model")


def add_entry(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--entry", metavar="NAME", help="an entry point, such as decode (default: the first)"
    )


def entry_of(options: argparse.Namespace) -> EntryInfo:
    from ..runtime.model_file import ModelFile

    file = ModelFile(options.model, verify=False)
    return file.entries[file.entry_number(options.entry)]


def add_engine(parser: argparse.ArgumentParser) -> None:
    """The flags that `open_model` reads."""
    add_cpu(parser)
    add_npu_mode(parser)


def add_cpu(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=positive_integer, default=1, metavar="N", help="(default: 1)"
    )
    parser.add_argument(
        "--kernels",
        choices=("best", "portable"),
        default="best",
        help="the best for this CPU (the default), or plain C",
    )
    parser.add_argument(
        "--direct-io", action="store_true", help="read streamed weights past the file cache"
    )


def add_npu_mode(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--npu",
        choices=("require", "prefer", "off"),
        default="prefer",
        help="where the NPU cannot run a partition: fail, or warn and use the CPU (the default); "
        "off never tries it",
    )


def open_model(options: argparse.Namespace) -> Model:
    from ..runtime import Model

    return Model(
        options.model,
        options.threads,
        kernels=options.kernels,
        direct_io=options.direct_io,
        npu=options.npu,
    )


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a .npy, picture or WAV for each input, in order or as NAME=FILE; or one .npz",
    )


def add_preprocessing(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "pictures and sounds",
        "The model sees (pixel - mean) / std. By default an 8-bit input gets the pixels' "
        "whole range, and a float input gets pixel / 255. `convert` stores these flags in the "
        "file, and the other commands then apply them.",
    )
    group.add_argument("--mean", type=_numbers, metavar="M[,M,M]", help="such as 127.5")
    group.add_argument("--std", type=_numbers, metavar="S[,S,S]", help="such as 0.229,0.224,0.225")
    group.add_argument(
        "--resize",
        choices=("stretch", "crop", "pad"),
        help="how a picture of another shape is made to fit (default: stretch)",
    )
    group.add_argument("--bgr", action="store_true", help="the model takes blue first")
    group.add_argument(
        "--sample-rate",
        type=positive_integer,
        metavar="HZ",
        help="the rate that the model expects; sounds are resampled to it (default: 16000)",
    )


def preprocessing_flags(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    flags = {
        name: getattr(options, name) for name in ("mean", "std", "resize", "bgr", "sample_rate")
    }
    return {name: value for name, value in flags.items() if value}


def preprocessing_from(options: argparse.Namespace) -> Preprocessing:
    """What `convert` stored in the model, changed by the flags."""
    from ..quant.inputs import Preprocessing
    from ..runtime.model_file import ModelFile
    from ..runtime.tables import Tables

    extras = Tables(ModelFile(options.model, verify=False).data).report.extras or {}
    return Preprocessing.stored(extras.get("preprocessing")).changed(**preprocessing_flags(options))


def input_paths(sources: list[str]) -> list[str]:
    """Every path that the sources may mean, with and without a NAME= in front."""
    tails = [source[sign.end() :] for source in sources for sign in re.finditer("=", source)]
    return sources + tails


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split(r"\s*,\s*|\s+", text.strip("[]() ")))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number, or numbers joined by commas"
        ) from None
