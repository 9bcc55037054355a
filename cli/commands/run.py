"""Run a converted model on arrays, pictures or sounds."""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import arguments
from ..terminal import print_facts, print_json, print_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_entry(parser)
    arguments.add_inputs(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=arguments.output_file,
        metavar="OUT.npz",
        help="save the outputs by name, in order",
    )
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names, one a line")
    parser.add_argument(
        "--top",
        type=arguments.positive_integer,
        metavar="N",
        help="show the N best classes (default with --labels: 5)",
    )
    arguments.add_engine(parser)
    arguments.add_preprocessing(parser)


def execute(options: argparse.Namespace) -> None:
    from ...quant.inputs import DataError, read_inputs
    from ...runtime.files import write_atomically
    from ..output_files import NPZ, check_output, npz_bytes
    from ..placement import ran_facts, ran_json
    from ..results import Ranking, print_results, results_json, results_of

    if options.output:
        sources = [options.model, options.labels, *arguments.input_paths(options.inputs)]
        check_output(options.output, NPZ, sources)
    model, entry = arguments.open_model(options), arguments.entry_of(options)
    ranking = Ranking.of(entry.outputs, options.labels, options.top)
    try:
        samples = read_inputs(options.inputs, entry.inputs, arguments.preprocessing_from(options))
    except DataError as error:
        if "tokenizer" in model.attachments:
            raise DataError(f"{error} For a prompt, use `picoinfer generate`.") from None
        raise
    outputs = model.run_entry(entry.name, *(sample.array for sample in samples))
    if options.output:
        names = [spec.name for spec in entry.outputs]
        write_atomically(options.output, npz_bytes(names, outputs))

    results = results_of(entry.outputs, outputs, ranking)
    if options.json:
        print_json(results_json(entry.inputs, samples, results) | ran_json(model))
        return
    print_results(entry.inputs, samples, results)
    if facts := ran_facts(model):
        print_line()
        print_facts(facts)
    if options.output:
        print_line()
        print_line(f"Wrote {options.output}")
