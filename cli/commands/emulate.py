"""Build firmware for a model, and run it on an emulated board."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .. import arguments, terminal
from ..board_arguments import BOARD_NAMES, add_board

if TYPE_CHECKING:
    from ...platforms.emulation import Emulation

_LINUX_NAMES = "linux-aarch64, linux-armv7, linux-riscv64"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_entry(parser)
    arguments.add_inputs(parser)
    add_board(parser, f"{BOARD_NAMES}; {_LINUX_NAMES}", required=True)
    parser.add_argument(
        "--cpu", help="QEMU's CPU for a Linux board, such as cortex-a53, cortex-a76 or max"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.npz", help="save the outputs by name, in order"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the firmware and its sources here"
    )
    parser.add_argument(
        "--compiler", choices=("gcc", "clang"), help="(default: the better one for the board)"
    )
    parser.add_argument(
        "--custom-source",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="C that defines run_custom_operator; once for each source or header",
    )
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names, one a line")
    parser.add_argument(
        "--top", type=arguments.positive_integer, metavar="N", help="show the N best classes"
    )
    arguments.add_preprocessing(parser)


def execute(options: argparse.Namespace) -> None:
    from ...platforms.emulation import emulate
    from ...quant.inputs import read_inputs
    from ...runtime.files import write_atomically
    from ..output_files import NPZ, check_output, npz_bytes
    from ..results import Ranking, print_results, results_json, results_of

    if options.output:
        sources = [options.model, options.labels, *arguments.input_paths(options.inputs)]
        check_output(options.output, NPZ, sources)
    entry = arguments.entry_of(options)
    ranking = Ranking.of(entry.outputs, options.labels, options.top)
    samples = read_inputs(options.inputs, entry.inputs, arguments.preprocessing_from(options))
    emulation = emulate(
        options.model,
        [sample.array for sample in samples],
        board=options.board,
        board_ram=options.board_ram,
        entries=[entry.name],
        cpu=options.cpu,
        compiler=options.compiler,
        keep=options.keep,
        custom_sources=options.custom_source,
    )
    if options.output:
        names = [spec.name for spec in entry.outputs]
        write_atomically(options.output, npz_bytes(names, emulation.outputs))

    results = results_of(entry.outputs, emulation.outputs, ranking)
    if options.json:
        report = _measurements_json(emulation) | results_json(entry.inputs, samples, results)
        terminal.print_json({"board": options.board} | report)
        return
    print_results(entry.inputs, samples, results)
    _print_layers(emulation)
    _print_totals(emulation, options.board)
    if options.output:
        terminal.print_line(f"Wrote {options.output}")


def _measurements_json(emulation: Emulation) -> dict[str, object]:
    return {
        "compiler": emulation.compiler,
        "instructions": emulation.instructions,
        "weighted_instructions": emulation.weighted_instructions,
        "ram_bytes": emulation.ram_bytes,
        "stack_bytes": emulation.stack_bytes,
        "code_bytes": emulation.code_bytes,
        "flash_read_bytes": emulation.flash_read_bytes,
        **({"elf": str(emulation.elf)} if emulation.elf else {}),
        "layers": [asdict(layer) for layer in emulation.layers],
        "notes": emulation.notes,
        **(_placement_json(emulation) if emulation.placement else {}),
    }


def _placement_json(emulation: Emulation) -> dict[str, object]:
    from ...runtime.placement import npu_mac_share

    return {
        "npu_mac_share": npu_mac_share(emulation.placement),
        "placement": [asdict(item) | {"on_npu": item.on_npu} for item in emulation.placement],
    }


def _print_layers(emulation: Emulation) -> None:
    terminal.print_heading("Layers")
    rows = [
        (
            str(index),
            terminal.shortened(layer.name),
            layer.kernel.removeprefix("pinf_"),
            f"{layer.instructions:,}",
            f"{layer.instructions / layer.macs:.2f}" if layer.macs else "",
            f"{layer.instructions / emulation.instructions:.1%}",
        )
        for index, layer in enumerate(emulation.layers)
    ]
    terminal.print_table((">#", "layer", "kernel", ">instructions", ">per MAC", ">share"), rows)


def _print_totals(emulation: Emulation, board: str) -> None:
    terminal.print_heading(f"Emulated on {board}, built with {emulation.compiler}")
    facts = [
        ("instructions", f"{emulation.instructions:,} (not cycles)"),
        ("RAM", f"{emulation.ram_bytes:,} B"),
        ("stack", f"{emulation.stack_bytes:,} B"),
        ("code", f"{emulation.code_bytes:,} B of runtime and kernels"),
    ]
    if emulation.weighted_instructions:
        facts.insert(1, ("weighted by LMUL", f"{emulation.weighted_instructions:,}"))
    if emulation.flash_read_bytes:
        facts.append(("read from flash", f"{emulation.flash_read_bytes:,} B"))
    if emulation.elf:
        facts.append(("firmware", str(emulation.elf)))
    terminal.print_facts(facts)
    for note in emulation.notes:
        terminal.print_line(f"Note: {note}", "yellow")
