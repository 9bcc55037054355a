"""Compare a converted model with its source, layer by layer, and say what to do about the worst."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .. import arguments
from ..terminal import (
    bar,
    format_decibels,
    print_facts,
    print_heading,
    print_json,
    print_line,
    print_table,
)

if TYPE_CHECKING:
    from ...converters.verification import Verification

_WORST_SHOWN = 5
_FULL_BAR_DB = 60
_LEAST_SHOWN_SHARE = 5e-5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument(
        "--against", type=Path, required=True, metavar="MODEL", help="the source model"
    )
    parser.add_argument(
        "--data",
        required=True,
        metavar="PATH",
        help="inputs of the source model: a .npy, an .npz, or a folder of pictures or WAV files",
    )
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="FILE",
        help="each sample's class, as a .npy or rows of file,class; or the classes' names",
    )
    parser.add_argument(
        "--reset-state", action="store_true", help="clear recurrent state before each sample"
    )
    parser.add_argument(
        "--html",
        type=arguments.output_file,
        metavar="FILE",
        help="write the page of `inspect --html`, with a plot of each layer's noise",
    )
    arguments.add_npu_mode(parser)
    arguments.add_preprocessing(parser)


def execute(options: argparse.Namespace) -> None:
    from ...converters import verify
    from ...runtime.files import write_atomically
    from ...runtime.model import describe_file
    from ..output_files import HTML, check_output
    from ..progress import progress_bar

    if options.html:
        check_output(
            options.html, HTML, [options.model, options.against, options.data, options.labels]
        )
    with progress_bar() as progress:
        found = verify(
            options.model,
            against=options.against,
            data=options.data,
            labels=options.labels,
            reset_state=options.reset_state,
            npu=options.npu,
            progress=progress,
            **arguments.preprocessing_flags(options),
        )
    if options.html:
        from ..report import render_report

        page = render_report(options.model.name, describe_file(options.model), found)
        write_atomically(options.html, page.encode())

    if options.json:
        print_json(
            asdict(found) | {"worst": [asdict(layer) for layer in found.worst[:_WORST_SHOWN]]}
        )
        return
    print_line(f"{options.model} against {options.against}", "bold")
    print_facts(_facts(found))
    if options.html:
        print_line()
        print_line(f"Wrote {options.html}")
    elif found.layers:
        _print_layers(found)
    _print_worst(found)


def _facts(found: Verification) -> list[tuple[str, str]]:
    facts = [("samples", f"{found.samples:,}; layers compared on {found.layer_samples:,}")]
    for output in found.outputs:
        error = f"SNR {format_decibels(output.snr_db)}, largest error {output.largest_error:.4g}"
        facts.append(("output", f"{output.name}: {error if output.largest_error else 'identical'}"))
    if accuracy := found.accuracy:
        if accuracy.top1 is not None:
            facts.append(
                ("top-1", f"{accuracy.top1:.1%}; the source has {accuracy.source_top1:.1%}")
            )
        facts.append(("same class", f"{accuracy.agreement:.1%} of the samples"))
    return facts + [("note", note) for note in found.notes]


def _print_layers(found: Verification) -> None:
    rows = [
        (
            "" if layer.index is None else str(layer.index),
            layer.name,
            layer.kind,
            layer.dtype + (f", w{layer.weight_bits}" if 0 < layer.weight_bits <= 8 else ""),
            format_decibels(layer.own_snr_db),
            f"{layer.saturation:.2%}" if layer.saturation >= _LEAST_SHOWN_SHARE else "",
            format_decibels(layer.snr_db),
            bar(min(layer.snr_db / _FULL_BAR_DB, 1), width=10),
        )
        for layer in found.layers
    ]
    print_heading("Layers: SNR of the layer alone, and with all before it")
    print_table((">layer", "~name", "kind", "type", ">alone", ">clipped", ">in all", ""), rows)


def _print_worst(found: Verification) -> None:
    if not found.worst:
        return
    print_heading("Worst layers: the outputs' SNR if each were the only one to err")
    print_facts(
        (
            format_decibels(layer.output_snr_db),
            f"{layer.kind} {layer.name}. {layer.advice}",
        )
        for layer in found.worst[:_WORST_SHOWN]
    )
