"""Measure a converted model's latency on this machine, whole and per layer."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import arguments
from ..terminal import (
    bar,
    format_seconds,
    print_facts,
    print_heading,
    print_json,
    print_line,
    print_table,
)

if TYPE_CHECKING:
    from ...runtime import Model
    from ...runtime.description import Description
    from ...runtime.tensors import Array
    from ..timing import Latency

_SECONDS = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_entry(parser)
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="as for `run` (default: seeded random data)"
    )
    parser.add_argument(
        "--runs",
        type=arguments.positive_integer,
        metavar="N",
        help="inferences to time (default: as many as fit in a second)",
    )
    parser.add_argument(
        "--save-profile",
        type=arguments.output_file,
        metavar="FILE",
        help="save the times of layers and NPU partitions, for `convert --npu-profile`",
    )
    arguments.add_engine(parser)
    arguments.add_preprocessing(parser)


def execute(options: argparse.Namespace) -> None:
    from ...quant.inputs import read_inputs
    from ...runtime.entries import shortened
    from ..output_files import PROFILE, check_output
    from ..placement import ran_facts, ran_json
    from ..profiling import check_profiled
    from ..timing import measure, random_inputs

    model, entry = arguments.open_model(options), arguments.entry_of(options)
    description = model.describe(entry.name)
    if options.save_profile:
        sources = [options.model, *arguments.input_paths(options.inputs)]
        check_output(options.save_profile, PROFILE, sources)
        check_profiled(description)
    length = min(entry.max_length, model.context or entry.max_length)
    if options.inputs:
        samples = read_inputs(options.inputs, entry.inputs, arguments.preprocessing_from(options))
        inputs = [sample.array for sample in samples]
    else:
        inputs = random_inputs([shortened(info, length) for info in entry.inputs])
    latency = measure(model, inputs, options.runs, _SECONDS, entry.name)
    if options.save_profile:
        _save_profile(options, model, inputs, latency)

    if options.json:
        print_json(_report(description, latency, options.threads) | ran_json(model))
        return
    print_line(str(options.model), "bold")
    _print_whole(description, latency, options.threads, ran_facts(model))
    _print_layers(description, latency)
    if options.save_profile:
        print_line()
        print_line(f"Wrote {options.save_profile}")


def _save_profile(
    options: argparse.Namespace, model: Model, inputs: Sequence[Array], latency: Latency
) -> None:
    """The fallbacks are timed too, so that the profile knows both sides."""
    from ...runtime.files import write_atomically
    from ..profiling import device_profile
    from ..timing import measure

    description, placement, on_cpu = model.describe(options.entry), model.placement(), latency
    if any(operator.fallback_of is not None for operator in description.operators):
        without_npu = arguments.open_model(argparse.Namespace(**vars(options) | {"npu": "off"}))
        on_cpu = measure(without_npu, inputs, options.runs, _SECONDS)
    profile = device_profile(description, placement, latency.layers, on_cpu.layers)
    write_atomically(options.save_profile, profile.pack())


def _report(description: Description, latency: Latency, threads: int) -> dict[str, object]:
    layers = [
        {
            "name": operator.name,
            "kind": operator.kind,
            "kernel": operator.kernel,
            "stage": operator.stage,
            "macs_executed": operator.macs_executed,
            "median_ms": seconds * 1e3,
        }
        for operator, seconds in zip(description.operators, latency.layers, strict=True)
    ]
    return {
        "threads": threads,
        "runs": latency.runs,
        "median_ms": latency.median * 1e3,
        "min_ms": latency.fastest * 1e3,
        "p90_ms": latency.percentile_90 * 1e3,
        "macs": description.macs,
        "layers": layers,
    }


def _print_whole(
    description: Description, latency: Latency, threads: int, placement: list[tuple[str, str]]
) -> None:
    from ..summary import counted

    spread = (
        f"fastest {format_seconds(latency.fastest)}, "
        f"90% within {format_seconds(latency.percentile_90)}"
    )
    rate = f"{1 / latency.median:,.1f} inferences/s, {description.macs / latency.median / 1e9:.2f}"
    facts = [
        ("median", f"{format_seconds(latency.median)} ({spread})"),
        ("rate", f"{rate} GMAC/s"),
        ("measured", f"{counted(latency.runs, 'run')} on {counted(threads, 'thread')}"),
    ]
    if description.target != "cpu":
        facts.append(("note", f"timed on this machine, not on the target, {description.target}"))
    print_facts(facts + placement)


def _print_layers(description: Description, latency: Latency) -> None:
    from ..summary import kernel_text

    total, longest = sum(latency.layers), max(latency.layers, default=0)
    if not total:
        return
    rows = [
        (
            str(index),
            operator.name,
            kernel_text(operator),
            format_seconds(seconds),
            f"{operator.macs_executed / seconds / 1e9:.1f}" if operator.macs and seconds else "",
            f"{seconds / total:.1%}",
            bar(seconds / longest, width=8),
        )
        for index, (operator, seconds) in enumerate(
            zip(description.operators, latency.layers, strict=True)
        )
        if seconds or operator.fallback_of is None
    ]
    print_heading(f"Layers (they add up to {format_seconds(total)} when timed one by one)")
    print_table((">layer", "~name", "kernel", ">time", ">GMAC/s", ">share", ""), rows)
