"""Show a converted model's inputs, outputs, memory, stages, kernels and placement."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from .. import arguments
from ..terminal import (
    bar,
    format_bytes,
    format_count,
    format_shape,
    print_facts,
    print_heading,
    print_json,
    print_line,
    print_table,
)

if TYPE_CHECKING:
    from ...runtime.description import Description


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_entry(parser)
    parser.add_argument(
        "--html",
        type=arguments.output_file,
        metavar="FILE",
        help="write one offline page with the memory map, each layer's cost, and RAM against time",
    )


def execute(options: argparse.Namespace) -> None:
    from ...runtime.files import write_atomically
    from ...runtime.model import describe_file
    from ..output_files import HTML, check_output
    from ..placement import print_placement
    from ..summary import description_json, headline_facts, tensor_facts

    if options.html:
        check_output(options.html, HTML, [options.model])
    description = describe_file(options.model, options.entry)
    if options.html:
        from ..report import render_report

        write_atomically(options.html, render_report(options.model.name, description).encode())

    if options.json:
        print_json(description_json(description))
        return
    print_line(str(options.model), "bold")
    print_facts([*tensor_facts(description), *headline_facts(description)])
    if options.html:
        print_line()
        print_line(f"Wrote {options.html}")
    else:
        _print_stages(description)
        _print_layers(description)
        if description.npu:
            print_placement(description.npu)


def _print_stages(description: Description) -> None:
    from ..summary import layer_range, stage_contents

    rows = [
        (
            str(index),
            layer_range(stage),
            f"{stage.steps:,}",
            format_bytes(stage.ram_bytes),
            bar(stage.ram_bytes / description.ram_bytes, width=12),
            stage_contents(description, stage),
        )
        for index, stage in enumerate(description.stages)
    ]
    print_heading("Stages")
    print_table((">stage", ">layers", ">steps", ">RAM in use", "", "operations"), rows)


def _print_layers(description: Description) -> None:
    from ..summary import kernel_text

    rows = [
        (
            str(index),
            str(operator.stage),
            operator.name,
            kernel_text(operator),
            format_shape(operator.shape),
            format_count(operator.macs_executed) if operator.macs_executed else "",
            format_bytes(operator.weight_bytes) if operator.weight_bytes else "",
        )
        for index, operator in enumerate(description.operators)
    ]
    print_heading("Layers, with the kernels that they get on this machine")
    print_table((">layer", ">stage", "~name", "kernel", ">output", ">MACs", ">weights"), rows)
